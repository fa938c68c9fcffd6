// CREATE and DROP, from DuckDB's description of them to the statement's transaction.
//
// They throw Errors, for the caller to raise.
#pragma once

#include <duckdb/parser/parsed_data/alter_table_info.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>

#include <string>

#include "sql/duck/scope.h"

namespace weir::sql::duck {

void CreateSchema(Scope& scope, const duckdb::CreateSchemaInfo& info);
void DropSchema(Scope& scope, const duckdb::DropInfo& info);

// Null if IF NOT EXISTS found the name taken.
table::TablePtr CreateTable(Scope& scope, const std::string& schema,
                            const duckdb::CreateTableInfo& info);
void CreateView(Scope& scope, const std::string& schema, const duckdb::CreateViewInfo& info);

// A table or a view.
void Drop(Scope& scope, const TableName& name, CatalogType type, bool cascade = false);

}  // namespace weir::sql::duck
