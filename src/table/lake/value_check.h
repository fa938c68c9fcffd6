// What Iceberg's types allow and a table's columns may not: a null in a NOT NULL column, and a
// value that is outside a logical type, such as 300 for a TINYINT or a text that no ENUM has.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "schema/schema.h"

namespace weir::table {

// Says what is wrong with the first such value. `rows` has the Arrow form of `columns`.
std::optional<std::string> FindMisfitValue(const std::vector<Field>& columns,
                                           const arrow::RecordBatch& rows);

}  // namespace weir::table
