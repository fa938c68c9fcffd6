#include "kv/verify.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include "base/error.h"
#include "base/units.h"
#include "kv/rocks_options.h"

namespace weir::kv {
namespace {

// A compaction may delete a file between our reading of the list and our opening it.
constexpr int kVerifyAttempts = 5;

rocksdb::Status VerifyOnce(const std::string& directory) {
  rocksdb::Options options = TunedOptions(8_MiB);
  options.create_if_missing = false;
  options.max_open_files = -1;
  std::unique_ptr<rocksdb::DB> db;
  const rocksdb::Status opened = rocksdb::DB::OpenForReadOnly(options, directory, &db);
  return opened.ok() ? db->VerifyChecksum() : opened;
}

}  // namespace

void VerifyFiles(const std::string& directory) {
  if (!rocksdb::Env::Default()->FileExists(directory + "/CURRENT").ok()) return;
  rocksdb::Status status = VerifyOnce(directory);
  for (int attempt = 1; !status.ok() && attempt < kVerifyAttempts; ++attempt) {
    status = VerifyOnce(directory);
  }
  if (status.ok()) return;
  throw Error(ErrorKind::kCorrupt, "{} is damaged: {}", directory, status.ToString());
}

}  // namespace weir::kv
