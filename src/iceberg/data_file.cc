#include "iceberg/data_file.h"

#include <algorithm>

#include "iceberg/bounds.h"

namespace weir::iceberg {

const ColumnStats* DataFile::StatsOf(FieldId id) const {
  const auto found = std::ranges::find(columns, id, &ColumnStats::id);
  return found == columns.end() ? nullptr : &*found;
}

std::optional<IntegerBounds> IntegerBoundsOf(const DataFile& file, FieldId id) {
  const ColumnStats* stats = file.StatsOf(id);
  if (stats == nullptr || !stats->lower_bound || !stats->upper_bound) return std::nullopt;
  return DecodeIntegerBounds(*stats->lower_bound, *stats->upper_bound);
}

}  // namespace weir::iceberg
