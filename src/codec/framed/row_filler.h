// What decoding Avro and Protobuf have in common: setting columns, and noting what they lose.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "codec/column_builder.h"
#include "codec/framed/cells.h"
#include "codec/framed/plan.h"
#include "codec/utf8.h"

namespace weir::codec {

// The memory that a record of this size may take as a row, or as JSON. Values that take no bytes
// on the wire could otherwise multiply without end.
inline size_t MaxExpandedBytes(size_t payload_bytes) { return 16_MiB + (16 * payload_bytes); }
[[noreturn]] void RefuseExpansion();
[[noreturn]] void RefuseDepth();

// Throws kInvalid if a required one of `fields` is not set in `slot`.
void CheckRequired(const std::vector<Field>& fields, std::vector<ColumnBuilder>& builders,
                   size_t slot);

// The keys of one map.
class MapKeys {
 public:
  void Clear();

  // False if it has the key already.
  bool Insert(const WireValue& key);

 private:
  std::vector<WireValue> few_;
  std::set<std::pair<Int128, std::string_view>> more_;
};

// Its methods throw kInvalid with the reason for `t$errors`.
class RowFiller {
 public:
  // Forgets the record before.
  void Start(size_t payload_bytes);

  WireInput Input(std::string_view bytes) { return {bytes, odd}; }

  void Store(const PlanNode& node, size_t slot, const WireValue& value) {
    if (!TryStore(node, slot, value)) RefuseValue(node, value);
  }
  bool TryStore(const PlanNode& node, size_t slot, const WireValue& value);

  // For a field that is absent. It stays null if its column has no such value.
  void StoreZero(const PlanNode& node, size_t slot);

  // Lengthens a list or map, and returns the slot of its new element.
  size_t AddElement(const PlanNode& node, size_t slot) {
    Charge(node.element_bytes);
    return node.builder->AddElement(slot);
  }

  // `first` says that the map had no entry before.
  void AddKey(const PlanNode& map, const WireValue& key, bool first);

  void CheckRequired(const PlanNode& node, size_t slot) const {
    if (!node.has_required) return;
    codec::CheckRequired(node.column->type.children, node.builder->children(), slot);
  }

  void Charge(size_t bytes) {
    value_bytes += bytes;
    if (value_bytes > max_value_bytes_) RefuseExpansion();
  }

  size_t room() const { return max_value_bytes_ - value_bytes; }

  // Of the record in hand.
  size_t value_bytes = 0;
  Extras extras;
  ByteBuffer trace;
  bool needs_trace = false;
  bool odd = false;  // No plan prints it back.
  std::string json;  // Room for an opaque value's.

 private:
  [[noreturn]] static void RefuseValue(const PlanNode& node, const WireValue& value);
  bool StoreConverted(const PlanNode& node, size_t slot, const WireValue& value);

  size_t max_value_bytes_ = 0;
  std::unordered_map<FieldId, MapKeys> keys_;
  std::string scratch_;
};

// Most strings are short, and this spares them a call.
inline bool IsAscii(std::string_view text) {
  uint64_t bits = 0;
  size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, 8);
    bits |= word;
  }
  for (; at < text.size(); ++at) bits |= static_cast<uint8_t>(text[at]);
  return (bits & 0x8080808080808080U) == 0;
}

[[gnu::always_inline]] inline bool RowFiller::TryStore(const PlanNode& node, size_t slot,
                                                       const WireValue& value) {
  using enum PlanNode::Shortcut;
  ColumnBuilder& builder = *node.builder;
  if (node.shortcut == kText && (IsAscii(value.bytes) || IsUtf8(value.bytes))) {
    builder.SetBytes(slot, value.bytes);
  } else if (node.shortcut == kDouble ||
             (node.shortcut == kLong && static_cast<int64_t>(value.number) == value.number)) {
    builder.Set(slot, static_cast<int64_t>(value.number));
  } else if (node.shortcut == kInt && static_cast<int32_t>(value.number) == value.number) {
    builder.Set(slot, static_cast<int32_t>(value.number));
  } else if (node.shortcut == kBoolean) {
    builder.Set(slot, value.number != 0);
  } else {
    return StoreConverted(node, slot, value);
  }
  return true;
}

}  // namespace weir::codec
