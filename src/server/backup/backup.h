// Copies all that a store holds, at one version, while it runs.
//
// A backup is a server/still.h: the catalog as one file, the log's segments, and the warehouse. So
// it needs to know no kind of table or state, and a restore is a recovery.
#pragma once

#include "server/admin.h"
#include "server/storage.h"
#include "table/store.h"

namespace weir::server {

// Sends each file, and then the origin.
void SendBackup(Storage& storage, table::Store& store, const Emit& emit);

}  // namespace weir::server
