// Writes many new files, one after another, and makes them all durable.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/file_system.h"

namespace weir::server {

class TreeWriter {
 public:
  explicit TreeWriter(FileSystem& files) : files_(files) {}

  // Ends the file before it.
  void Start(const std::string& path) {
    EndFile();
    if (const auto [directory, is_new] = directories_.insert(DirectoryOf(path)); is_new) {
      files_.CreateDirectory(*directory);
    }
    file_ = files_.OpenForWrite(path);
    size_ = 0;
  }

  void Add(std::string_view bytes) {
    file_->WriteAt(size_, bytes);
    size_ += bytes.size();
  }

  void Finish() {
    EndFile();
    for (const std::string& directory : directories_) files_.SyncDirectory(directory);
  }

 private:
  void EndFile() {
    if (file_) std::exchange(file_, nullptr)->Sync();
  }

  FileSystem& files_;
  std::set<std::string> directories_;
  std::unique_ptr<WritableFile> file_;
  uint64_t size_ = 0;
};

}  // namespace weir::server
