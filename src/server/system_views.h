// The views in the schema `sys` that show parts which sql/ does not know.
#pragma once

#include <vector>

#include "queue/queue.h"
#include "sql/report.h"

namespace weir::server {

std::vector<sql::Report> SystemViews(queue::Queue& queue);

}  // namespace weir::server
