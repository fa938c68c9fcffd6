#include "base/posix_file_system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/units.h"

namespace weir {
namespace {

[[noreturn]] void Fail(std::string_view action, const std::string& path, int number = errno) {
  throw Error(number == ENOENT ? ErrorKind::kNotFound : ErrorKind::kUnavailable, "cannot {} {}: {}",
              action, path, DescribeErrno(number));
}

Descriptor Open(const std::string& path, int flags) {
  Descriptor fd(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!fd.valid()) Fail("open", path);
  return fd;
}

class PosixReadableFile final : public ReadableFile {
 public:
  explicit PosixReadableFile(const std::string& path) : path_(path), fd_(Open(path, O_RDONLY)) {}

  uint64_t Size() const override {
    struct stat status{};
    if (fstat(fd_.get(), &status) != 0) Fail("find the size of", path_);
    return status.st_size;
  }

  void ReadAt(uint64_t position, std::span<char> out) const override {
    while (!out.empty()) {
      const ssize_t count = pread(fd_.get(), out.data(), out.size(), static_cast<off_t>(position));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) Fail("read", path_);
      if (count == 0)
        throw Error(ErrorKind::kCorrupt, "{} ends early, at byte {}", path_, position);
      position += count;
      out = out.subspan(count);
    }
  }

 private:
  std::string path_;
  Descriptor fd_;
};

class PosixWritableFile final : public WritableFile {
 public:
  explicit PosixWritableFile(const std::string& path)
      : path_(path), fd_(Open(path, O_WRONLY | O_CREAT)) {}

  void WriteAt(uint64_t position, std::span<const std::string_view> parts) override {
    std::vector<iovec> vectors;
    for (const std::string_view part : parts) {
      if (!part.empty()) vectors.push_back({const_cast<char*>(part.data()), part.size()});
    }
    for (std::span<iovec> rest = vectors; !rest.empty();) {
      const int batch = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
      const ssize_t count = pwritev(fd_.get(), rest.data(), batch, static_cast<off_t>(position));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) Fail("write", path_);
      position += count;
      unsynced_bytes_ += count;
      rest = Skip(rest, count);
    }
    // Sent to the disk all at once, a large file would hold up the log's syncs. Only a hint: Sync()
    // reports what fails.
    if (unsynced_bytes_ >= kWriteBackBytes) {
      unsynced_bytes_ = 0;
      sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
  }

  void Allocate(uint64_t size) override {
    int result = 0;
    do {
      result = posix_fallocate(fd_.get(), 0, static_cast<off_t>(size));
    } while (result == EINTR);
    if (result != 0) Fail("allocate space for", path_, result);
  }

  void Truncate(uint64_t size) override {
    if (ftruncate(fd_.get(), static_cast<off_t>(size)) != 0) Fail("truncate", path_);
  }

  void Sync() override {
    unsynced_bytes_ = 0;
    if (fdatasync(fd_.get()) != 0) Fail("sync", path_);
  }

 private:
  static constexpr size_t kWriteBackBytes = 512_KiB;

  static std::span<iovec> Skip(std::span<iovec> vectors, size_t bytes) {
    while (!vectors.empty() && bytes >= vectors.front().iov_len) {
      bytes -= vectors.front().iov_len;
      vectors = vectors.subspan(1);
    }
    if (bytes > 0) {
      vectors.front().iov_base = static_cast<char*>(vectors.front().iov_base) + bytes;
      vectors.front().iov_len -= bytes;
    }
    return vectors;
  }

  std::string path_;
  Descriptor fd_;
  size_t unsynced_bytes_ = 0;  // That the disk has not been asked to write either.
};

}  // namespace

std::unique_ptr<ReadableFile> PosixFileSystem::OpenForRead(const std::string& path) {
  return std::make_unique<PosixReadableFile>(path);
}

std::unique_ptr<WritableFile> PosixFileSystem::OpenForWrite(const std::string& path) {
  return std::make_unique<PosixWritableFile>(path);
}

void PosixFileSystem::CreateDirectory(const std::string& path) {
  if (Exists(path)) return;
  const std::string parent = DirectoryOf(path);
  CreateDirectory(parent);
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) Fail("create the directory", path);
  SyncDirectory(parent);
}

void PosixFileSystem::SyncDirectory(const std::string& path) {
  if (fsync(Open(path, O_RDONLY | O_DIRECTORY).get()) != 0) Fail("sync", path);
}

std::vector<std::string> PosixFileSystem::List(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error && error.value() != ENOENT) Fail("list", directory, error.value());
  std::ranges::sort(names);
  return names;
}

bool PosixFileSystem::Exists(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno != ENOENT) Fail("look for", path);
  return false;
}

void PosixFileSystem::Rename(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) Fail("rename", from);
}

void PosixFileSystem::Remove(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) Fail("remove", path, error.value());
}

std::vector<FileInfo> PosixFileSystem::ListTree(const std::string& directory) {
  std::vector<FileInfo> found;
  for (const std::string& name : List(directory)) {
    const std::string path = fmt::format("{}/{}", directory, name);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
      if (errno != ENOENT) Fail("look at", path);
    } else if (S_ISDIR(status.st_mode)) {
      std::ranges::move(ListTree(path), std::back_inserter(found));
    } else if (S_ISREG(status.st_mode)) {
      const int64_t micros = (status.st_mtim.tv_sec * 1'000'000) + (status.st_mtim.tv_nsec / 1000);
      found.push_back({path, static_cast<uint64_t>(status.st_size), FromMicros(micros)});
    }
  }
  std::ranges::sort(found, {}, &FileInfo::path);
  return found;
}

void PosixFileSystem::SyncFile(const std::string& path) {
  if (fdatasync(Open(path, O_RDONLY).get()) != 0) Fail("sync", path);
}

std::string PosixFileSystem::RealPath(const std::string& path) {
  std::error_code error;
  std::string real = std::filesystem::weakly_canonical(path, error);
  if (error) Fail("resolve", path, error.value());
  return real;
}

}  // namespace weir
