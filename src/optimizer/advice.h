// Suggests a sort order from the filters that a table's scans have had.
#pragma once

#include <set>
#include <string>

#include "table/activity.h"
#include "table/files/arrangement.h"

namespace weir::optimizer {

// Of the `candidates` alone. One column that nearly all filters use leads a plain order. Columns
// that are each used without the others make a Z-order. No columns while there are few scans.
table::SortOrder SuggestSortOrder(const table::Activity::Filters& filters,
                                  const std::set<std::string>& candidates);

// Among the table's columns that its partitions do not already tell apart.
table::SortOrder SuggestSortOrder(const table::Activity::Filters& filters, table::Table& table);

}  // namespace weir::optimizer
