// What the writer learns about a row group's values before it encodes them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

namespace weir::iceberg {

struct ColumnProfile {
  // Judged from a sample.
  bool dictionary_pays = true;

  // Exact, unless the column is under a list or a map.
  int64_t nan_count = 0;
};

// One for each Parquet column, in order.
std::vector<ColumnProfile> ProfileColumns(const arrow::ChunkedArrayVector& columns);

}  // namespace weir::iceberg
