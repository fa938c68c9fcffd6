// The limit on the partitions of all tables together, each of which takes memory even when empty.
#pragma once

#include <cstdint>

#include "base/error.h"
#include "table/table.h"

namespace weir::table {

inline constexpr int64_t kMaxTotalPartitions = 100'000;

// Throws kOverLimit unless these tables, and `more` partitions, are within the limit.
inline void RequirePartitionsFit(const Definitions& definitions, int64_t more) {
  const int64_t total = definitions.partitions() + more;
  if (total <= kMaxTotalPartitions) return;
  throw Error(ErrorKind::kOverLimit,
              "all tables together may have {} partitions, and this would make {}; drop a table",
              kMaxTotalPartitions, total);
}

}  // namespace weir::table
