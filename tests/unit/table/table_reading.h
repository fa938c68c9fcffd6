// Reads a table back as the records that it was given.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/scan.h"
#include "table/store.h"

namespace weir::test {

using Records = std::map<table::RowId, std::string>;

// Each row's value, rendered. Fails the test if a row shows twice.
Records RecordsOf(const table::Scan& scan);

// Of both sides, through Weir.
Records RecordsAt(const table::Pin& pin, const table::TablePtr& table);

// Of both sides, from the files that the catalog leads to, as another engine would find them.
Records RecordsInLake(FileSystem& files, catalog::Catalog& catalog, const TableName& table);

// The newest, in the order of partition and offset.
std::vector<std::string> Values(table::Store& store, std::string_view topic);

// One column, n BIGINT, and rows of it that count up.
const SchemaPtr& NumbersSchema();
Batch Numbers(int64_t first, int64_t count);

}  // namespace weir::test
