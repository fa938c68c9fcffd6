// Turns a plan of DuckDB's into operators of our own, and uses it up.
#pragma once

#include <duckdb/planner/joinside.hpp>

#include <map>
#include <stdexcept>
#include <vector>

#include "views/engine/aggregate.h"
#include "views/engine/join.h"
#include "views/engine/relation.h"

namespace weir::views::engine {

// The plan cannot be kept up to date piece by piece. The text is for Outline::obstacle.
class Obstacle : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Lowering {
 public:
  using Logical = duckdb::LogicalOperator;

  Lowering(ClientContext& context, bool fast_paths) : context_(context), fast_paths_(fast_paths) {}

  // With exactly the columns of `step`, in their order. Throws Obstacle.
  OperatorPtr LowerWhole(Logical& step);

 private:
  using Conditions = duckdb::vector<duckdb::JoinCondition>;

  // lowering.cc

  // The result has at least those columns of `step` that are needed.
  Relation Lower(Logical& step, const Needs& needs);

  // The first child, with what the expressions of `step` need.
  Relation LowerInput(Logical& step, const Needs& needs, bool needs_order);

  Relation LowerScan(Logical& step, const Needs& needs);
  Relation LowerTableFunction(Logical& step);
  Relation LowerProjection(Logical& step, const Needs& needs);
  Relation LowerValues(Logical& step);
  Relation LowerFilter(Logical& step, const Needs& needs);
  Relation LowerUnnest(Logical& step, const Needs& needs);

  // A column that only we name.
  ColumnBinding NewBinding() { return {duckdb::DConstants::INVALID_INDEX - 1, next_binding_++}; }

  // lower_join.cc

  Relation LowerJoin(Logical& step, const Needs& needs);

  // `extra` is one more condition, or null.
  Relation Join(JoinKind kind, Relation left, Relation right, const Conditions& conditions,
                const Expression* extra, const Needs& needs);
  Relation FullJoin(const Relation& left, const Relation& right, const Conditions& conditions,
                    const Expression* extra, const Needs& needs);
  Relation AnyAsOfJoin(duckdb::JoinType type, const Relation& left, const Relation& right,
                       const Conditions& conditions, const Needs& needs);

  // `kind` is kInner for a RIGHT join, and kLeft for a FULL one.
  Relation OuterAsOfJoin(JoinKind kind, const Relation& left, const Relation& right,
                         const Conditions& conditions, const Needs& needs) const;

  Relation MarkJoin(Relation left, const Relation& right, const Conditions& conditions,
                    const ColumnBinding& mark, Needs needs);

  // The time is one more table, of one row. This joins `input` to it if the expressions use now(),
  // and has them read its columns instead.
  void JoinClock(Relation& input, const std::vector<ExpressionPtr*>& expressions);

  // Applies a comparison of columns with the time, if the condition is one.
  bool FilterByClock(Relation& input, const Expression& condition);

  // lower_groups.cc

  Relation LowerAggregate(Logical& step);
  Relation LowerDistinct(Logical& step, const Needs& needs);
  Relation LowerSetOperation(Logical& step);
  OperatorPtr SetOperation(duckdb::LogicalOperatorType kind, bool all,
                           std::vector<OperatorPtr> sides) const;
  Relation LowerLimit(Logical& step, const Needs& needs);

  // `conditions` are those of a filter just above.
  Relation LowerWindow(Logical& step, const Needs& needs, const Expressions& conditions);

  OperatorPtr Aggregate(const OperatorPtr& input, const Places& keys,
                        std::vector<AggregateCall> calls) const;

  ClientContext& context_;
  const bool fast_paths_;
  idx_t next_binding_ = 0;

  std::map<idx_t, OperatorPtr> ctes_;

  // For each delim join whose right side is being lowered, the distinct values of its left.
  std::vector<OperatorPtr> delimiters_;
};

}  // namespace weir::views::engine
