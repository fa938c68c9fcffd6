// A topic that is a table: committed writes are decoded into a tail in memory, and the tail is
// flushed to Parquet files in an Iceberg table. Records that do not fit go to a second, `t$errors`.
//
// Thread-safe. A reader first decodes what it needs, so it waits only for this table.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "iceberg/table.h"
#include "table/definitions.h"
#include "table/pin.h"
#include "table/scan.h"

namespace weir::table {

struct TableStats {
  int64_t rows = 0;
  int64_t error_rows = 0;
  int64_t files = 0;
  int64_t file_bytes = 0;
  int64_t tail_bytes = 0;
  Version flushed_version;
};

// One data file of the current snapshot.
struct LakeFile {
  std::shared_ptr<const iceberg::DataFile> file;
  int64_t deleted_rows = 0;
};

struct Context;
struct Deletion;
class Flusher;
class Inbox;

class Table : public std::enable_shared_from_this<Table> {
 public:
  // `progress` is what its last flush saved in the catalog, or empty.
  Table(Context& context, const TableDefinition& definition, std::string_view progress = {});
  ~Table();

  // These never change.
  TableId id() const { return created_as_.id; }
  const Uuid& uuid() const { return created_as_.uuid; }
  const TableName& name() const { return created_as_.name; }
  const std::string& topic() const { return created_as_.topic; }

  // The newest.
  std::shared_ptr<const TableDefinition> definition() const;

  // The columns and format after all that is committed. A later Scan's are the same or newer.
  codec::Layout CurrentLayout(Side side);

  // Each row that was committed and not deleted at the pin's version, exactly once.
  Scan Read(const Pin& pin, Side side);

  // Why `on_error = 'reject'` refuses these records, if it does. May wait for decoding.
  std::optional<std::string> FindMisfit(const codec::RecordBatch& records);

  // Returns once the catalog's Iceberg tables hold all that was committed before the call. Callers
  // that wait together share one commit, and none is made if nothing is new. Throws kUnavailable
  // if the disk is full, and kNotFound if the table was dropped. Afterwards Lake(side) exists;
  // otherwise `t$errors` is only created with its first row.
  void Flush(Side side = Side::kRows);

  // What the catalog points to now, or nothing before the first flush.
  std::optional<iceberg::Table> Lake(Side side);

  // Oldest first.
  std::vector<LakeFile> LakeFiles(Side side);

  // Rewrites these files of LakeFiles() as fewer, without their deleted rows, in a `replace`
  // snapshot. Flushes go on meanwhile. False, with nothing changed, if one is no longer live.
  bool MergeFiles(Side side, const std::vector<std::string>& locations);

  // Expires the snapshots of both sides made at or before `time`, except the current ones.
  void ExpireSnapshots(Timestamp time);

  // Deletes the files under the table's directories that no snapshot needs and no reader or writer
  // holds, once calls `grace` apart have found them so. Returns whether to call again later.
  bool RemoveUnusedFiles(std::chrono::microseconds grace);

  TableStats Stats();

  // The rest is for table/ itself.
  Inbox& inbox() const { return *inbox_; }
  Flusher& flusher() const { return *flusher_; }
  void Redefine(const TableDefinition& definition);

  // `version` is pinned.
  std::set<std::shared_ptr<const Deletion>> DeletionsAfter(Version version);

 private:
  void DecodeCommitted();

  Context& context_;
  const TableDefinition created_as_;

  mutable std::mutex mutex_;
  std::shared_ptr<const TableDefinition> definition_;

  std::unique_ptr<Flusher> flusher_;
  std::unique_ptr<Inbox> inbox_;
};

}  // namespace weir::table
