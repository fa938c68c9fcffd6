// The functions that a query calls whose values belong to a session. Binding folds some of them
// into constants, so a plan does not show them.
#pragma once

#include "views/view.h"

namespace weir::views {

// Both look through views and macros, and throw as a SELECT would.
bool ReadsVariable(Context& context, const ViewQuery& query);
bool DependsOnSession(Context& context, const ViewQuery& query);

}  // namespace weir::views
