#include "codec/column_builder.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/unwrap.h"
#include "codec/scalar_text.h"
#include "schema/arrow_types.h"

namespace weir::codec {
namespace {

std::shared_ptr<arrow::Buffer> Allocate(size_t bytes) {
  std::shared_ptr<arrow::Buffer> buffer =
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(bytes)));
  buffer->ZeroPadding();
  return buffer;
}

std::shared_ptr<arrow::Buffer> CopyOf(const void* bytes, size_t size) {
  auto buffer = Allocate(size);
  if (size > 0) std::memcpy(buffer->mutable_data(), bytes, size);
  return buffer;
}

// `flags` are each 0 or 1, and go on with zeros to a multiple of eight.
std::shared_ptr<arrow::Buffer> PackBits(const uint8_t* flags, size_t count) {
  auto bitmap = Allocate((count + 7) / 8);
  uint8_t* out = bitmap->mutable_data();
  for (size_t first = 0; first < count; first += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, flags + first, sizeof eight);
    // The product gathers the lowest bit of each byte in its highest byte.
    *out++ = static_cast<uint8_t>((eight * 0x0102040810204080U) >> 56U);
  }
  return bitmap;
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Field& field)
    : kind_(field.type.kind),
      required_(field.required),
      cell_bytes_(has_text() || repeated() ? sizeof(int32_t) : CellBytes(kind_)),
      children_(field.type.children.begin(), field.type.children.end()) {}

void ColumnBuilder::SetCell(size_t slot, std::string_view cell) {
  if (has_text()) return SetBytes(slot, cell);
  SetPresent(slot);
  std::memcpy(cells_.data() + (slot * cell_bytes_), cell.data(), cell_bytes_);
}

void ColumnBuilder::Grow(size_t slots) {
  const size_t capacity = (std::max(slots, 2 * valid_.size()) + 63) / 64 * 64;
  valid_.resize(capacity);
  cells_.resize(capacity * cell_bytes_);
}

void ColumnBuilder::Truncate(size_t slots) {
  if (slots >= end_) return;
  for (size_t slot = slots; slot < end_; ++slot) {
    if (has_text()) bytes_.Truncate(bytes_.size() - LengthAt(slot));
    if (repeated()) elements_ -= LengthAt(slot);
  }
  std::fill(valid_.data() + slots, valid_.data() + end_, 0);
  std::fill(cells_.data() + (slots * cell_bytes_), cells_.data() + (end_ * cell_bytes_), 0);
  end_ = slots;
  for (ColumnBuilder& child : children_) child.Truncate(repeated() ? elements_ : slots);
}

void ColumnBuilder::Adopt(ColumnBuilder&& older) {
  valid_ = std::move(older.valid_);
  cells_ = std::move(older.cells_);
  end_ = older.end_;
  bytes_ = std::move(older.bytes_);
  elements_ = older.elements_;
  for (size_t i = 0; i < older.children_.size(); ++i) {
    children_[i].Adopt(std::move(older.children_[i]));
  }
}

size_t ColumnBuilder::SlotBytes() const {
  size_t bytes = 1 + cell_bytes_;
  if (kind_ == TypeKind::kStruct) {
    for (const ColumnBuilder& child : children_) bytes += child.SlotBytes();
  }
  return bytes;
}

size_t ColumnBuilder::AddedBytes(const std::vector<ColumnBuilder>& older,
                                 const std::vector<ColumnBuilder>& newer, size_t slots) {
  size_t bytes = 0;
  for (size_t i = 0; i < older.size(); ++i) {
    bytes += AddedBytes(older[i].children_, newer[i].children_,
                        older[i].repeated() ? older[i].elements_ : slots);
  }
  for (size_t i = older.size(); i < newer.size(); ++i) bytes += slots * newer[i].SlotBytes();
  return bytes;
}

std::shared_ptr<arrow::Buffer> ColumnBuilder::FinishOffsets(size_t slots) const {
  auto buffer = Allocate((slots + 1) * sizeof(int32_t));
  auto* offsets = buffer->mutable_data_as<int32_t>();
  int32_t offset = offsets[0] = 0;
  for (size_t slot = 0; slot < slots; ++slot) offsets[slot + 1] = offset += LengthAt(slot);
  return buffer;
}

arrow::ArrayDataVector ColumnBuilder::FinishChildren(const arrow::DataType& type, size_t slots) {
  arrow::ArrayDataVector children;
  for (ColumnBuilder& child : children_) {
    children.push_back(child.Finish(type.field(static_cast<int>(children.size()))->type(), slots));
  }
  return children;
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::Finish(
    const std::shared_ptr<arrow::DataType>& type, size_t slots) {
  if (slots > valid_.size()) Grow(slots);
  // A required field is unset only under a null struct, where Parquet wants it zero, not null.
  const int64_t nulls = required_ ? 0 : std::count(valid_.data(), valid_.data() + slots, 0);
  auto array =
      arrow::ArrayData::Make(type, static_cast<int64_t>(slots),
                             {nulls > 0 ? PackBits(valid_.data(), slots) : nullptr}, nulls);
  if (has_text() || repeated()) {
    array->buffers.push_back(FinishOffsets(slots));
  } else if (kind_ == TypeKind::kBoolean) {
    array->buffers.push_back(PackBits(cells_.data(), slots));
  } else if (kind_ != TypeKind::kStruct) {
    array->buffers.push_back(CopyOf(cells_.data(), slots * cell_bytes_));
  }
  if (has_text()) array->buffers.push_back(CopyOf(bytes_.view().data(), bytes_.size()));
  if (kind_ == TypeKind::kMap) {
    const auto& entry = type->field(0)->type();
    array->child_data = {arrow::ArrayData::Make(entry, static_cast<int64_t>(elements_), {nullptr},
                                                FinishChildren(*entry, elements_), 0)};
  } else {
    array->child_data = FinishChildren(*type, repeated() ? elements_ : slots);
  }
  // Kept for the next batch, these would in time each be as large as any batch ever made them.
  valid_ = std::vector<uint8_t>();
  cells_ = std::vector<uint8_t>();
  bytes_ = {};
  end_ = elements_ = 0;
  return array;
}

ResidualColumnBuilder::ResidualColumnBuilder()
    : indexes_({.type = {TypeKind::kInt}}), dictionary_({.type = {TypeKind::kBinary}}) {}

void ResidualColumnBuilder::Set(size_t slot, std::string_view residual) {
  if (last_ == nullptr || last_->first != residual) {
    auto found = index_of_.find(residual);
    if (found == index_of_.end()) {
      const size_t index = index_of_.size();
      found = index_of_.emplace(residual, static_cast<int32_t>(index)).first;
      dictionary_.SetBytes(index, residual);
      dictionary_bytes_ += residual.size() + sizeof(int32_t);
    }
    last_ = &*found;
  }
  indexes_.Set(slot, last_->second);
}

std::shared_ptr<arrow::ArrayData> ResidualColumnBuilder::Finish(size_t slots) {
  static const auto kType = ToArrow(SystemField(SystemColumn::kResidual))->type();
  auto array = indexes_.Finish(kType, slots);
  array->dictionary = dictionary_.Finish(arrow::binary(), index_of_.size());
  index_of_.clear();
  last_ = nullptr;
  dictionary_bytes_ = 0;
  return array;
}

}  // namespace weir::codec
