#include "table/batches.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "base/unwrap.h"

namespace weir::table {
namespace {

// Roughly what an ArrayData, its buffers' objects and their padding take.
constexpr size_t kBytesPerColumn = 512;

template <typename Int>
std::span<const Int> Column(const arrow::RecordBatch& rows, int column) {
  const arrow::ArrayData& values = *rows.column_data()[column];
  WEIR_ASSERT(values.type->byte_width() == sizeof(Int));
  return {values.GetValues<Int>(1), static_cast<size_t>(values.length)};
}

}  // namespace

size_t SizeOf(const arrow::RecordBatch& rows) {
  return arrow::util::TotalBufferSize(rows) + (kBytesPerColumn * rows.num_columns());
}

Batch Concatenate(const std::vector<Batch>& batches) {
  return batches.size() == 1 ? batches.front() : Unwrap(arrow::ConcatenateRecordBatches(batches));
}

Batch Take(const Batch& rows, const std::vector<int32_t>& indexes) {
  const auto wrapped = std::make_shared<arrow::Int32Array>(static_cast<int64_t>(indexes.size()),
                                                           arrow::Buffer::Wrap(indexes));
  return Unwrap(arrow::compute::Take(arrow::Datum(rows), arrow::Datum(wrapped->data())))
      .record_batch();
}

Batch Without(const Batch& rows, std::span<const int64_t> positions, int64_t first) {
  auto next = std::ranges::lower_bound(positions, first);
  if (next == positions.end() || *next >= first + rows->num_rows()) return rows;
  std::vector<int32_t> kept;
  for (int32_t row = 0; row < rows->num_rows(); ++row) {
    if (next != positions.end() && *next == first + row) {
      ++next;
    } else {
      kept.push_back(row);
    }
  }
  return kept.empty() ? rows->Slice(0, 0) : Take(rows, kept);
}

BatchStream StreamOf(Batch rows) {
  return [rows = std::move(rows)]() mutable { return std::exchange(rows, nullptr); };
}

std::span<const int32_t> Int32Column(const arrow::RecordBatch& rows, int column) {
  return Column<int32_t>(rows, column);
}

std::span<const int64_t> Int64Column(const arrow::RecordBatch& rows, int column) {
  return Column<int64_t>(rows, column);
}

}  // namespace weir::table
