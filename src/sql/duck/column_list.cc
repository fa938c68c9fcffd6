#include "sql/duck/column_list.h"

#include <duckdb/parser/parser.hpp>

#include "base/text.h"
#include "sql/duck/failures.h"
#include "sql/duck/types.h"

namespace weir::sql::duck {
namespace {

// To the parser JSON is a name that only a catalog can resolve.
LogicalType WithJsonResolved(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::USER:
      return FoldCase(duckdb::UserType::GetTypeName(type)) == "json" ? LogicalType::JSON() : type;
    case LogicalTypeId::LIST:
      return LogicalType::LIST(WithJsonResolved(duckdb::ListType::GetChildType(type)));
    case LogicalTypeId::MAP:
      return LogicalType::MAP(duckdb::MapType::KeyType(type),
                              WithJsonResolved(duckdb::MapType::ValueType(type)));
    case LogicalTypeId::STRUCT: {
      auto fields = duckdb::StructType::GetChildTypes(type);
      for (auto& field : fields) field.second = WithJsonResolved(field.second);
      return LogicalType::STRUCT(std::move(fields));
    }
    default:
      return type;
  }
}

}  // namespace

std::vector<Field> ParseColumnList(const std::string& text) {
  return Translating("", [&] {
    const duckdb::ColumnList list = duckdb::Parser::ParseColumnList(text);
    std::vector<Field> columns;
    for (const duckdb::ColumnDefinition& column : list.Logical()) {
      if (column.Generated() || column.HasDefaultValue()) {
        throw Failure(kSyntaxError, "COLUMNS takes only names and types");
      }
      columns.push_back(
          {.name = column.Name(), .type = ColumnType(WithJsonResolved(column.Type()))});
    }
    return columns;
  });
}

}  // namespace weir::sql::duck
