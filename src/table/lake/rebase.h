// Keeps the optimizer's merges from failing an engine's append.
//
// An append is stale if anything was committed after the engine loaded the table, and not every
// engine tries again. If all that came between were Weir's own merges, which change no row, the
// append is moved on top of them.
#pragma once

#include <optional>

#include "iceberg/table_change.h"
#include "table/lake/lake_state.h"
#include "table/lake/locations.h"

namespace weir::table {

// Nothing if the change is not such an append. Writes a manifest list.
std::optional<iceberg::TableChange> RebaseOverMerges(Store& store, const Locations& locations,
                                                     const LakeState& base,
                                                     iceberg::TableChange change);

// Whether a requirement is about where the main branch is.
bool RequiresMain(const nlohmann::json& requirement);

}  // namespace weir::table
