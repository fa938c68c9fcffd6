// What a scan can tell of a source, or of a filter, without reading rows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sql/duck/piece.h"

namespace weir::sql::duck {

// False only if its partition or its statistics show that no row passes the slots' filters.
bool MayMatch(const table::Source& source, std::span<const Slot> slots);

// Every value that passes `filter` is one of these. Nothing if there are more than `limit`.
std::optional<std::vector<Value>> SoughtValues(const duckdb::TableFilter& filter, size_t limit);

// Whether rows in the order of its column would let `filter` skip most of them.
bool SeeksRange(const duckdb::TableFilter& filter);

}  // namespace weir::sql::duck
