// The rows of a plain table or of `t$errors`, as the records that they were made from.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codec/column_view.h"
#include "codec/renderer.h"
#include "table/scan.h"

namespace weir::table {

// Of each of `rows`, which have all the fields of `schema`.
std::vector<RowId> IdsOf(const arrow::RecordBatch& rows, const Schema& schema);

// The places of `ids`, by rising id.
std::vector<int32_t> OrderOf(std::span<const RowId> ids);

// Of one batch. Not thread-safe.
class StoredRecords {
 public:
  StoredRecords(const codec::Layout& layout, const Batch& rows);

  // A row has none if SQL or another engine wrote it, or it has outlived the queue's retention.
  bool HasRecord(int32_t row) const {
    return PartitionOf(ids_[row]) != kAppended && (is_raw_ || residuals_.At(row));
  }

  RowId IdOf(int32_t row) const { return ids_[row]; }
  const std::vector<int32_t>& order() const { return order_; }

  // Valid until the next call.
  const codec::Record& Render(int32_t row, int32_t offset_delta);

 private:
  const bool is_raw_;
  const std::vector<RowId> ids_;
  const std::vector<int32_t> order_;
  codec::Renderer renderer_;
  const codec::ResidualColumnView residuals_;
};

codec::RecordBatch ToRecords(codec::RecordBatchBuilder builder);

}  // namespace weir::table
