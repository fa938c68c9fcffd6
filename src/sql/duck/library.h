// The part of DuckDB that most files here need, and short names for its commonest types.
#pragma once

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/execution/physical_operator.hpp>
#include <duckdb/function/table_function.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/table_filter.hpp>

namespace weir::sql::duck {

// NOLINTBEGIN(misc-unused-using-decls): they are for the files that include this one.
using duckdb::CatalogEntry;
using duckdb::CatalogType;
using duckdb::ClientContext;
using duckdb::DataChunk;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::make_uniq;
using duckdb::optional_ptr;
using duckdb::Value;
using duckdb::Vector;
// NOLINTEND(misc-unused-using-decls)

}  // namespace weir::sql::duck
