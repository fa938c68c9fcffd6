#include "views/plan_shape.h"

#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_order.hpp>

#include <map>

#include "sql/duck/scan.h"
#include "table/table.h"

namespace weir::views {
namespace {

using duckdb::idx_t;
using duckdb::LogicalOperator;

class ShapeMaker {
 public:
  bool Add(LogicalOperator& op) {
    for (const auto& child : op.children) {
      if (!Add(*child)) return false;
    }
    Note(op.type);
    if (!AddFacts(op)) return false;
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(op, [&](auto* expression) {
      shape_.expressions.push_back((*expression)->Copy());
      Renumber(*shape_.expressions.back());
    });
    Note(shape_.expressions.size());
    NumberColumns(op);
    return is_closed_;
  }

  PlanShape Take() { return std::move(shape_); }

 private:
  void Note(auto fact) { shape_.facts.push_back(static_cast<int64_t>(fact)); }

  void NoteLists(const auto& lists) {
    Note(lists.size());
    for (const auto& list : lists) {
      Note(list.size());
      for (const idx_t member : list) Note(member);
    }
  }

  // All that decides an operator's rows, beside its expressions.
  bool AddFacts(LogicalOperator& op) {
    using enum duckdb::LogicalOperatorType;
    switch (op.type) {
      case LOGICAL_PROJECTION:
      case LOGICAL_FILTER:
      case LOGICAL_CROSS_PRODUCT:
      case LOGICAL_WINDOW:
        return true;
      case LOGICAL_GET: {
        const sql::duck::Origin* origin = sql::duck::OriginOf(op.Cast<duckdb::LogicalGet>());
        if (origin == nullptr || origin->side != table::Side::kRows || origin->at) return false;
        Note(origin->table->id().value());
        return true;
      }
      case LOGICAL_AGGREGATE_AND_GROUP_BY:
        Note(op.expressions.size());
        NoteLists(op.Cast<duckdb::LogicalAggregate>().grouping_sets);
        NoteLists(op.Cast<duckdb::LogicalAggregate>().grouping_functions);
        return true;
      case LOGICAL_COMPARISON_JOIN: {
        const auto& join = op.Cast<duckdb::LogicalComparisonJoin>();
        Note(join.join_type);
        Note(join.conditions.size());
        for (const duckdb::JoinCondition& condition : join.conditions) Note(condition.comparison);
        return join.predicate == nullptr;
      }
      case LOGICAL_ANY_JOIN:
        Note(op.Cast<duckdb::LogicalJoin>().join_type);
        return true;
      case LOGICAL_DISTINCT:
        return op.Cast<duckdb::LogicalDistinct>().distinct_type == duckdb::DistinctType::DISTINCT;
      case LOGICAL_ORDER_BY:
        for (const duckdb::BoundOrderByNode& order : op.Cast<duckdb::LogicalOrder>().orders) {
          Note(order.type);
          Note(order.null_order);
        }
        return true;
      case LOGICAL_LIMIT: {
        const auto& limit = op.Cast<duckdb::LogicalLimit>();
        if (limit.limit_val.Type() != duckdb::LimitNodeType::CONSTANT_VALUE) return false;
        Note(limit.limit_val.GetConstantValue());
        return limit.offset_val.Type() == duckdb::LimitNodeType::UNSET;
      }
      default:
        return false;
    }
  }

  // A scan's columns are bound in the order in which the query names them, so they go by their ids.
  void NumberColumns(LogicalOperator& op) {
    const idx_t place = shape_.facts.size();
    const duckdb::vector<duckdb::ColumnBinding> columns = op.GetColumnBindings();
    for (idx_t i = 0; i < columns.size(); ++i) {
      idx_t number = i;
      if (op.type == duckdb::LogicalOperatorType::LOGICAL_GET) {
        const auto& get = op.Cast<duckdb::LogicalGet>();
        if (get.GetColumnIds().empty()) return;
        number = get.GetColumnIds()[i].GetPrimaryIndex();

        // A column's place changes when one before it is dropped.
        if (const std::optional<int> field = sql::duck::FieldOf(get, number)) {
          number = sql::duck::ScanOf(get)->layout.schema->fields()[*field].id.value();
        }
      }
      numbers_.try_emplace({columns[i].table_index, columns[i].column_index}, place, number);
    }
  }

  void Renumber(duckdb::Expression& expression) {
    if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) {
      duckdb::ExpressionIterator::EnumerateChildren(
          expression, [&](duckdb::Expression& child) { Renumber(child); });
      return;
    }
    duckdb::ColumnBinding& binding = expression.Cast<duckdb::BoundColumnRefExpression>().binding;
    const auto found = numbers_.find({binding.table_index, binding.column_index});
    is_closed_ &= found != numbers_.end();
    if (is_closed_) binding = found->second;
  }

  PlanShape shape_;
  std::map<std::pair<idx_t, idx_t>, duckdb::ColumnBinding> numbers_;
  bool is_closed_ = true;  // No column comes from outside the plan.
};

}  // namespace

std::optional<PlanShape> PlanShape::Of(LogicalOperator& plan) {
  ShapeMaker maker;
  if (!maker.Add(plan)) return std::nullopt;
  return maker.Take();
}

bool PlanShape::operator==(const PlanShape& other) const {
  return facts == other.facts && duckdb::Expression::ListEquals(expressions, other.expressions);
}

}  // namespace weir::views
