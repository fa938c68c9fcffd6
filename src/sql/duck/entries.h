// Weir's tables, side tables, reports and views as entries of DuckDB's catalog.
#pragma once

#include <duckdb/parser/parsed_data/create_table_info.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/duck/library.h"
#include "sql/duck/scan.h"
#include "sql/duck/scope.h"
#include "table/table.h"

namespace weir::sql::duck {

// What tables and reports have in common: no statistics, and no index but that of a key.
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

// `t`, `t$errors` or `t$changes`, now or at a version.
class TableEntry final : public BaseEntry {
 public:
  // `rows` has an origin. Its scan has `columns`, or is null if they are declared or will not be
  // read.
  TableEntry(duckdb::SchemaCatalogEntry& parent, SchemaPtr columns, ScanBinding rows);

  const table::TablePtr& table() const { return rows_.origin->table; }
  table::Side side() const { return rows_.origin->side; }
  const SchemaPtr& table_schema() const { return schema_; }

  using TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& binding) override;
  duckdb::virtual_column_map_t GetVirtualColumns() const override;
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override;

 private:
  void DescribeKey();

  const SchemaPtr schema_;
  ScanBinding rows_;
};

// The table, side table, report or view of that name, or null.
CatalogEntry* FindEntry(ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                        const std::string& name, std::optional<Version> at = std::nullopt);

// Those of a schema, without side tables. This reads no rows.
std::vector<CatalogEntry*> ListEntries(ClientContext& context, duckdb::SchemaCatalogEntry& schema);
std::vector<std::string> ListNames(ClientContext& context,
                                   const duckdb::SchemaCatalogEntry& schema);

// Clients look an object up by the oid that an earlier statement gave them.
idx_t StableOid(const std::string& name);

}  // namespace weir::sql::duck
