// The few things that the queue does to a record batch's header, without reading its records.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "queue/types.h"

namespace weir::queue {

// There is one broker, so the leader never changes.
inline constexpr int32_t kLeaderEpoch = 0;

bool IsTransactional(std::string_view wire);

// The batch as one whose records all have the broker's time. `wire` has been checked.
std::string WithAppendTime(std::string_view wire, int64_t timestamp_ms);

// Carries a consumer's position on to `end`. It is a commit marker of no producer's rather than an
// empty batch, which librdkafka takes for a record too large to fetch.
ServedBatch GapMarker(Offset end);

}  // namespace weir::queue
