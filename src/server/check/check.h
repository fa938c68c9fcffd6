// Looks for damage in all that a data directory stores, and repairs none.
//
// The catalog, the log and the files are read as they lie. Only if they are sound are the tables
// read as SQL would, since that would report the same damage again, or rebuild a damaged index.
#pragma once

#include "server/admin.h"
#include "server/memory_plan.h"
#include "server/storage.h"
#include "table/store.h"

namespace weir::server {

// These send findings and then a summary. They throw only if the check cannot go on.
void CheckRunning(Storage& storage, table::Store& store, const Emit& emit);
void CheckStopped(const DataDirectory& directory, const StorageOptions& options,
                  const MemoryPlan& plan, const Emit& emit);

}  // namespace weir::server
