// Rewrites data files of a lake table as fewer, without their deleted rows.
//
// The new files take the sequence number of the snapshot that was read, so equality deletes that
// come meanwhile still apply to them. Any other change to the inputs makes the merge give way.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "table/lake/snapshot_files.h"
#include "table/store.h"

namespace weir::table {

struct MergedFiles {
  int64_t files_read = 0;
  int64_t bytes_read = 0;
  int64_t files_written = 0;
  int64_t bytes_written = 0;
  int64_t rows_dropped = 0;
};

// The files of one partition, oldest first.
using FileGroup = std::vector<const LiveFile*>;

// Is told of bytes as they are read, and may wait or throw.
using Pace = std::function<void(size_t)>;

// Throws kInvalid, with the reason, if Weir could not write the table's files as they are.
void RequireRewritable(Table& table);

// From the table's snapshot when this was made.
class LakeMerger {
 public:
  LakeMerger(Store& store, Table& table);

  // None unless the table is rewritable.
  const std::vector<FileGroup>& partitions() const { return partitions_; }

  // Makes one file of each group, and commits them in one `replace` snapshot. Nothing, with the
  // table unchanged, if it had to give way.
  std::optional<MergedFiles> Merge(std::span<const FileGroup> groups, const Pace& pace);

 private:
  std::optional<iceberg::ForeignEntry> Write(const FileGroup& group, const Pace& pace) const;
  bool InputsAreUnchanged(std::span<const FileGroup> groups, const SnapshotFiles& now) const;

  Store& store_;
  Table& table_;
  std::shared_ptr<void> hold_;
  LakeStatePtr state_;
  SnapshotFilesPtr files_;
  int64_t sequence_number_ = 0;
  std::vector<FileGroup> partitions_;
};

}  // namespace weir::table
