// Gives each row a key of bytes, so that comparing keys as bytes puts rows in a table's order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/arrow_types.h"

namespace weir::table {

inline constexpr size_t kMaxZOrderColumns = 4;

// The keys of a batch's rows.
class RowKeys {
 public:
  std::string_view operator[](size_t row) const {
    return std::string_view(bytes_).substr(starts_[row], starts_[row + 1] - starts_[row]);
  }
  size_t size() const { return starts_.size() - 1; }

  // The rows from the least key to the greatest. Those with equal keys stay in their order.
  std::vector<int32_t> Order() const;

 private:
  friend class SortKeys;

  std::string bytes_;
  std::vector<size_t> starts_ = {0};
};

// Ascending, with nulls first and NaN last.
class SortKeys {
 public:
  // `columns` are places in the batches, and none is nested.
  explicit SortKeys(std::vector<int> columns) : columns_(std::move(columns)) {}

  // Makes it a Z-order, which interleaves the bits of each value's rank in a sample of `rows`. By
  // rank, a column of small numbers counts as much as one of long texts.
  void Interleave(const BatchStream& rows);

  RowKeys Of(const arrow::RecordBatch& rows) const;

 private:
  // The distinct values of one column's sample, rising.
  struct Ranks {
    explicit Ranks(std::vector<std::string> sample);
    uint16_t Of(std::string_view value) const;

    std::vector<std::string> values;
    std::vector<uint16_t> ranks;
  };

  void AppendInterleaved(const arrow::ArrayVector& columns, int64_t row, std::string& key) const;

  std::vector<int> columns_;
  std::vector<Ranks> ranks_;  // Of each column, for a Z-order.
};

}  // namespace weir::table
