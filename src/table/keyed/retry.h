// REPARSE of a keyed table: applies the records of `t$errors` that now fit, in the order they came.
#pragma once

#include "table/reparse.h"

namespace weir::table {

// As Reparse(). The work is done in the commit, while the table's producers wait.
void RetryErrors(Transaction& transaction, const TablePtr& table, ReparseCounts& counts,
                 const std::function<void()>& check);

}  // namespace weir::table
