// Gives a table the rows that it once had, by an ordinary write that views and consumers see.
//
// A keyed table's keys get their rows back. A plain table loses the records that have come since,
// and those that it has lost are appended again, to their partitions and with their bytes. Its
// columns and options stay as they are.
#pragma once

#include <functional>

#include "table/transaction.h"

namespace weir::table {

// `check` is called often, and may throw to stop the work.

// The version is within the table's history. Takes time in proportion to the changes since.
void RollBack(Transaction& transaction, const TablePtr& table, Version version,
              const std::function<void()>& check);

// To `rows`, which it had at `version`, however long ago. Reads all of them, and all that it has.
void RollBack(Transaction& transaction, const TablePtr& table, Version version, const Scan& rows,
              const std::function<void()>& check);

}  // namespace weir::table
