// UNDROP TABLE and PURGE TABLE, and the views `sys.dropped_tables` and `sys.watermarks`.
#pragma once

#include <memory>

#include "sql/extension.h"

namespace weir::queue {
class Queue;
}

namespace weir::sql {

std::unique_ptr<Extension> MakeLifeCycleExtension(queue::Queue& queue);

}  // namespace weir::sql
