// Reads the columns of a table that is not made by CREATE TABLE.
#pragma once

#include <string>
#include <vector>

#include "schema/schema.h"

namespace weir::sql::duck {

// Names and built-in types, as in `id BIGINT, "first name" VARCHAR`. Throws SqlError.
std::vector<Field> ParseColumnList(const std::string& text);

}  // namespace weir::sql::duck
