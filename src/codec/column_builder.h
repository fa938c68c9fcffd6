// Builds the Arrow array of one field, slot by slot.
//
// A slot that is never set is null, so a field costs nothing in the rows that lack it. Slots are
// set in rising order. A struct's fields share its slots; a list's elements have their own.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codec/byte_buffer.h"
#include "schema/schema.h"

namespace weir::codec {

class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Field& field);

  // One for each of the type's children.
  std::vector<ColumnBuilder>& children() { return children_; }

  // Lets a slot that is not set be null, though the field is required.
  void AllowNulls() { required_ = false; }

  bool IsSet(size_t slot) const { return slot < end_ && valid_[slot] != 0; }

  // Of a list or map.
  bool HasElements(size_t slot) const { return IsSet(slot) && LengthAt(slot) > 0; }

  // Makes a struct, list or map not null.
  void SetPresent(size_t slot) {
    if (slot >= valid_.size()) Grow(slot + 1);
    valid_[slot] = 1;
    end_ = slot + 1;
  }

  // `T` is as wide as the type's cell.
  template <typename T>
  void Set(size_t slot, T value) {
    SetPresent(slot);
    std::memcpy(cells_.data() + (slot * sizeof value), &value, sizeof value);
  }

  void SetBytes(size_t slot, std::string_view bytes) {
    Set(slot, static_cast<int32_t>(bytes.size()));
    bytes_.Append(bytes);
  }

  // For any type that is not nested; see codec/scalar_text.h.
  void SetCell(size_t slot, std::string_view cell);

  // Lengthens the list or map, and returns the slot of its new element.
  size_t AddElement(size_t slot) {
    Set(slot, IsSet(slot) ? LengthAt(slot) + 1 : 1);
    return elements_++;
  }

  // Undoes all that was set from `slots` on.
  void Truncate(size_t slots);

  // Takes the values of a builder whose fields are the first of this one's, at every level.
  void Adopt(ColumnBuilder&& older);

  // The memory that a slot takes, set or not, beside its text or elements.
  size_t SlotBytes() const;

  // What the nulls of the added fields would take if `newer` adopted `slots` slots of `older`.
  static size_t AddedBytes(const std::vector<ColumnBuilder>& older,
                           const std::vector<ColumnBuilder>& newer, size_t slots);

  // In buffers of just the size needed. Leaves the builder empty.
  std::shared_ptr<arrow::ArrayData> Finish(const std::shared_ptr<arrow::DataType>& type,
                                           size_t slots);

 private:
  bool repeated() const { return kind_ == TypeKind::kList || kind_ == TypeKind::kMap; }
  bool has_text() const { return kind_ == TypeKind::kString || kind_ == TypeKind::kBinary; }

  int32_t LengthAt(size_t slot) const {
    int32_t length = 0;
    std::memcpy(&length, cells_.data() + (slot * sizeof length), sizeof length);
    return length;
  }

  void Grow(size_t slots);
  std::shared_ptr<arrow::Buffer> FinishOffsets(size_t slots) const;
  arrow::ArrayDataVector FinishChildren(const arrow::DataType& type, size_t slots);

  TypeKind kind_;
  bool required_;
  size_t cell_bytes_;  // Of text, a list or a map, the cell is its length.

  // Both are zero from slot `end_` on.
  std::vector<uint8_t> valid_;
  std::vector<uint8_t> cells_;
  size_t end_ = 0;

  ByteBuffer bytes_;
  size_t elements_ = 0;
  std::vector<ColumnBuilder> children_;
};

// Builds `__residual`, with each distinct residual stored once.
class ResidualColumnBuilder {
 public:
  ResidualColumnBuilder();

  void Set(size_t slot, std::string_view residual);

  size_t dictionary_bytes() const { return dictionary_bytes_; }

  std::shared_ptr<arrow::ArrayData> Finish(size_t slots);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Indexes = std::unordered_map<std::string, int32_t, Hash, std::equal_to<>>;

  Indexes index_of_;
  const Indexes::value_type* last_ = nullptr;
  size_t dictionary_bytes_ = 0;
  ColumnBuilder indexes_;
  ColumnBuilder dictionary_;
};

}  // namespace weir::codec
