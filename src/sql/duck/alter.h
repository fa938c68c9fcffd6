// Changes of a table's columns, and what they do to the views that read it.
//
// They run within a statement, and throw Errors for the caller to raise.
#pragma once

#include <duckdb/parser/parsed_data/alter_table_info.hpp>

#include "schema/schema_change.h"
#include "sql/duck/scan.h"
#include "sql/duck/scope.h"

namespace weir::sql::duck {

// Whether it adds, drops, renames or retypes a column or a field.
bool ChangesColumns(const duckdb::AlterInfo& info);

// Any ALTER that DuckDB has parsed. Only those that change columns succeed.
void Alter(ClientContext& context, const std::string& schema, const duckdb::AlterInfo& info);

// These refuse a change that would break a view or a materialized table, or drop that.
void ChangeColumn(ClientContext& context, Invocation& client, const table::TablePtr& table,
                  const SchemaChange& change, Dependents dependents = Dependents::kRestrict);
void ChangeFormat(ClientContext& context, Invocation& client, const table::TablePtr& table,
                  codec::Format format);

// No rows, under the columns that the statement's transaction supposes for the origin. Null if it
// supposes none.
std::shared_ptr<const table::Scan> SupposedRows(const Scope& scope, const Origin& origin);

// With names such as JSON resolved.
Type BindColumnType(ClientContext& context, LogicalType type);

}  // namespace weir::sql::duck
