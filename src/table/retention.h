// Deletes the rows that are older than their table's `retention`, by `__timestamp`.
//
// It is a delete like any other: views see it, and history keeps the rows for its own time.
#pragma once

#include <functional>

#include "table/definitions.h"

namespace weir::table {

class Store;

// In commits of bounded size, between which it stops if `go_on` says so. Returns how many rows it
// deleted. A row that is replaced meanwhile stays.
int64_t DeleteExpiredRows(Store& store, const TablePtr& table,
                          const std::function<bool()>& go_on = nullptr);

}  // namespace weir::table
