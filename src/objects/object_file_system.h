// A file system in which s3:// paths are objects, and all other paths those of the disk.
//
// A directory of objects exists while it holds any, and needs neither creating nor syncing.
#pragma once

#include <string>

#include "base/file_system.h"
#include "objects/block_cache.h"
#include "objects/object_store.h"

namespace weir::objects {

struct CacheOptions {
  std::string directory;
  uint64_t limit_bytes = 0;
};

class ObjectFileSystem final : public FileSystem {
 public:
  ObjectFileSystem(FileSystem& disk, ObjectStore& store, const CacheOptions& cache)
      : disk_(disk), store_(store), cache_(disk, cache.directory, cache.limit_bytes) {}

  std::unique_ptr<ReadableFile> OpenForRead(const std::string& path) override;
  std::unique_ptr<WritableFile> OpenForWrite(const std::string& path) override;
  void CreateDirectory(const std::string& path) override;
  void SyncDirectory(const std::string& path) override;
  std::vector<std::string> List(const std::string& directory) override;
  bool Exists(const std::string& path) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  std::vector<FileInfo> ListTree(const std::string& directory) override;
  void SyncFile(const std::string& path) override;
  std::string RealPath(const std::string& path) override;

 private:
  std::vector<FileInfo> ListObjects(const std::string& directory, ObjectStore::Depth depth);
  void Delete(std::span<const std::string> paths);

  FileSystem& disk_;
  ObjectStore& store_;
  BlockCache cache_;
};

}  // namespace weir::objects
