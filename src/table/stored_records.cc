#include "table/stored_records.h"

#include <algorithm>
#include <numeric>

#include "table/batches.h"
#include "table/entries.h"

namespace weir::table {

std::vector<RowId> IdsOf(const arrow::RecordBatch& rows, const Schema& schema) {
  const auto partitions = Int32Column(rows, schema.IndexOf(SystemColumn::kPartition));
  const auto offsets = Int64Column(rows, schema.IndexOf(SystemColumn::kOffset));
  std::vector<RowId> ids(offsets.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    ids[i] = MakeRowId(PartitionId(partitions[i]), Offset(offsets[i]));
  }
  return ids;
}

std::vector<int32_t> OrderOf(std::span<const RowId> ids) {
  std::vector<int32_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t row) { return ids[row]; });
  return order;
}

StoredRecords::StoredRecords(const codec::Layout& layout, const Batch& rows)
    : is_raw_(layout.format == codec::Format::kRaw),
      ids_(IdsOf(*rows, *layout.schema)),
      order_(OrderOf(ids_)),
      renderer_(layout, rows),
      residuals_(*layout.schema, *rows) {}

const codec::Record& StoredRecords::Render(int32_t row, int32_t offset_delta) {
  codec::Record& record = renderer_.Render(row);
  record.offset_delta = offset_delta;
  return record;
}

codec::RecordBatch ToRecords(codec::RecordBatchBuilder builder) {
  return codec::RecordBatch::Parse(Buffer(std::move(builder).Finish()), kAnyRecordsSize);
}

}  // namespace weir::table
