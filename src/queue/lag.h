// How far behind each consumer group is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "queue/queue.h"

namespace weir::queue {

struct ConsumerLag {
  std::string group;
  std::string state;  // As Kafka's tools show it: Stable, Empty, ...
  int64_t members = 0;
  std::string topic;
  PartitionId partition;
  Offset committed;
  Offset end;

  int64_t lag() const { return std::max<int64_t>(end - committed, 0); }
};

// One for each offset that a group has committed, in the order of the groups' names.
std::vector<ConsumerLag> ListLags(Queue& queue);

}  // namespace weir::queue
