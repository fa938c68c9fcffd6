// Writes the messages of a backup to a directory, or below a prefix in S3.
#pragma once

#include <string>

#include "server/admin.h"
#include "server/backup/format.h"
#include "server/backup/tree_writer.h"
#include "server/file_systems.h"

namespace weir::server {

class BackupReceiver {
 public:
  // `place` is from ParsePlace(). Throws kInvalid unless it is new or empty.
  explicit BackupReceiver(std::string place);

  // Removes what it wrote, unless it was finished.
  ~BackupReceiver();

  void Receive(Message kind, std::string_view bytes);

  // After the last message.
  const BackupIndex& Finish();

 private:
  std::string PathOf(std::string_view name) const;

  const std::string place_;
  FileSystems systems_;
  TreeWriter writer_;
  BackupIndex index_;
  bool finished_ = false;
};

}  // namespace weir::server
