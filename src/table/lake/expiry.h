// Expires a lake table's snapshots and refs by the retention rules of Iceberg's specification, as
// the table's properties and refs set them.
#pragma once

#include <optional>

#include "table/store.h"

namespace weir::table {

// `through` replaces the table's own greatest age of a snapshot. What a pin or a hold needs stays,
// and so does all of a table whose `gc.enabled` is false. Returns how many snapshots went. Their
// files are left to RemoveOrphans().
size_t ExpireLakeSnapshots(Store& store, Table& table, std::optional<Timestamp> through);

}  // namespace weir::table
