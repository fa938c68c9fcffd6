// What a table's Iceberg tables are called, and where their files lie.
#pragma once

#include <string>
#include <vector>

#include "base/file_system.h"
#include "table/definitions.h"
#include "table/scan.h"

namespace weir::table {

struct StoreOptions;

using weir::DirectoryOf;  // NOLINT(misc-unused-using-decls): the one below would hide it.

// The directory of all the table's files.
std::string DirectoryOf(const StoreOptions& options, const TableDefinition& definition);

// `t`, `t$errors`, `t$changes` or `t$fences`.
TableName IcebergName(const TableName& table, Side side);

std::string LocationOf(const std::string& table_location, Side side);
Uuid UuidOf(Uuid table, Side side);

// The locations of every side's data and metadata.
std::vector<std::string> DirectoriesOf(const std::string& table_location);

}  // namespace weir::table
