// The ways to take the visible rows of sources to a series of files, each in bounded memory.
#pragma once

#include <span>

#include "table/files/file_series.h"

namespace weir::table {

using SourceList = std::span<const Source* const>;

// As they came, but for grouping them by Iceberg partition, and by Kafka partition as far as memory
// allows, so that a consumer reads few row groups.
void WriteByPartition(SourceList sources, const WriteOptions& options, FileSeries& series);

// The sources are files of one partition of the series' spec, and the ordering is not kAsTheyCame.
void WriteInOrder(FileSystem& files, SourceList sources, const Arrangement& arrangement,
                  const WriteOptions& options, FileSeries& series);

}  // namespace weir::table
