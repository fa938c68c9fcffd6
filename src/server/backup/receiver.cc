#include "server/backup/receiver.h"

#include "base/error.h"
#include "base/logging.h"

namespace weir::server {

BackupReceiver::BackupReceiver(std::string place)
    : place_(std::move(place)),
      systems_(place_, IsObjectPath(place_) ? objects::EndpointFromEnvironment() : ""),
      writer_(systems_.uncached()) {
  std::vector<std::string> names = systems_.uncached().List(place_);
  std::erase(names, "lost+found");
  if (names.empty()) return;
  throw Error(ErrorKind::kInvalid, "{} is not empty; give each backup a place of its own", place_);
}

BackupReceiver::~BackupReceiver() {
  if (finished_ || index_.files.empty()) return;
  try {
    for (const std::string_view name :
         {kBackupIndex, kBackupCatalog, kBackupLog, kBackupWarehouse}) {
      systems_.uncached().Remove(PathOf(name));
    }
  } catch (const Error& error) {
    LogWarning("{}", error.what());
  }
}

void BackupReceiver::Receive(Message kind, std::string_view bytes) {
  if (kind == Message::kFile) {
    index_.files.push_back({std::string(bytes)});
    writer_.Start(PathOf(bytes));
  } else if (kind == Message::kBytes) {
    index_.files.back().Add(bytes);
    writer_.Add(bytes);
  } else if (kind == Message::kOrigin) {
    index_.origin = BackupOrigin::Decode(bytes);
  }
}

const BackupIndex& BackupReceiver::Finish() {
  writer_.Finish();
  ReplaceFile(systems_.uncached(), PathOf(kBackupIndex), index_.Encode());
  finished_ = true;
  return index_;
}

std::string BackupReceiver::PathOf(std::string_view name) const {
  return fmt::format("{}/{}", place_, name);
}

}  // namespace weir::server
