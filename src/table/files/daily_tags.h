// Tags each day, such as "2026-12-24", on the snapshot with which the watermark leaves it.
//
// Days are UTC's. The tag is in the same commit as that snapshot, so a crash cannot lose it.
#pragma once

#include "base/clock.h"
#include "table/files/lake_side.h"

namespace weir::table {

void PlanDailyTags(LakeSide& lake, Timestamp watermark, Timestamp expires_at);

}  // namespace weir::table
