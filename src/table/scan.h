// The rows of one table at one version, lake and tail together, for a reader to take as it likes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "codec/decoder.h"
#include "iceberg/data_file.h"
#include "schema/arrow_types.h"

namespace weir::table {

// A table is up to four Iceberg tables, which commit together. Stored, so the order never changes.
enum class Side {
  kRows,
  kErrors,   // `t$errors`: the records that did not fit.
  kChanges,  // See table/changes.h. Of a plain table, only the removals.
  kFences,   // Deleted keys with the sequence that deleted them, under the layout of kChanges.
};

// Names a row by partition and offset, so it stays the same through flushes and merges. Rows that
// a transaction has not yet committed have the partition kUncommitted.
using RowId = StrongInt<struct RowIdTag, int64_t>;

inline constexpr PartitionId kUncommitted{-1};

// Of the rows that another engine appended to a plain table, which are not in its topic.
inline constexpr PartitionId kAppended{-2};

constexpr RowId MakeRowId(PartitionId partition, Offset offset) {
  return RowId((int64_t{partition.value()} << 48) + offset.value());
}
constexpr PartitionId PartitionOf(RowId row) {
  return PartitionId(static_cast<int32_t>(row.value() >> 48));
}
constexpr Offset OffsetOf(RowId row) { return Offset(row.value() & ((int64_t{1} << 48) - 1)); }

// Rising indexes of rows in a file or a batch. Null: none.
using Positions = std::shared_ptr<const std::vector<int64_t>>;

// No row lies outside these.
struct RowBounds {
  PartitionId min_partition;
  PartitionId max_partition;
  Offset min_offset;
  Offset max_offset;
  Version min_version;
  Version max_version;
};

using BoundsFilter = std::function<bool(const RowBounds&)>;

// A Parquet file, or rows in memory. Within one, a partition's offsets need not rise.
struct Source {
  // What the rows were written with. Where the scan's schema does not extend this one, a column was
  // widened, and only ReadVisible gives the right values.
  codec::Layout layout;

  // Null for rows in memory, or picked from a file. The file is not removed while this pointer is
  // held.
  std::shared_ptr<const iceberg::DataFile> file;

  // All rows, hidden ones too, under `layout`. Works for a file as well.
  std::function<BatchStream()> open;

  int64_t row_count = 0;
  RowBounds bounds;

  // Deleted by the scan's version, or written after it.
  Positions hidden;

  // Of a lake table's file: what to add to a field id in it to get that of `layout`, and whether
  // it lacks ids or values that only `open` supplies.
  int32_t id_shift = 0;
  bool needs_open = false;
};

struct Scan {
  codec::Layout layout;
  std::vector<Source> sources;  // Oldest first.

  int64_t VisibleRowCount() const;
};

// What takes a table from one version to a later one. A row that came and went is in neither.
struct Delta {
  Scan added;
  Scan removed;  // With the system columns that they had.
};

// The rows of `source` that are not hidden, under `layout`, which is its scan's.
BatchStream ReadVisible(const Source& source, const codec::Layout& layout);

}  // namespace weir::table
