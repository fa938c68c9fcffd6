// The Connection that an embedded DuckDB gives.
#pragma once

#include <memory>

#include "sql/duck/connection.h"
#include "sql/duck/scope.h"

namespace weir::sql::duck {

std::unique_ptr<Connection> ConnectClient(duckdb::DatabaseInstance& database,
                                          const Services& services);

}  // namespace weir::sql::duck
