#include "server/held_files.h"

#include "base/error.h"
#include "base/logging.h"

namespace weir::server {

std::shared_ptr<void> HeldFiles::Hold() {
  const std::scoped_lock lock(mutex_);
  ++holds_;
  return {this, [this](void*) { Release(); }};
}

bool HeldFiles::is_held() {
  const std::scoped_lock lock(mutex_);
  return holds_ > 0;
}

// A directory stands for the files that it has now, since a new table may take its place.
void HeldFiles::Remove(const std::string& path) {
  if (path.starts_with(prefix_) && is_held()) {
    const std::vector<FileInfo> inside = FilesBelow(path);
    const std::scoped_lock lock(mutex_);
    if (holds_ > 0) {
      for (const FileInfo& file : inside) put_off_.insert(file.path);
      put_off_.insert(path);
      return;
    }
  }
  files_.Remove(path);
}

// What was put off is named by no catalog that a later holder can see.
void HeldFiles::Release() {
  std::unique_lock lock(mutex_);
  if (--holds_ > 0) return;
  const auto paths = std::exchange(put_off_, {});
  lock.unlock();
  for (const std::string& path : paths) {
    try {
      if (FilesBelow(path).empty()) files_.Remove(path);
    } catch (const Error& error) {
      LogWarning("{}", error.what());
    }
  }
}

// Files are what has an extension.
std::vector<FileInfo> HeldFiles::FilesBelow(const std::string& path) {
  if (path[path.find_last_of("./")] == '.') return {};
  return files_.ListTree(path);
}

}  // namespace weir::server
