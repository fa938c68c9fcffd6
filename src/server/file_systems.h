// The disk and, only if a place needs it, S3.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/posix_file_system.h"
#include "objects/object_file_system.h"
#include "objects/s3_store.h"

namespace weir::server {

class FileSystems {
 public:
  FileSystems(const std::string& place, const std::string& s3_endpoint,
              const objects::CacheOptions& cache = {}) {
    if (!IsObjectPath(place)) return;
    s3_ = objects::OpenS3(s3_endpoint);
    cached_.emplace(disk_, *s3_, cache);
    uncached_.emplace(disk_, *s3_, objects::CacheOptions());
  }

  // Both reach the disk and the place.
  FileSystem& cached() { return s3_ ? static_cast<FileSystem&>(*cached_) : disk_; }
  FileSystem& uncached() { return s3_ ? static_cast<FileSystem&>(*uncached_) : disk_; }

 private:
  PosixFileSystem disk_;
  std::unique_ptr<objects::ObjectStore> s3_;
  std::optional<objects::ObjectFileSystem> cached_;
  std::optional<objects::ObjectFileSystem> uncached_;
};

}  // namespace weir::server
