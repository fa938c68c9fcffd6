// The inferred fields of a table that must not widen, because other tables are computed from them.
//
// They are part of the table's definition, so recovery decodes each record as it was first decoded.
#pragma once

#include <set>

#include "base/ids.h"
#include "table/definitions.h"

namespace weir::table {

// Replaces the fields that `reader` has pinned. With none, it leaves no trace.
void PinFields(TableDefinition& table, TableId reader, const std::set<FieldId>& fields);

// Those of one reader, and those of all.
std::set<FieldId> PinnedFields(const TableDefinition& table, TableId reader);
std::set<FieldId> PinnedFields(const TableDefinition& table);

}  // namespace weir::table
