// Finds a table's rows by partition, offset and time, in whatever order its sources hold them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/file_system.h"
#include "queue/types.h"
#include "table/scan.h"

namespace weir::queue {

// Whether the source's bounds leave room for a row of `partition` in [from, limit).
bool MayHold(const table::Source& source, PartitionId partition, Offset from, Offset limit);

bool IsHidden(const table::Source& source, int64_t position);

// Decoded rows with an index over them.
struct IndexedRows {
  struct Row {
    table::RowId id;
    int32_t batch = 0;
    int32_t index = 0;  // In that batch.
  };

  // Reads all of `stream`, and indexes the rows with ids in [from, limit).
  IndexedRows(const BatchStream& stream, table::RowId from, table::RowId limit);

  // Among all the rows of the stream.
  int64_t PositionOf(const Row& row) const { return first_positions[row.batch] + row.index; }
  size_t bytes() const;

  std::vector<Batch> batches;
  std::vector<int64_t> first_positions;
  std::vector<Row> rows;  // By id.
};

// Which offsets of which partitions lie in each row group of a file. The statistics of a row group
// that mixes partitions cannot tell that, so the ids of its rows are read.
struct FileIndex {
  struct Span {
    PartitionId partition;
    Offset first;
    Offset last;
    int row_group = 0;
    int64_t first_position = 0;  // Of the row group, in the file.
  };

  FileIndex(FileSystem& files, const table::Source& source);

  size_t bytes() const { return spans.size() * sizeof(Span); }

  std::vector<Span> spans;  // By partition.
};

// A search among the visible rows of one partition, with offsets in [from, limit).
struct TimeSearch {
  std::vector<table::Source> sources;
  PartitionId partition;
  Offset from;
  Offset limit;

  std::optional<TimedOffset> FirstAtOrAfter(FileSystem& files, int64_t timestamp_ms) const;
  std::optional<TimedOffset> Latest(FileSystem& files) const;
};

}  // namespace weir::queue
