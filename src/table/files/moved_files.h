// Shows the files that were written under `from` at their new place, `to`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file_system.h"

namespace weir::table {

class MovedFiles final : public FileSystem {
 public:
  MovedFiles(FileSystem& files, std::string from, std::string to)
      : files_(files), from_(std::move(from)), to_(std::move(to)) {}

  std::string Map(const std::string& path) const {
    return path.starts_with(from_ + "/") ? to_ + path.substr(from_.size()) : path;
  }

  std::unique_ptr<ReadableFile> OpenForRead(const std::string& path) override {
    return files_.OpenForRead(Map(path));
  }
  std::vector<std::string> List(const std::string& path) override { return files_.List(Map(path)); }
  bool Exists(const std::string& path) override { return files_.Exists(Map(path)); }

  std::unique_ptr<WritableFile> OpenForWrite(const std::string& path) override { Refuse(path); }
  void CreateDirectory(const std::string& path) override { Refuse(path); }
  void SyncDirectory(const std::string& path) override { Refuse(path); }
  void Rename(const std::string& from, const std::string& /*to*/) override { Refuse(from); }
  void Remove(const std::string& path) override { Refuse(path); }

 private:
  [[noreturn]] static void Refuse(const std::string& path) {
    throw Error(ErrorKind::kDenied, "{} is open only for reading", path);
  }

  FileSystem& files_;
  std::string from_;
  std::string to_;
};

}  // namespace weir::table
