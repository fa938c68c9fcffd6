#include "table/keyed/change_builder.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/bytes.h"
#include "table/changes.h"

namespace weir::table {
namespace {

// What a column takes for each row, be it null or small.
constexpr size_t kSlotBytes = 8;

void AppendOp(std::string_view op, std::string& out) {
  out.push_back(static_cast<char>(CellTag::kBytes));
  ByteWriter(out).Sized(op);
}

}  // namespace

ChangeBuilder::ChangeBuilder(const Decoding& decoding)
    : rows_layout_(decoding.LayoutOf(Side::kRows)),
      changes_layout_(decoding.LayoutOf(Side::kChanges)),
      rows_(*rows_layout_.schema),
      ops_(changes_layout_.schema->columns()[kOpColumn]),
      removals_(*changes_layout_.schema),
      fences_(*changes_layout_.schema) {}

void ChangeBuilder::Add(const Entry* before, const Entry* after, const Entry& change) {
  const bool had_row = before != nullptr && !before->fence;
  const bool has_row = after != nullptr && !after->fence;
  const size_t slot_bytes = kSlotBytes * changes_layout_.schema->fields().size();
  if (had_row) {
    AddRemoval(*before, has_row ? kUpdatedFrom : kDeleted, change);
    bytes_ += before->cells.size() + before->headers.size() + slot_bytes;
  }
  if (after == nullptr) return;
  bytes_ += after->cells.size() + after->headers.size() + slot_bytes;
  if (has_row) {
    ops_.SetBytes(rows_.row_count(), had_row ? kUpdatedTo : kInserted);
    rows_.Add(*after);
  } else {
    Entry fence = *after;
    fence.cells = cells_.assign(kChangeColumnCount, kNullCell[0]).append(after->cells);
    fences_.Add(fence);
  }
}

void ChangeBuilder::AddRemoval(const Entry& row, std::string_view op, const Entry& change) {
  cells_.clear();
  AppendOp(op, cells_);
  AppendInteger(OffsetOf(row.id).value(), cells_);
  AppendInteger(row.version.value(), cells_);
  AppendInteger(row.timestamp_micros, cells_);
  removals_.Add({.id = change.id,
                 .version = change.version,
                 .timestamp_micros = change.timestamp_micros,
                 .note = row.note,
                 .headers = row.headers,
                 .cells = cells_.append(row.cells)});
}

void ChangeBuilder::Finish(const std::function<void(Side, const codec::Layout&, Batch)>& sink) {
  bytes_ = 0;
  if (removals_.row_count() > 0) sink(Side::kChanges, changes_layout_, removals_.Finish());
  if (fences_.row_count() > 0) sink(Side::kFences, changes_layout_, fences_.Finish());
  if (rows_.row_count() == 0) return;
  const Batch rows = rows_.Finish();
  auto ops = arrow::MakeArray(ops_.Finish(arrow::utf8(), rows->num_rows()));
  sink(Side::kChanges, changes_layout_, AsWritten(*rows, *changes_layout_.schema, std::move(ops)));
  sink(Side::kRows, rows_layout_, rows);
}

}  // namespace weir::table
