#include "codec/framed/column_fit.h"

#include <algorithm>

#include "codec/text_options.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

bool IsInstant(TypeKind kind) {
  return kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampTz;
}

bool AreLikeDecimals(const Type& left, const Type& right) {
  return left.kind == TypeKind::kDecimal && right.kind == TypeKind::kDecimal &&
         left.scale == right.scale && left.logical.empty() && right.logical.empty();
}

}  // namespace

Type ColumnTypeOf(const Shape& shape, size_t depth) {
  using enum Shape::Kind;
  const Shape& value = shape.Unwrapped();
  if (value.kind == kScalar) return value.column;
  if (depth < kMaxNesting && value.kind == kList) return {TypeKind::kList};
  if (depth < kMaxNesting && value.kind == kMap) return {TypeKind::kMap};

  // A struct leaves room for a list in it, since Protobuf's lists cannot be JSON by themselves.
  const bool has_values = std::ranges::any_of(
      value.members, [](const Shape::Member& member) { return member.shape->kind != kNull; });
  const bool is_struct = (value.kind == kRecord && !value.recursive) || value.kind == kUnion;
  if (is_struct && has_values && depth + 1 < kMaxNesting) return {TypeKind::kStruct};
  return StoredType("JSON");
}

bool Holds(const Type& column, const Type& wanted) {
  using enum TypeKind;
  if (column == wanted) return true;
  if (AreLikeDecimals(column, wanted)) return column.precision >= wanted.precision;
  if (!column.logical.empty() || !wanted.logical.empty()) return false;
  if (column.kind == kLong) return wanted.kind == kInt;
  if (column.kind == kBinary) return wanted.kind == kString;
  return column.kind == kDouble && (wanted.kind == kInt || wanted.kind == kFloat);
}

std::optional<Type> Promote(const Type& column, const Type& wanted) {
  using enum TypeKind;
  const bool is_promotion = AreLikeDecimals(column, wanted) ||
                            (column.kind == kInt && wanted.kind == kLong) ||
                            (column.kind == kFloat && wanted.kind == kDouble);
  return is_promotion && !Holds(column, wanted) ? std::optional(wanted) : std::nullopt;
}

bool Agrees(const Type& column, const Type& wanted) {
  using enum TypeKind;
  if (column.kind == kDate) return wanted.kind == kDate || wanted.kind == kString;
  if (column.kind == kTime) return wanted.kind == kTime || wanted.kind == kString;
  return !IsInstant(column.kind) || wanted.kind != kTime;
}

bool TakesTextOf(const Type& column, const Type& wanted) {
  if (wanted.kind == TypeKind::kDate && IsInstant(column.kind)) return true;
  return column.kind == TypeKind::kString && column.logical.empty();
}

Scalar ScalarFor(const Shape& shape, const Type& column, const FormatOptions& options) {
  Scalar scalar = shape.scalar;
  if (!IsInstant(column.kind) || shape.column.kind != TypeKind::kLong) return scalar;
  if (const EpochUnit unit = TextOptions::Of(options).epoch_unit; unit != EpochUnit::kNone) {
    scalar.meaning = Meaning::kTime;
    scalar.scale = 3 * (static_cast<int>(unit) - static_cast<int>(EpochUnit::kSeconds));
  }
  return scalar;
}

std::string DescribeType(const Type& wanted) {
  if (wanted.kind == TypeKind::kStruct) return "a STRUCT";
  if (wanted.kind == TypeKind::kList) return "a list";
  return wanted.kind == TypeKind::kMap ? "a MAP" : ToSql(wanted);
}

}  // namespace weir::codec
