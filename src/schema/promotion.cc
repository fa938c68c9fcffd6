#include "schema/promotion.h"

#include <algorithm>

#include "schema/type_map.h"

namespace weir {
namespace {

using enum TypeKind;

int DigitsOf(Int128 value) {
  int digits = 1;
  for (; value >= 10; value /= 10) ++digits;
  return digits;
}

bool IsExactNumber(const Type& type) {
  return type.kind == kInt || type.kind == kLong || type.kind == kDecimal;
}

bool HoldsEveryNumber(const Type& from, const Type& to) {
  const std::optional<IntegerRange>& had = MappingOf(from).range;
  if (const std::optional<IntegerRange>& has = MappingOf(to).range) {
    return had && has->min <= had->min && had->max <= has->max;
  }
  const int whole_digits = had ? DigitsOf(had->max) : from.precision - from.scale;
  return to.scale >= from.scale && to.precision - to.scale >= whole_digits;
}

Promotion OfExactNumber(const Type& from, const Type& to) {
  if (to.kind == kDouble && from.kind != kDecimal) return Promotion::kRewritten;
  if (!IsExactNumber(to) || !HoldsEveryNumber(from, to)) return Promotion::kNone;
  const bool stored_alike = (from.kind == kDecimal) == (to.kind == kDecimal);
  return stored_alike && from.scale == to.scale ? Promotion::kInPlace : Promotion::kRewritten;
}

// Of two types that are stored alike.
bool IsLooser(const Type& from, const Type& to) {
  if (to.logical.empty()) return true;
  if (from.logical == "TIMESTAMP_S") return to.logical == "TIMESTAMP_MS";
  const auto is_kept = [&](const std::string& label) {
    return std::ranges::count(to.labels, label) > 0;
  };
  return from.logical == to.logical && std::ranges::all_of(from.labels, is_kept);
}

}  // namespace

Promotion PromotionOf(const Type& from, const Type& to) {
  if (from == to) return Promotion::kInPlace;
  if (from.nested()) return to.logical == "JSON" ? Promotion::kRewritten : Promotion::kNone;
  if (to.kind == kString && to.logical.empty() && from.kind != kString) {
    return Promotion::kRewritten;
  }
  if (IsExactNumber(from)) return OfExactNumber(from, to);
  if (from.kind == kDate && to == Type{kTimestamp}) return Promotion::kRewritten;
  const bool holds =
      from.kind == to.kind ? IsLooser(from, to) : from.kind == kFloat && to.kind == kDouble;
  return holds ? Promotion::kInPlace : Promotion::kNone;
}

}  // namespace weir
