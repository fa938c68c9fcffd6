// A name in a query can come to mean something else: a table, view or macro that was created later,
// in an earlier schema of the query's search path.
#pragma once

#include "base/error.h"
#include "table/definitions.h"

namespace weir::views {

inline Error HidesInput(const TableName& name) {
  return Error(ErrorKind::kInvalid,
               "{} now hides what the query read under that name; drop it, or redefine the "
               "materialized table",
               name);
}

}  // namespace weir::views
