#include "sql/duck/allowed.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/parser/constraints/unique_constraint.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/statement/alter_statement.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/drop_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/prepare_statement.hpp>
#include <duckdb/parser/statement/set_statement.hpp>

#include <array>

#include "sql/duck/failures.h"

namespace weir::sql::duck {
namespace {

using duckdb::StatementType;

// None of these reads a file, takes a pointer or changes what sessions share. The log is always
// empty, but listing views binds the one over it.
constexpr auto kAllowedTableFunctions =
    std::to_array<std::string_view>({"duckdb_columns",
                                     "duckdb_constraints",
                                     "duckdb_databases",
                                     "duckdb_dependencies",
                                     "duckdb_functions",
                                     "duckdb_indexes",
                                     "duckdb_keywords",
                                     "duckdb_log_contexts",
                                     "duckdb_logs",
                                     "duckdb_memory",
                                     "duckdb_prepared_statements",
                                     "duckdb_schemas",
                                     "duckdb_sequences",
                                     "duckdb_settings",
                                     "duckdb_tables",
                                     "duckdb_types",
                                     "duckdb_variables",
                                     "duckdb_views",
                                     "generate_series",
                                     "icu_calendar_names",
                                     "json_each",
                                     "json_tree",
                                     "pg_timezone_names",
                                     "pragma_collations",
                                     "pragma_show",
                                     "pragma_table_info",
                                     "pragma_version",
                                     "query",
                                     "query_table",
                                     "range",
                                     "repeat",
                                     "repeat_row",
                                     "unnest"});

// They plan statements that were never checked, read aggregates' raw state, or write DuckDB's log.
constexpr auto kDeniedScalarFunctions = std::to_array<std::string_view>(
    {"combine", "finalize", "json_deserialize_sql", "json_serialize_plan", "write_log"});

SqlError Denied(std::string_view what) {
  return Failure(kInsufficientPrivilege,
                 "{} is not allowed: SQL cannot reach the server's files, network or configuration",
                 what);
}

void RequireOwnDatabase(const std::string& catalog, const std::string& schema) {
  if (duckdb::StringUtil::CIEquals(catalog.empty() ? schema : catalog, SYSTEM_CATALOG)) {
    throw Denied("changing the system catalog");
  }
}

// Before binding, which would take Weir's tables for DuckDB's own in order to check a foreign key.
void RequirePlainColumns(const duckdb::CreateTableInfo& info) {
  for (const duckdb::ColumnDefinition& column : info.columns.Logical()) RequirePlain(column);
  for (const auto& constraint : info.constraints) {
    const bool is_key = constraint->type == duckdb::ConstraintType::UNIQUE &&
                        constraint->Cast<duckdb::UniqueConstraint>().IsPrimaryKey();
    if (!is_key && constraint->type != duckdb::ConstraintType::NOT_NULL) {
      throw NotSupported("a constraint other than NOT NULL and PRIMARY KEY");
    }
  }
}

void RequireCreatable(const duckdb::CreateInfo& info) {
  if (info.type == CatalogType::SECRET_ENTRY) throw Denied("CREATE SECRET");
  RequireOwnDatabase(info.catalog, info.type == CatalogType::SCHEMA_ENTRY ? "" : info.schema);
  if (info.type == CatalogType::TABLE_ENTRY && !info.temporary) {
    RequirePlainColumns(info.Cast<duckdb::CreateTableInfo>());
  }
}

// Of the statement inside EXPLAIN or PREPARE.
void RequireQuery(const duckdb::SQLStatement& statement) {
  duck::RequireAllowed(statement);
  switch (statement.type) {
    case StatementType::SELECT_STATEMENT:
    case StatementType::INSERT_STATEMENT:
    case StatementType::DELETE_STATEMENT:
    case StatementType::UPDATE_STATEMENT:
    case StatementType::MERGE_INTO_STATEMENT:
    case StatementType::EXECUTE_STATEMENT:
      return;
    default:
      throw Failure(kFeatureNotSupported,
                    "EXPLAIN and PREPARE take only a query, INSERT, UPDATE, DELETE or MERGE");
  }
}

duckdb::unique_ptr<duckdb::FunctionData> DenyTableFunction(ClientContext&,
                                                           duckdb::TableFunctionBindInput& input,
                                                           duckdb::vector<LogicalType>&,
                                                           duckdb::vector<std::string>&) {
  Raise(Denied(input.table_function.name + "()"));
}

duckdb::unique_ptr<duckdb::FunctionData> DenyScalarFunction(
    ClientContext&, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>&) {
  Raise(Denied(function.name + "()"));
}

}  // namespace

void RequireAllowed(const duckdb::SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::SELECT_STATEMENT:
    case StatementType::CALL_STATEMENT:
    case StatementType::INSERT_STATEMENT:
    case StatementType::DELETE_STATEMENT:
    case StatementType::UPDATE_STATEMENT:
    case StatementType::MERGE_INTO_STATEMENT:
    case StatementType::EXECUTE_STATEMENT:
      return;
    case StatementType::CREATE_STATEMENT:
      return RequireCreatable(*statement.Cast<duckdb::CreateStatement>().info);
    case StatementType::DROP_STATEMENT: {
      const duckdb::DropInfo& info = *statement.Cast<duckdb::DropStatement>().info;
      if (info.type == CatalogType::SECRET_ENTRY) throw Denied("DROP SECRET");
      return RequireOwnDatabase(info.catalog, info.schema);
    }
    case StatementType::ALTER_STATEMENT: {
      const duckdb::AlterInfo& info = *statement.Cast<duckdb::AlterStatement>().info;
      return RequireOwnDatabase(info.catalog, info.schema);
    }
    case StatementType::EXPLAIN_STATEMENT:
      return RequireQuery(*statement.Cast<duckdb::ExplainStatement>().stmt);
    case StatementType::PREPARE_STATEMENT:
      return RequireQuery(*statement.Cast<duckdb::PrepareStatement>().statement);
    case StatementType::SET_STATEMENT:
      if (statement.Cast<duckdb::SetStatement>().scope == duckdb::SetScope::VARIABLE) return;
      throw Denied("this SET");
    case StatementType::VACUUM_STATEMENT:
      throw Failure(
          kFeatureNotSupported,
          "tables need no VACUUM or ANALYZE; ALTER TABLE ... OPTIMIZE merges their files");
    case StatementType::MULTI_STATEMENT:
      throw NotSupported("a PIVOT without IN (...) inside another statement");
    default:
      throw Denied(duckdb::StatementTypeToString(statement.type));
  }
}

