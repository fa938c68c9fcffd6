#include "cli/table_columns.h"

#include <algorithm>

#include "base/error.h"
#include "schema/type_map.h"

namespace weir::cli {
namespace {

TypeKind KindOfOid(uint32_t oid) {
  const std::span<const TypeMapping> mappings = TypeMappings();
  const auto mapping = std::ranges::find(mappings, oid, &TypeMapping::postgres_oid);
  if (mapping == mappings.end() || mapping->sql == "JSON") return TypeKind::kStruct;
  return mapping->stored.value_or(TypeKind::kString);
}

struct ColumnCollector final : RowSink {
  void Start(const std::vector<Column>& columns) override {
    for (const Column& column : columns) {
      if (IsSystemColumnName(column.name)) continue;
      fields.push_back({.name = column.name, .type = {.kind = KindOfOid(column.type_oid)}});
    }
  }
  void Add(std::span<const Cell> /*row*/) override {}
  void Idle() override {}
  void Finish(std::string_view /*tag*/) override {}

  std::vector<Field> fields;
};

}  // namespace

std::optional<std::vector<Field>> DescribeTable(Connection& connection, const std::string& table) {
  ColumnCollector collector;
  try {
    // The star alone is an error for a table that has no columns yet.
    connection.Execute(fmt::format("SELECT *, 0 AS __offset FROM {} LIMIT 0", table), collector);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return std::nullopt;
  }
  return std::move(collector.fields);
}

}  // namespace weir::cli
