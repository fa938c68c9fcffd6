// Where each partition starts for consumers. The queue moves it, and never reads a row before it
// again, so such a row needs neither its residual nor its place in the order of offsets.
#pragma once

#include <string_view>

#include "base/ids.h"

namespace weir::table {

class Store;

// Followed by "table/partition". The value is the offset in decimal.
inline constexpr std::string_view kTopicStartKeys = "queue/start/";

Offset TopicStart(const Store& store, TableId table, PartitionId partition);

}  // namespace weir::table
