// Turns a snapshot's position deletes, equality deletes and deletion vectors into the positions
// that they delete.
#pragma once

#include <span>

#include "table/lake/snapshot_files.h"

namespace weir::table {

// Sets LiveFile::deleted. Deletes that one of the `known` snapshots has applied to a file are not
// read again. Throws kCorrupt, and kInvalid for a format that Weir does not read.
void FindDeletedRows(FileSystem& files, const LakeState& state,
                     std::span<const SnapshotFilesPtr> known, SnapshotFiles& snapshot);

// Throws kInvalid unless it is plain Parquet.
void RequireParquet(const iceberg::ForeignEntry& entry);

}  // namespace weir::table
