#include "iceberg/row_group.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>

#include "base/unwrap.h"

namespace weir::iceberg {
namespace {

constexpr int64_t kSmallChunkRows = 512;
constexpr size_t kMaxSmallChunks = 32;
constexpr int64_t kSmallDictionaryBytes = 256_KiB;

bool IsDictionary(const arrow::Array& values) {
  return values.type_id() == arrow::Type::DICTIONARY;
}

// Of `length` values from `first`, leaving out their validity.
int64_t ValueBytes(const arrow::ArrayData& values, int64_t first, int64_t length) {
  if (length == 0) return 0;
  const arrow::Type::type kind = values.type->id();
  if (kind == arrow::Type::STRUCT) {
    int64_t bytes = 0;
    for (const auto& child : values.child_data) {
      bytes += ValueBytes(*child, values.offset + first, length);
    }
    return bytes;
  }
  if (arrow::is_fixed_width(kind)) return (values.type->bit_width() * length + 7) / 8;
  const int32_t* offsets = values.GetValues<int32_t>(1) + first;
  const int64_t items = offsets[length] - offsets[0];
  return 4 * length +
         (values.child_data.empty() ? items : ValueBytes(*values.child_data[0], offsets[0], items));
}

int64_t BatchBytes(const arrow::RecordBatch& rows) {
  int64_t bytes = 0;
  for (const auto& column : rows.columns()) {
    bytes += ValueBytes(*column->data(), 0, rows.num_rows());
    if (IsDictionary(*column)) bytes += SharedDictionary::UsedBytes(*column);
  }
  return bytes;
}

// Calls `visit` once for each entry of the dictionary that a row uses. A slice may use few of them.
template <typename Visit>
void VisitUsedEntries(const arrow::Array& values, const Visit& visit) {
  const arrow::BinaryArray entries(values.data()->dictionary);
  const auto* indexes = values.data()->GetValues<int32_t>(1);
  std::vector<bool> seen(entries.length());
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row) || seen[indexes[row]]) continue;
    seen[indexes[row]] = true;
    if (entries.IsValid(indexes[row])) visit(indexes[row], entries.GetView(indexes[row]));
  }
}

}  // namespace

int64_t SharedDictionary::UsedBytes(const arrow::Array& values) {
  int64_t bytes = 0;
  VisitUsedEntries(values, [&](int32_t, std::string_view entry) { bytes += std::ssize(entry); });
  return bytes;
}

void SharedDictionary::Append(const arrow::Array& values) {
  std::vector<int32_t> code_of(values.data()->dictionary->length, kNull);
  VisitUsedEntries(values, [&](int32_t index, std::string_view entry) {
    const auto [found, added] = codes_.try_emplace(std::string(entry), entries_.size());
    if (added) {
      entries_.emplace_back(found->first);
      size_bytes_ += std::ssize(entry);
    }
    code_of[index] = found->second;
  });
  const auto* indexes = values.data()->GetValues<int32_t>(1);
  for (int64_t row = 0; row < values.length(); ++row) {
    rows_.push_back(values.IsNull(row) ? kNull : code_of[indexes[row]]);
  }
}

std::shared_ptr<arrow::Array> SharedDictionary::Finish() const {
  int64_t plain_bytes = 0;
  for (const int32_t code : rows_) plain_bytes += code == kNull ? 0 : std::ssize(entries_[code]);

  arrow::BinaryBuilder bytes;
  const bool hardly_repeats = size_bytes_ > kSmallDictionaryBytes && plain_bytes < 2 * size_bytes_;
  if (hardly_repeats || entries_.empty()) {
    Unwrap(bytes.ReserveData(plain_bytes));
    for (const int32_t code : rows_) {
      Unwrap(code == kNull ? bytes.AppendNull() : bytes.Append(entries_[code]));
    }
    return Unwrap(bytes.Finish());
  }

  for (const std::string_view entry : entries_) Unwrap(bytes.Append(entry));
  arrow::Int32Builder indexes;
  Unwrap(indexes.Reserve(std::ssize(rows_)));
  for (const int32_t code : rows_) {
    code == kNull ? indexes.UnsafeAppendNull() : indexes.UnsafeAppend(code);
  }
  return std::make_shared<arrow::DictionaryArray>(
      arrow::dictionary(arrow::int32(), arrow::binary()), Unwrap(indexes.Finish()),
      Unwrap(bytes.Finish()));
}

int64_t RowGroup::Add(const arrow::RecordBatch& rows) {
  const int64_t room_bytes = kRowGroupBytes - size_bytes();
  for (int64_t count = std::min(rows.num_rows(), kRowGroupRows - row_count_); count > 0;
       count /= 2) {
    const Batch slice = count < rows.num_rows() ? rows.Slice(0, count) : nullptr;
    const arrow::RecordBatch& first = slice ? *slice : rows;
    if (BatchBytes(first) <= room_bytes || (count == 1 && row_count_ == 0)) {
      Append(first);
      return count;
    }
  }
  return 0;
}

int64_t RowGroup::size_bytes() const {
  int64_t bytes = chunk_bytes_;
  for (const Column& column : columns_) {
    if (column.dictionary) bytes += column.dictionary->size_bytes();
  }
  return bytes;
}

arrow::ChunkedArrayVector RowGroup::Finish() {
  JoinSmallChunks();
  arrow::ChunkedArrayVector finished;
  for (Column& column : columns_) {
    if (column.dictionary) column.chunks = {column.dictionary->Finish()};
    finished.push_back(std::make_shared<arrow::ChunkedArray>(std::move(column.chunks)));
  }
  columns_.clear();
  return finished;
}

void RowGroup::Append(const arrow::RecordBatch& rows) {
  const bool small = rows.num_rows() < kSmallChunkRows;
  if (!small) {
    JoinSmallChunks();
    small_chunks_ = small_rows_ = 0;
  }
  columns_.resize(rows.num_columns());
  for (int i = 0; i < rows.num_columns(); ++i) {
    const auto& values = rows.column(i);
    Column& column = columns_[i];
    chunk_bytes_ += ValueBytes(*values->data(), 0, rows.num_rows());
    if (IsDictionary(*values)) {
      if (!column.dictionary) column.dictionary.emplace();
      column.dictionary->Append(*values);
    } else {
      column.chunks.push_back(values);
    }
  }
  row_count_ += rows.num_rows();
  if (!small) return;
  small_rows_ += rows.num_rows();
  if (++small_chunks_ == kMaxSmallChunks) JoinSmallChunks();
}

// Copying also lets go of the large batches that small slices keep alive.
void RowGroup::JoinSmallChunks() {
  if (small_chunks_ < 2) return;
  for (Column& column : columns_) {
    if (column.dictionary) continue;
    const auto first = column.chunks.end() - static_cast<ptrdiff_t>(small_chunks_);
    *first = Unwrap(arrow::Concatenate({first, column.chunks.end()}));
    column.chunks.erase(first + 1, column.chunks.end());
  }
  small_chunks_ = small_rows_ < kSmallChunkRows ? 1 : 0;
  if (small_chunks_ == 0) small_rows_ = 0;
}

}  // namespace weir::iceberg
