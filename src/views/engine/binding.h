// From the text of a query to a plan of DuckDB's that holds for any rows and at any time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/engine/dataflow.h"
#include "views/engine/library.h"
#include "views/engine/period.h"

namespace weir::views::engine {

using LogicalPlan = duckdb::unique_ptr<duckdb::LogicalOperator>;
using RowCounts = std::map<TableId, int64_t>;

// All here run within an InternalConnection::Statement.

// Parses it, and has the statement show tables with the columns that are frozen. Throws unless it
// is one query without parameters.
duckdb::unique_ptr<duckdb::SQLStatement> PrepareQuery(ClientContext& context,
                                                      const ViewQuery& query);

struct BoundQuery {
  duckdb::shared_ptr<duckdb::Binder> binder;
  LogicalPlan plan;

  // All but the key, the columns read, and any obstacle that only lowering finds.
  Outline outline;
  std::vector<Feed> feeds;
};

BoundQuery BindQuery(ClientContext& context, const ViewQuery& query);

// Runs those of DuckDB's passes that do not look at the data. Joins are ordered as if the tables
// had these sizes, so the same sizes give the same plan.
void Optimize(BoundQuery& query, const RowCounts& sizes);

// See Outline. There are fewer once it is optimized.
std::map<TableId, std::vector<Field>> ColumnsRead(const BoundQuery& query);

// Whether it calls now() or one of its kin.
bool UsesClock(const Expression& expression);

// Whether only the time decides its value. The optimizer has worked out all other constants.
bool IsOfClockAlone(const Expression& expression);

// Visits it and all expressions in it.
void VisitAll(const Expression& expression, const std::function<void(const Expression&)>& visit);

}  // namespace weir::views::engine
