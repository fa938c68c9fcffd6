// The columns that a query's tables had when it was written, which are all that it ever sees.
//
// As text, it is "last-ids", and then each table's id with the last field id that it had. Format 2
// has no such word, and a count of columns in place of that id.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "table/definitions.h"

namespace weir::table {
class Transaction;
}

namespace weir::views {

std::string FreezeColumns(std::span<const table::TablePtr> tables);

bool Freezes(std::string_view frozen, TableId table);

// For each table, how many of its first columns a query that is bound in `reader` sees.
std::map<TableId, size_t> ColumnCountsIn(std::string_view frozen, const table::Transaction& reader);

}  // namespace weir::views
