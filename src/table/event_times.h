// Reads the event times of rows, for a table's watermark.
#pragma once

#include <span>

#include "schema/schema.h"
#include "table/watermark.h"

namespace weir::table {

struct Write;

bool HoldsEventTimes(const Type& type);

// `rows` have all the fields of `schema`, and came of `writes`. Without the rule's column they have
// no event times.
void ObserveEventTimes(const Schema& schema, const arrow::RecordBatch& rows,
                       std::span<const Write* const> writes, Watermark& watermark);

}  // namespace weir::table
