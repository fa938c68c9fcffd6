#include "sql/duck/types.h"

#include <arrow/type.h>
#include <duckdb/common/enum_util.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "schema/arrow_types.h"
#include "schema/type_map.h"
#include "sql/errors.h"

namespace weir::sql::duck {
namespace {

std::string NameOf(const LogicalType& type) {
  return type.IsJSONType() ? "JSON" : duckdb::EnumUtil::ToString(type.id());
}

LogicalType EnumOf(const std::vector<std::string>& labels) {
  Vector values(LogicalType::VARCHAR, labels.size());
  for (size_t i = 0; i < labels.size(); ++i) values.SetValue(i, labels[i]);
  return LogicalType::ENUM(values, labels.size());
}

LogicalType ScalarNamed(std::string_view name, int precision, int scale) {
  if (name == "JSON") return LogicalType::JSON();
  if (name == "DECIMAL") return LogicalType::DECIMAL(precision, scale);
  return duckdb::EnumUtil::FromString<LogicalTypeId>(std::string(name));
}

LogicalType MapLeaves(const Type& type, LogicalType (*leaf)(const Type&)) {
  if (!type.nested()) return leaf(type);
  duckdb::child_list_t<LogicalType> children;
  for (const Field& child : type.children) {
    children.emplace_back(child.name, MapLeaves(child.type, leaf));
  }
  if (type.kind == TypeKind::kStruct) return LogicalType::STRUCT(std::move(children));
  if (type.kind == TypeKind::kList) return LogicalType::LIST(children[0].second);
  return LogicalType::MAP(children[0].second, children[1].second);
}

LogicalType DeclaredLeaf(const Type& type) {
  const std::string_view name = MappingOf(type).sql;
  return name == "ENUM" ? EnumOf(type.labels) : ScalarNamed(name, type.precision, type.scale);
}

LogicalType StorageLeaf(const Type& type) {
  return DeclaredLeaf({.kind = type.kind, .precision = type.precision, .scale = type.scale});
}

Type ScalarColumnType(const LogicalType& type) {
  const TypeMapping* mapping = FindMapping(NameOf(type));
  if (mapping == nullptr || !mapping->stored) {
    throw Failure(kFeatureNotSupported,
                  "an Iceberg table cannot hold the type {}; cast it to another, such as {}",
                  type.ToString(), type.id() == LogicalTypeId::ARRAY ? "a list" : "VARCHAR");
  }
  Type stored = StoredType(mapping->sql);
  if (type.id() == LogicalTypeId::DECIMAL) {
    stored.precision = duckdb::DecimalType::GetWidth(type);
    stored.scale = duckdb::DecimalType::GetScale(type);
  } else if (type.id() == LogicalTypeId::ENUM) {
    for (idx_t i = 0; i < duckdb::EnumType::GetSize(type); ++i) {
      stored.labels.push_back(duckdb::EnumType::GetString(type, i).GetString());
    }
  } else if (!duckdb::StringType::GetCollation(type).empty()) {
    throw NotSupported("COLLATE on a column");
  }
  return stored;
}

// Nothing for INTERVAL, which no table can hold.
std::optional<Type> CarrierLeaf(const ValueType& type) {
  if (type.name == "INTERVAL") return std::nullopt;
  if (type.name == "HUGEINT" || type.name == "UHUGEINT") return Type{TypeKind::kString};
  if (type.name == "DECIMAL") return Type{TypeKind::kDecimal, type.precision, type.scale};
  return StoredType(type.name == "TIMESTAMP_NS" ? "TIMESTAMP" : type.name);
}

}  // namespace

LogicalType DeclaredType(const Type& type) { return MapLeaves(type, DeclaredLeaf); }

LogicalType StorageType(const Type& type) { return MapLeaves(type, StorageLeaf); }

Type ColumnType(const LogicalType& type) {
  const auto child = [](std::string name, const LogicalType& child_type, bool required = false) {
    return Field{.name = std::move(name), .type = ColumnType(child_type), .required = required};
  };
  switch (type.id()) {
    case LogicalTypeId::LIST:
      return {.kind = TypeKind::kList,
              .children = {child("element", duckdb::ListType::GetChildType(type))}};
    case LogicalTypeId::MAP:
      return {.kind = TypeKind::kMap,
              .children = {child("key", duckdb::MapType::KeyType(type), true),
                           child("value", duckdb::MapType::ValueType(type))}};
    case LogicalTypeId::STRUCT: {
      Type fields{TypeKind::kStruct};
      for (const auto& [name, field_type] : duckdb::StructType::GetChildTypes(type)) {
        fields.children.push_back(child(name, field_type));
      }
      return fields;
    }
    default:
      return ScalarColumnType(type);
  }
}

ValueType ClientType(const LogicalType& type) {
  if (type.id() == LogicalTypeId::LIST || type.id() == LogicalTypeId::ARRAY) {
    const LogicalType& element = type.id() == LogicalTypeId::LIST
                                     ? duckdb::ListType::GetChildType(type)
                                     : duckdb::ArrayType::GetChildType(type);
    ValueType list = ClientType(element);
    list.is_list = !element.IsNested();
    return list.is_list ? list : ValueType{"JSON"};
  }
  if (type.id() == LogicalTypeId::STRUCT || type.id() == LogicalTypeId::MAP) return {"JSON"};
  if (type.id() == LogicalTypeId::DECIMAL && type.AuxInfo() != nullptr) {
    return {"DECIMAL", duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type)};
  }
  std::string name = NameOf(type);
  return {FindMapping(name) == nullptr ? "VARCHAR" : std::move(name)};
}

LogicalType ParameterType(const ValueType& type) {
  LogicalType scalar = LogicalType::VARCHAR;
  if (type.name == "DECIMAL" && type.precision == 0) {
    scalar = LogicalType::DOUBLE;
  } else if (!type.name.empty() && type.name != "ENUM") {
    scalar = ScalarNamed(type.name, type.precision, type.scale);
  }
  return type.is_list ? LogicalType::LIST(scalar) : scalar;
}

LogicalType CarrierType(const ValueType& type) {
  LogicalType scalar = LogicalType::INTERVAL;
  if (type.name == "JSON") {
    scalar = LogicalType::JSON();
  } else if (const std::optional<Type> leaf = CarrierLeaf(type)) {
    scalar = StorageLeaf(*leaf);
  }
  return type.is_list ? LogicalType::LIST(scalar) : scalar;
}

std::shared_ptr<arrow::DataType> CarrierArrowType(const ValueType& type) {
  const std::optional<Type> leaf = CarrierLeaf(type);
  auto scalar = leaf ? ToArrow(*leaf) : arrow::month_day_nano_interval();
  return type.is_list ? arrow::list(std::move(scalar)) : scalar;
}

void Convert(ClientContext& context, Vector& from, Vector& to, idx_t count) {
  if (from.GetType() == to.GetType()) {
    to.Reference(from);
  } else if (from.GetType().id() == LogicalTypeId::VARCHAR &&
             to.GetType().id() == LogicalTypeId::VARCHAR) {
    to.Reinterpret(from);  // JSON was checked when it was written.
  } else {
    duckdb::VectorOperations::Cast(context, from, to, count);
  }
}

}  // namespace weir::sql::duck
