// The machine's own file system.
#pragma once

#include "base/file_system.h"

namespace weir {

class PosixFileSystem final : public FileSystem {
 public:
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
};

}  // namespace weir
