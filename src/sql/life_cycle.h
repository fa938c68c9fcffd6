// UNDROP TABLE and PURGE TABLE, and the views `sys.dropped_tables` and `sys.watermarks`.
#pragma once

#include <memory>

#include "sql/extension.h"

namespace weir::table {
class Store;
}

namespace weir::sql {

std::unique_ptr<Extension> MakeLifeCycleExtension(table::Store& store);

}  // namespace weir::sql
