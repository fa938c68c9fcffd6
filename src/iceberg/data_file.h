// A file of rows or of position deletes, as a manifest describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"

namespace weir::iceberg {

struct PartitionField;

struct ColumnStats {
  FieldId id;
  int64_t size_bytes = 0;
  int64_t value_count = 0;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;

  // In the specification's single-value binary form. Those of text and bytes may be truncated.
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;
};

enum class Content { kData = 0, kPositionDeletes = 1 };

// A value for each field of the table's partition spec, in the single-value binary form, or null.
using PartitionTuple = std::vector<std::optional<std::string>>;

struct DataFile {
  Content content = Content::kData;
  std::string location;
  int64_t record_count = 0;
  int64_t size_bytes = 0;
  std::vector<ColumnStats> columns;
  std::vector<int64_t> split_offsets;

  // Of a delete file: the one data file whose rows it deletes.
  std::string referenced_location;

  // Of all its rows, or of those that it deletes.
  PartitionTuple partition;
  int32_t spec_id = 0;

  // That spec, for skipping the file by its partition. May be null.
  std::shared_ptr<const std::vector<PartitionField>> spec;

  // Null if the file has none for that field.
  const ColumnStats* StatsOf(FieldId id) const;
};

struct IntegerBounds {
  int64_t min = 0;
  int64_t max = 0;
};

// Of an int, long, date, time or timestamp field, if the file has them.
std::optional<IntegerBounds> IntegerBoundsOf(const DataFile& file, FieldId id);

}  // namespace weir::iceberg
