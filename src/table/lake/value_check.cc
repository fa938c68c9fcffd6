#include "table/lake/value_check.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

#include "base/unwrap.h"
#include "schema/type_map.h"

namespace weir::table {
namespace {

Int128 IntegerAt(const arrow::Array& values, int64_t row) {
  if (values.type_id() == arrow::Type::INT32) return values.data()->GetValues<int32_t>(1)[row];
  if (values.type_id() == arrow::Type::INT64) return values.data()->GetValues<int64_t>(1)[row];
  Int128 unscaled = 0;
  std::memcpy(&unscaled, static_cast<const arrow::Decimal128Array&>(values).GetValue(row),
              sizeof unscaled);
  return unscaled;
}

bool FitsLogicalType(const Type& type, const arrow::Array& values) {
  const std::optional<IntegerRange>& range = MappingOf(type).range;
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) continue;
    if (range) {
      const Int128 value = IntegerAt(values, row);
      if (value < range->min || value > range->max) return false;
    } else if (type.kind == TypeKind::kString) {
      const std::string_view text = static_cast<const arrow::StringArray&>(values).GetView(row);
      if (type.logical == "JSON" && !nlohmann::json::accept(text)) return false;
      if (type.logical == "ENUM" && std::ranges::count(type.labels, text) == 0) return false;
    }
  }
  return true;
}

// `excused_nulls` are those of the struct around it.
std::optional<std::string> FindMisfitIn(const Field& field, const std::string& path,
                                        const arrow::Array& values, int64_t excused_nulls) {
  const Type& type = field.type;
  if (field.required && values.null_count() > excused_nulls) {
    return fmt::format("{} is NOT NULL, and has a null", path);
  }
  if (!type.nested()) {
    if (type.logical.empty() || FitsLogicalType(type, values)) return std::nullopt;
    return fmt::format("{} has a value that is not of its type, {:.200}", path, ToSql(type));
  }
  arrow::ArrayVector children;
  if (type.kind == TypeKind::kStruct) {
    children = Unwrap(static_cast<const arrow::StructArray&>(values).Flatten());
  } else if (type.kind == TypeKind::kList) {
    children = {static_cast<const arrow::ListArray&>(values).values()};
  } else {
    const auto& maps = static_cast<const arrow::MapArray&>(values);
    children = {maps.keys(), maps.items()};
  }
  for (size_t i = 0; i < children.size(); ++i) {
    const Field& child = type.children[i];
    auto misfit = FindMisfitIn(child, path + "." + child.name, *children[i],
                               type.kind == TypeKind::kStruct ? values.null_count() : 0);
    if (misfit) return misfit;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> FindMisfitValue(const std::vector<Field>& columns,
                                           const arrow::RecordBatch& rows) {
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (auto misfit = FindMisfitIn(columns[i], columns[i].name, *rows.column(i), 0)) return misfit;
  }
  return std::nullopt;
}

}  // namespace weir::table
