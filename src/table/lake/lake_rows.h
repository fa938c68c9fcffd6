// The rows of a lake table's snapshots, and the differences between them, as any table's scans.
#pragma once

#include <memory>
#include <vector>

#include "table/lake/snapshot_files.h"
#include "table/scan.h"

namespace weir::table {

// All under the columns of one state, whichever those of a snapshot were.
class LakeRows {
 public:
  // The sources share `hold`, which keeps their files. Throws kInvalid if a column is one that Weir
  // cannot read.
  LakeRows(FileSystem& files, const TableName& table, LakeStatePtr state,
           std::shared_ptr<void> hold);

  Scan None() const { return {state_->layout}; }
  Scan All(const SnapshotFiles& snapshot) const;

  // Adds what takes `from` to `to`, file by file. So a row that was copied to another file is both
  // removed and added.
  void Compare(const SnapshotFiles& from, const SnapshotFiles& to, Delta& delta) const;

 private:
  Source Whole(const LiveFile& file) const;
  void AddPicked(const LiveFile& file, const Positions& among, const Positions& except,
                 Scan& scan) const;
  bool NeedsRules(const ManifestItem& item) const;

  FileSystem& files_;
  const LakeStatePtr state_;
  const std::shared_ptr<void> hold_;
};

// Hides equal rows of the two sides, in pairs. False, with nothing changed, if both have too many.
bool CancelEqualRows(Delta& delta);

// Appends a delta that one commit made to a scan under ChangesLayout().
void AppendAsChanges(const Delta& delta, Version version, Timestamp time, Scan& log);

}  // namespace weir::table
