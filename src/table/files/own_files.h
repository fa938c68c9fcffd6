// Tells the files that Weir writes in a table's directories from those of other engines.
#pragma once

#include <string_view>

namespace weir::table {

bool IsOwnFileName(std::string_view name);

}  // namespace weir::table
