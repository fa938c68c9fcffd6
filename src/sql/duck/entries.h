// Weir's tables, side tables, reports and views as entries of DuckDB's catalog.
#pragma once

#include <duckdb/parser/parsed_data/create_table_info.hpp>

#include <memory>
#include <string>
#include <vector>

#include "sql/duck/library.h"
#include "sql/duck/scope.h"
#include "table/table.h"

namespace weir::sql::duck {

// What tables and reports have in common: no statistics, indexes or UPDATE.
class BaseEntry : public duckdb::TableCatalogEntry {
 public:
  BaseEntry(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo&& info)
      : TableCatalogEntry(parent.catalog, parent, info) {}

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext&,
                                                           duckdb::column_t) override;
  duckdb::TableStorageInfo GetStorageInfo(ClientContext&) override;
  void BindUpdateConstraints(duckdb::Binder&, duckdb::LogicalGet&, duckdb::LogicalProjection&,
                             duckdb::LogicalUpdate&, ClientContext&) override;
};

// `t` or `t$errors`.
class TableEntry final : public BaseEntry {
 public:
  // `scan` has `columns`. It may be null if they can never change, or if nothing will be read.
  TableEntry(duckdb::SchemaCatalogEntry& parent, table::TablePtr table, table::Side side,
             SchemaPtr columns, std::shared_ptr<const table::Scan> scan);

  const table::TablePtr& table() const { return table_; }
  table::Side side() const { return side_; }
  const SchemaPtr& table_schema() const { return schema_; }

  using TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& binding) override;
  duckdb::virtual_column_map_t GetVirtualColumns() const override;

 private:
  const table::TablePtr table_;
  const table::Side side_;
  const SchemaPtr schema_;
  std::shared_ptr<const table::Scan> scan_;
};

// The table, side table, report or view of that name, or null.
CatalogEntry* FindEntry(ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                        const std::string& name);

// Those of a schema, without side tables. This reads no rows.
std::vector<CatalogEntry*> ListEntries(ClientContext& context, duckdb::SchemaCatalogEntry& schema);
std::vector<std::string> ListNames(ClientContext& context,
                                   const duckdb::SchemaCatalogEntry& schema);

// Clients look an object up by the oid that an earlier statement gave them.
idx_t StableOid(const std::string& name);

}  // namespace weir::sql::duck
