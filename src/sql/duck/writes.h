// The operators at the top of INSERT, CREATE TABLE AS and DELETE. They hand rows to the statement's
// transaction as they come, in order, and return how many.
#pragma once

#include "sql/duck/library.h"

namespace weir::sql::duck {

duckdb::PhysicalOperator& PlanInsert(duckdb::PhysicalPlanGenerator& planner,
                                     duckdb::LogicalInsert& insert, duckdb::PhysicalOperator& rows);

duckdb::PhysicalOperator& PlanCreateTableAs(duckdb::PhysicalPlanGenerator& planner,
                                            duckdb::LogicalCreateTable& create,
                                            duckdb::PhysicalOperator& rows);

duckdb::PhysicalOperator& PlanDelete(duckdb::PhysicalPlanGenerator& planner,
                                     duckdb::LogicalDelete& deletion,
                                     duckdb::PhysicalOperator& rows);

}  // namespace weir::sql::duck
