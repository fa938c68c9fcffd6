// The one seam between Weir and the disk, or S3.
//
// Paths are absolute, or s3://bucket/key. Failures throw an Error that names the path: kNotFound
// for a missing file, kUnavailable otherwise. A file's bytes survive power loss once it is synced,
// and its name once its directory is.
//
// A file in the warehouse may be an object. So it is written from front to back and synced once,
// may not exist until then, and is never changed or renamed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace weir {

struct FileInfo {
  std::string path;
  uint64_t size = 0;
  Timestamp modified;
};

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual uint64_t Size() const = 0;

  // Fills `out`. Throws kCorrupt if the file ends first.
  virtual void ReadAt(uint64_t position, std::span<char> out) const = 0;
};

class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void WriteAt(uint64_t position, std::span<const std::string_view> parts) = 0;
  void WriteAt(uint64_t position, std::string_view bytes) { WriteAt(position, {&bytes, 1}); }

  // Grows the file with zeros to at least `size` and takes the disk space for them, so that writes
  // below `size` cannot find the disk full.
  virtual void Allocate(uint64_t size) = 0;
  virtual void Truncate(uint64_t size) = 0;
  virtual void Sync() = 0;
};

// Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual std::unique_ptr<ReadableFile> OpenForRead(const std::string& path) = 0;

  // Creates the file if there is none, and keeps its bytes if there is.
  virtual std::unique_ptr<WritableFile> OpenForWrite(const std::string& path) = 0;

  // With its parents, durably.
  virtual void CreateDirectory(const std::string& path) = 0;
  virtual void SyncDirectory(const std::string& path) = 0;

  // The names in a directory, sorted. None if it does not exist.
  virtual std::vector<std::string> List(const std::string& directory) = 0;
  virtual bool Exists(const std::string& path) = 0;

  // Replaces `to` atomically.
  virtual void Rename(const std::string& from, const std::string& to) = 0;

  // Removes a file, or a directory with all in it. Does nothing if there is neither.
  virtual void Remove(const std::string& path) = 0;

  // All files below a directory, at any depth, sorted. Symbolic links are left out. This
  // implementation knows no times.
  virtual std::vector<FileInfo> ListTree(const std::string& directory);

  // Makes the bytes of a file that another program wrote durable.
  virtual void SyncFile(const std::string& /*path*/) {}

  // Without symbolic links, as far as it exists.
  virtual std::string RealPath(const std::string& path) { return path; }
};

std::string ReadFile(FileSystem& files, const std::string& path);

// Writes and syncs a new file. The caller syncs its directory.
void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes);

// Durably, and so that a reader or a crash finds the old bytes or the new.
void ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes);

std::string DirectoryOf(std::string_view path);

bool IsObjectPath(std::string_view path);

// Iceberg names files by URI, "file:///a/b" or "s3://a/b", and its engines take the rest as the
// path, unescaped. ToPath also reads Hadoop's "file:/a/b" and "s3a://a/b".
std::string ToLocation(std::string_view path);
std::string ToPath(std::string_view location);

}  // namespace weir
