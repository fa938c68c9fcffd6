// Whether a table's columns can be known without decoding its records.
#pragma once

#include "table/definitions.h"

namespace weir::table {

// The declared columns, or null if records may have added to them. A table keeps what
// `schema_evolution` added once that is turned off, so the option counts whatever its value.
inline SchemaPtr FixedColumns(const TableDefinition& definition) {
  return definition.format_options.contains("schema_evolution") ? nullptr : definition.declared;
}

}  // namespace weir::table
