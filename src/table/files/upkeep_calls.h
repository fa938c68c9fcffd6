// What a node that removes files asks of the others. On a server of its own these do nothing.
#pragma once

#include <memory>
#include <string>

#include "base/ids.h"
#include "cluster/cluster.h"

namespace weir::table {

struct Context;
class DroppedTables;

// Answers the calls below for as long as the result lives.
[[nodiscard]] std::shared_ptr<void> ServeUpkeep(Context& context, DroppedTables& dropped_tables);

// Has the others do DroppedTables::LetGo(), and returns whether all could.
bool OthersLetGo(cluster::Cluster& cluster, TableId table);

// Has them drop their cached copies of the files that are gone from below `directory`.
void ForgetRemovedElsewhere(cluster::Cluster& cluster, const std::string& directory);

}  // namespace weir::table
