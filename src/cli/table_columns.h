// Asks a server for a table's columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/connection.h"
#include "schema/schema.h"

namespace weir::cli {

// Nothing if there is no such table. Of each type only the kind is set, and it is kStruct for any
// that is written as JSON. `table` is quoted.
std::optional<std::vector<Field>> DescribeTable(Connection& connection, const std::string& table);

}  // namespace weir::cli
