#include "codec/framed/row_filler.h"

#include <algorithm>

#include "base/error.h"

namespace weir::codec {

void RefuseExpansion() {
  throw Error(ErrorKind::kInvalid, "it expands to more than 16 times its size and 16 MiB");
}

void RefuseDepth() {
  throw Error(ErrorKind::kInvalid, "its values nest more than {} deep", kMaxValueDepth);
}

void CheckRequired(const std::vector<Field>& fields, std::vector<ColumnBuilder>& builders,
                   size_t slot) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].required || builders[i].IsSet(slot)) continue;
    throw Error(ErrorKind::kInvalid, "column {} is NOT NULL, but the record has no value for it",
                fields[i].name);
  }
}

void MapKeys::Clear() {
  few_.clear();
  more_.clear();
}

bool MapKeys::Insert(const WireValue& key) {
  constexpr size_t kFew = 16;
  if (std::ranges::find(few_, key) != few_.end()) return false;
  if (few_.size() == kFew) return more_.emplace(key.number, key.bytes).second;
  few_.push_back(key);
  return true;
}

void RowFiller::Start(size_t payload_bytes) {
  value_bytes = payload_bytes;
  max_value_bytes_ = MaxExpandedBytes(payload_bytes);
  extras.Clear();
  trace.Truncate(0);
  needs_trace = odd = false;
}

bool RowFiller::StoreConverted(const PlanNode& node, size_t slot, const WireValue& value) {
  const Type& type = node.column->type;
  if (node.restated) extras.AddValue(value);
  const auto cell = node.restated ? Restate(*node.shape, type, value, scratch_)
                                  : ToCell(node.scalar, type, value, extras, odd, scratch_);
  if (!cell) return false;
  if (node.scalar.meaning == Meaning::kEnum) Charge(cell->size());
  node.builder->SetCell(slot, *cell);
  return true;
}

// The extra of an absent value would be out of its place, so the trace says that there is none.
void RowFiller::StoreZero(const PlanNode& node, size_t slot) {
  if (!node.restated && !HasExtra(node.scalar, node.column->type)) {
    TryStore(node, slot, {});
    return;
  }
  Extras kept = std::exchange(extras, {});
  needs_trace |= TryStore(node, slot, {});
  extras = std::move(kept);
}

void RowFiller::AddKey(const PlanNode& map, const WireValue& key, bool first) {
  MapKeys& keys = keys_[map.field];
  if (first) keys.Clear();
  if (keys.Insert(key)) return;
  throw Error(ErrorKind::kInvalid, "column {} is a MAP, but the record has the key {} twice",
              map.path, DescribeValue(map.children[0].scalar, key));
}

void RowFiller::RefuseValue(const PlanNode& node, const WireValue& value) {
  throw Error(ErrorKind::kInvalid, "column {} is {}, but the value is {}", node.path,
              ToSql(node.column->type), DescribeValue(node.scalar, value));
}

}  // namespace weir::codec
