#include "iceberg/parquet_schema.h"

#include <arrow/type.h>
#include <parquet/schema.h>

#include "base/error.h"

namespace weir::iceberg {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;
using Physical = parquet::Type;

struct Storage {
  Physical::type physical;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
  int length = -1;
};

Storage DecimalStorage(const Type& type) {
  const auto logical = LogicalType::Decimal(type.precision, type.scale);
  if (type.precision <= 9) return {Physical::INT32, logical};
  if (type.precision <= 18) return {Physical::INT64, logical};
  return {Physical::FIXED_LEN_BYTE_ARRAY, logical, arrow::DecimalType::DecimalSize(type.precision)};
}

Storage StorageOf(const Type& type) {
  constexpr auto kMicros = LogicalType::TimeUnit::MICROS;
  switch (type.kind) {
    case TypeKind::kBoolean:
      return {Physical::BOOLEAN};
    case TypeKind::kInt:
      return {Physical::INT32};
    case TypeKind::kLong:
      return {Physical::INT64};
    case TypeKind::kFloat:
      return {Physical::FLOAT};
    case TypeKind::kDouble:
      return {Physical::DOUBLE};
    case TypeKind::kDecimal:
      return DecimalStorage(type);
    case TypeKind::kDate:
      return {Physical::INT32, LogicalType::Date()};
    case TypeKind::kTime:
      return {Physical::INT64, LogicalType::Time(/*is_adjusted_to_utc=*/false, kMicros)};
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return {Physical::INT64,
              LogicalType::Timestamp(type.kind == TypeKind::kTimestampTz, kMicros)};
    case TypeKind::kString:
      return {Physical::BYTE_ARRAY, LogicalType::String()};
    case TypeKind::kUuid:
      return {Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16};
    default:
      WEIR_ASSERT(type.kind == TypeKind::kBinary);
      return {Physical::BYTE_ARRAY};
  }
}

NodePtr ToNode(const Field& field, bool required) {
  const auto repetition = required ? Repetition::REQUIRED : Repetition::OPTIONAL;
  const int id = field.id.value();
  if (!field.type.nested()) {
    const Storage storage = StorageOf(field.type);
    return parquet::schema::PrimitiveNode::Make(field.name, repetition, storage.logical,
                                                storage.physical, storage.length, id);
  }
  const bool is_map = field.type.kind == TypeKind::kMap;
  NodeVector children;
  for (const Field& child : field.type.children) {
    const bool is_key = is_map && children.empty();
    children.push_back(ToNode(child, child.required || is_key));
  }
  if (field.type.kind == TypeKind::kStruct) {
    return GroupNode::Make(field.name, repetition, children, /*logical_type=*/nullptr, id);
  }
  return GroupNode::Make(
      field.name, repetition,
      {GroupNode::Make(is_map ? "key_value" : "list", Repetition::REPEATED, children)},
      is_map ? LogicalType::Map() : LogicalType::List(), id);
}

void AddLeaves(const std::vector<Field>& fields, bool repeated, std::vector<Leaf>& leaves) {
  for (const Field& field : fields) {
    if (!field.type.nested()) leaves.push_back({&field, repeated});
    AddLeaves(field.type.children, repeated || field.type.kind != TypeKind::kStruct, leaves);
  }
}

}  // namespace

std::shared_ptr<GroupNode> ToParquetSchema(const std::vector<Field>& fields) {
  NodeVector nodes;
  for (const Field& field : fields) nodes.push_back(ToNode(field, field.required));
  return std::static_pointer_cast<GroupNode>(GroupNode::Make("table", Repetition::REQUIRED, nodes));
}

std::vector<Leaf> LeavesOf(const std::vector<Field>& fields) {
  std::vector<Leaf> leaves;
  AddLeaves(fields, false, leaves);
  return leaves;
}

}  // namespace weir::iceberg
