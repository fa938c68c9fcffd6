#include "codec/row_builder.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

namespace weir::codec {

RowBuilder::RowBuilder(Layout layout)
    : layout_(std::move(layout)),
      columns_(layout_.schema->columns().begin(), layout_.schema->columns().end()),
      system_(SystemFields().begin(), SystemFields().end() - 1) {
  for (const auto* builders : {&columns_, &system_}) {
    for (const ColumnBuilder& column : *builders) row_bytes_ += column.SlotBytes();
  }
}

void RowBuilder::Commit(const Record& record, const Origin& origin,
                        std::optional<std::string_view> residual, size_t value_bytes) {
  using enum SystemColumn;
  system(kPartition).Set(row_count_, origin.partition.value());
  system(kOffset).Set(row_count_, (origin.first_offset + record.offset_delta).value());
  system(kVersion).Set(row_count_, origin.version.value());
  system(kTimestamp).Set(row_count_, ToMicros(FromMillis(record.timestamp_ms)));
  if (record.key) {
    system(kKey).SetBytes(row_count_, *record.key);
    size_bytes_ += record.key->size();
  }
  if (!record.headers.empty()) SetHeaders(record.headers);
  if (residual) residuals_.Set(row_count_, *residual);
  size_bytes_ += row_bytes_ + value_bytes;
  ++row_count_;
}

void RowBuilder::SetHeaders(const std::vector<Header>& headers) {
  ColumnBuilder& list = system(SystemColumn::kHeaders);
  ColumnBuilder& pair = list.children()[0];
  for (const Header& header : headers) {
    const size_t slot = list.AddElement(row_count_);
    pair.SetPresent(slot);
    pair.children()[0].SetBytes(slot, header.key);
    if (header.value) pair.children()[1].SetBytes(slot, *header.value);
    size_bytes_ += pair.SlotBytes() + header.key.size() + header.value.value_or("").size();
  }
}

void RowBuilder::Abandon() {
  for (ColumnBuilder& column : columns_) column.Truncate(row_count_);
}

size_t RowBuilder::SizeBytesWith(const RowBuilder& older) const {
  return older.size_bytes_ + ColumnBuilder::AddedBytes(older.columns_, columns_, older.row_count_);
}

void RowBuilder::Adopt(RowBuilder&& older) {
  size_bytes_ = SizeBytesWith(older);
  for (size_t i = 0; i < older.columns_.size(); ++i) {
    columns_[i].Adopt(std::move(older.columns_[i]));
  }
  system_ = std::move(older.system_);
  residuals_ = std::move(older.residuals_);
  row_count_ = older.row_count_;
}

Batch RowBuilder::Finish() {
  const std::shared_ptr<arrow::Schema>& schema = layout_.schema->arrow();
  arrow::ArrayDataVector arrays;
  for (auto* builders : {&columns_, &system_}) {
    for (ColumnBuilder& column : *builders) {
      const auto& type = schema->field(static_cast<int>(arrays.size()))->type();
      arrays.push_back(column.Finish(type, row_count_));
    }
  }
  arrays.push_back(residuals_.Finish(row_count_));
  size_bytes_ = 0;
  return arrow::RecordBatch::Make(schema, static_cast<int64_t>(std::exchange(row_count_, 0)),
                                  std::move(arrays));
}

}  // namespace weir::codec
