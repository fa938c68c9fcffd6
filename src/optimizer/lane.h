// Rewrites files in the background, a little at a time, so that each table gets its turn.
#pragma once

#include <stop_token>

#include "optimizer/jobs.h"

namespace weir::optimizer {

// Not thread-safe.
class Lane {
 public:
  // By the size of the jobs that it takes. The quick one has first call on the budget.
  enum class Kind { kQuick, kSlow };

  // `budget` may be null.
  Lane(table::Store& store, Kind kind, Budget* budget, std::stop_token stop)
      : store_(store), kind_(kind), budget_(budget), stop_(std::move(stop)), surveyor_(store) {}

  // Returns whether it has put off work, to come back to even if the table does not change.
  bool Work(table::Table& table);

 private:
  std::vector<Job> PlanChanges(table::Table& table);
  void RunSome(table::Table& table, table::Side side, const std::vector<Job>& jobs, Meter& meter);

  table::Store& store_;
  const Kind kind_;
  Budget* const budget_;
  const std::stop_token stop_;
  Surveyor surveyor_;
};

}  // namespace weir::optimizer
