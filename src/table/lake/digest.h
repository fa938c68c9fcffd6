// 128 bits that stand for a text or a row, so that many can be compared in little memory.
//
// They are seeded afresh in each process, and never stored.
#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

namespace weir::table {

struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest DigestOf(std::string_view bytes);

// Equal for rows whose values are, with null equal to null. The columns have a table's types.
std::vector<Digest> DigestRows(const arrow::ArrayVector& columns, int64_t row_count);

}  // namespace weir::table
