// The server's ways to share out partitions among the members of a consumer group.
//
// Each partition of a subscribed topic goes to exactly one of its subscribers.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/ids.h"
#include "base/uuid.h"

namespace weir::queue {

// This protocol names topics by their ids.
using Assignment = std::set<std::pair<Uuid, PartitionId>>;

struct Share {
  std::map<Uuid, int32_t> topics;  // Those subscribed to, with their numbers of partitions.
  Assignment target;
};

// As even as the subscriptions allow, moving only the partitions that it takes to make it so.
void AssignUniformly(std::span<Share* const> shares);

// Each topic in runs, in the order of `shares`, so that partitions of one number stay together.
void AssignRanges(std::span<Share* const> shares);

}  // namespace weir::queue
