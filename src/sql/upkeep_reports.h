// Reports on how tables lie in the lake.
#pragma once

#include "sql/report.h"

namespace weir::sql {

// `sys.optimizations`.
Report OptimizationsReport();

// `t$partitions` and `t$tags`, under that `name`.
Report PartitionsReport(const table::TablePtr& table, std::string name);
Report TagsReport(const table::TablePtr& table, std::string name);

}  // namespace weir::sql
