// The table function that reads a table::Scan: lake and tail together, oldest rows first.
#pragma once

#include <memory>

#include "sql/duck/library.h"
#include "table/scan.h"

namespace weir::sql::duck {

// The system columns and the row id. `*` leaves them out.
duckdb::virtual_column_map_t HiddenColumns();

// The columns of `table` are those of the scan's schema.
duckdb::TableFunction BindScan(duckdb::TableCatalogEntry& table,
                               std::shared_ptr<const table::Scan> scan,
                               duckdb::unique_ptr<duckdb::FunctionData>& binding);

// The start of a function for a catalog entry, which exists only in the plan that it was bound for.
duckdb::TableFunction EntryFunction(const std::string& name, duckdb::table_function_t read,
                                    duckdb::table_function_init_global_t start);

struct EntryBinding : duckdb::TableFunctionData {
  explicit EntryBinding(duckdb::TableCatalogEntry& entry) : table(entry) {}

  bool SupportStatementCache() const override { return false; }

  duckdb::TableCatalogEntry& table;
};

}  // namespace weir::sql::duck
