// A query as operators, with what is known of it before any row is read.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "views/engine/binding.h"
#include "views/engine/operator.h"

namespace weir::views::engine {

struct Plan {
  // Within an InternalConnection::Statement. See Optimize() for `sizes`.
  Plan(ClientContext& context, const ViewQuery& query, RowCounts sizes, bool fast_paths);

  // `largest_keys` is as in Workspace.
  Explanation Explain(const std::map<int, int64_t>& largest_keys) const;

  // Whether it, or any operator beneath it, has state.
  bool HasState(const Operator& rows) const { return with_state.contains(rows.id); }

  Outline outline;
  std::vector<Feed> feeds;
  RowCounts planned_sizes;

  // Null if there is an obstacle.
  OperatorPtr root;

  // Each after its inputs, and at the place that is its id.
  std::vector<const Operator*> operators;
  std::set<int> with_state;
  std::set<int> shared;

  // DuckDB's own executor gives the same bits as the operators.
  bool determined = true;

  // DuckDB's executor would hold values for each group in memory that it neither counts nor spills.
  bool hoards = false;

  // Plans that agree in this give the same rows and keep the same state.
  std::string fingerprint;
};

}  // namespace weir::views::engine
