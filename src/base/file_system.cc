#include "base/file_system.h"

#include "base/error.h"

namespace weir {
namespace {

constexpr std::string_view kFileScheme = "file://";

}  // namespace

std::string ReadFile(FileSystem& files, const std::string& path) {
  const auto file = files.OpenForRead(path);
  std::string bytes(file->Size(), '\0');
  file->ReadAt(0, bytes);
  return bytes;
}

void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  const auto file = files.OpenForWrite(path);
  file->WriteAt(0, bytes);
  file->Sync();
}

void ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  files.Remove(draft);
  WriteFile(files, draft, bytes);
  files.Rename(draft, path);
  files.SyncDirectory(DirectoryOf(path));
}

std::string DirectoryOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  WEIR_ASSERT(slash != std::string_view::npos);
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string ToLocation(std::string_view path) { return fmt::format("{}{}", kFileScheme, path); }

std::string ToPath(std::string_view location) {
  if (!location.starts_with(kFileScheme)) {
    throw Error(ErrorKind::kInvalid, "{} is not a {} location", location, kFileScheme);
  }
  return std::string(location.substr(kFileScheme.size()));
}

}  // namespace weir