void RequirePlain(const duckdb::ColumnDefinition& column) {
  if (column.Generated()) throw NotSupported("a generated column");
  if (column.HasDefaultValue()) throw NotSupported("DEFAULT");
  if (column.CompressionType() != duckdb::CompressionType::COMPRESSION_AUTO) {
    throw NotSupported("USING COMPRESSION");
  }
}

void DenyFunctions(duckdb::DatabaseInstance& database) {
  duckdb::SchemaCatalogEntry& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(
      duckdb::CatalogTransaction::GetSystemTransaction(database), DEFAULT_SCHEMA);
  schema.Scan(CatalogType::TABLE_FUNCTION_ENTRY, [](CatalogEntry& entry) {
    if (entry.type != CatalogType::TABLE_FUNCTION_ENTRY) return;
    if (std::ranges::count(kAllowedTableFunctions, entry.name) > 0) return;
    for (auto& function : entry.Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) {
      function.name = entry.name;
      function.bind = DenyTableFunction;
      function.bind_replace = nullptr;
      function.bind_operator = nullptr;
    }
  });
  schema.Scan(CatalogType::SCALAR_FUNCTION_ENTRY, [](CatalogEntry& entry) {
    if (std::ranges::count(kDeniedScalarFunctions, entry.name) == 0) return;
    for (auto& function : entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions) {
      function.name = entry.name;
      function.bind = DenyScalarFunction;
    }
  });
}

}  // namespace weir::sql::duck
