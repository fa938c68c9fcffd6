// Decodes the records that a table holds again, under the columns and the format that it has now.
//
// It is one large write, so it takes little memory and happens whole or not at all. On a plain
// table only the records whose rows come out differently are written. Each keeps its offset and its
// bytes, and takes the commit's version, as if its row had been deleted and inserted.
//
// A keyed table keeps only the records in `t$errors`. Those that now fit are applied, unless that
// would undo a later change of their key.
#pragma once

#include <cstdint>
#include <functional>

#include "table/transaction.h"

namespace weir::table {

// In a plain table's decoder state: the last version at which records were decoded again.
inline constexpr const char* kReparsedAtNote = "table/reparsed-at";

struct ReparseCounts {
  int64_t changed = 0;     // Rows that have other values now.
  int64_t recovered = 0;   // Records that leave `t$errors`.
  int64_t refused = 0;     // Records that go there.
  int64_t superseded = 0;  // Of a keyed table: records that fit now, and stay there.
};

// `counts` outlives the commit, and is complete after it. `check` is called often, and may throw to
// stop the work.
void Reparse(Transaction& transaction, const TablePtr& table, ReparseCounts& counts,
             const std::function<void()>& check);

}  // namespace weir::table
