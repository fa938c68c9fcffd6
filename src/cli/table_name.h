// A table's name as a command's argument.
#pragma once

#include <string>
#include <string_view>

namespace weir::cli {

// Quotes `name` or `namespace.name` for SQL. A part may come in double quotes, to hold a dot.
// Throws UsageError.
std::string QuoteTableName(std::string_view argument);

}  // namespace weir::cli
