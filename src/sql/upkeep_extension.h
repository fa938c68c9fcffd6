// ALTER TABLE ... SET PARTITIONED BY, CREATE TAG and DROP TAG, and the view `sys.optimizations`.
#pragma once

#include <memory>

#include "sql/extension.h"

namespace weir::table {
class Store;
}

namespace weir::sql {

std::unique_ptr<Extension> MakeUpkeepExtension(table::Store& store);

}  // namespace weir::sql
