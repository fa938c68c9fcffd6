// Runs the statements of sql/alter_statements.h. No DuckDB type crosses this header.
#pragma once

#include <memory>

#include "sql/engine.h"
#include "sql/extension.h"

namespace weir::sql::duck {

// It must see a statement before TableExtension() does. Both arguments outlive it.
std::unique_ptr<Extension> MakeAlterExtension(Engine& engine, table::Store& store);

}  // namespace weir::sql::duck
