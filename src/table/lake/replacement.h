// A `replace` snapshot of a lake table: some data files give way to others with the same rows.
//
// It also drops the delete files that no longer apply to anything, and joins small manifests.
#pragma once

#include <set>
#include <vector>

#include "table/lake/snapshot_files.h"

namespace weir::table {

struct Replacement {
  std::set<Digest> removed;                  // The identities of live data files.
  std::vector<iceberg::ForeignEntry> added;  // With their data's sequence numbers.

  // Writes the snapshot's manifests, durably, and gives the table's metadata with it. `files` are
  // those of the current snapshot of `base`.
  iceberg::TableMetadata Apply(FileSystem& file_system, const LakeState& base,
                               const SnapshotFiles& files, Timestamp now) const;
};

}  // namespace weir::table
