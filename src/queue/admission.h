// What a producer's batch must be for its topic to take it.
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "codec/record_batch.h"
#include "table/definitions.h"

namespace weir::queue {

// The batch to append: `wire`, or a copy with the broker's time if the topic asks for that. Throws
// a Refusal.
codec::RecordBatch AdmitBatch(Buffer wire, const table::TableDefinition& topic, const Clock& clock);

}  // namespace weir::queue
