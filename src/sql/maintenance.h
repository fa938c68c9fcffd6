// ALTER TABLE ... FLUSH, OPTIMIZE and EXPIRE SNAPSHOTS. They act on all that is committed, are done
// when they return, and change no query's answer, but for the rows that are past their `retention`.
#pragma once

#include "sql/command.h"
#include "table/store.h"

namespace weir::sql {

class ExtensionHost;

void Maintain(table::Store& store, const table::TablePtr& table, const command::Maintain& command,
              ExtensionHost& session);

}  // namespace weir::sql
