#include "views/engine/lowering.h"

#include <duckdb/planner/operator/list.hpp>

#include "base/text.h"
#include "sql/duck/scan.h"
#include "views/engine/binding.h"
#include "views/engine/linear.h"

namespace weir::views::engine {
namespace {

using duckdb::LogicalGet;
using StepKind = duckdb::LogicalOperatorType;

// `rows` has exactly the columns of `step`.
Relation Bind(OperatorPtr rows, duckdb::LogicalOperator& step) {
  return {std::move(rows), step.GetColumnBindings()};
}

OperatorPtr NoRows(const Types& types) {
  Columns columns;
  for (const LogicalType& type : types) columns.push_back({"value", type});
  return MakeUnion(std::move(columns), {});
}

OperatorPtr RowOf(const duckdb::vector<Value>& values) {
  Expressions list;
  for (const Value& value : values) list.push_back(Constant(value));
  return MakeProjection(MakeOneRow({}), std::move(list));
}

Expressions SplitBetweens(Expressions conditions) {
  Expressions split;
  for (ExpressionPtr& condition : conditions) {
    if (condition->GetExpressionClass() != ExpressionClass::BOUND_BETWEEN) {
      split.push_back(std::move(condition));
      continue;
    }
    auto& range = condition->Cast<duckdb::BoundBetweenExpression>();
    split.push_back(Compare(range.LowerComparisonType(), range.input->Copy(), range.lower->Copy()));
    split.push_back(Compare(range.UpperComparisonType(), range.input->Copy(), range.upper->Copy()));
  }
  return split;
}

std::vector<ExpressionPtr*> ExpressionsOf(duckdb::LogicalOperator& step) {
  std::vector<ExpressionPtr*> expressions;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      step, [&](ExpressionPtr* expression) { expressions.push_back(expression); });
  return expressions;
}

}  // namespace

OperatorPtr Lowering::LowerWhole(Logical& step) {
  const std::vector<ColumnBinding> bindings = step.GetColumnBindings();
  Needs all;
  for (const ColumnBinding& binding : bindings) all.Add(binding);
  Relation relation = Lower(step, all);
  relation.order.clear();
  Places places;
  for (const ColumnBinding& binding : bindings) places.push_back(relation.Find(binding));
  return relation.Select(places).rows;
}

Relation Lowering::Lower(Logical& step, const Needs& needs) {
  switch (step.type) {
    case StepKind::LOGICAL_GET:
      return sql::duck::OriginOf(step.Cast<LogicalGet>()) != nullptr ? LowerScan(step, needs)
                                                                     : LowerTableFunction(step);
    case StepKind::LOGICAL_DUMMY_SCAN:
      return Bind(RowOf({Value::INTEGER(0)}), step);
    case StepKind::LOGICAL_EMPTY_RESULT:
      return Bind(NoRows(step.types), step);
    case StepKind::LOGICAL_EXPRESSION_GET:
      return LowerValues(step);
    case StepKind::LOGICAL_PROJECTION:
      return LowerProjection(step, needs);
    case StepKind::LOGICAL_FILTER:
      return LowerFilter(step, needs);
    case StepKind::LOGICAL_UNNEST:
      return LowerUnnest(step, needs);
    case StepKind::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return LowerAggregate(step);
    case StepKind::LOGICAL_DISTINCT:
      return LowerDistinct(step, needs);
    case StepKind::LOGICAL_WINDOW:
      return LowerWindow(step, needs, {});
    case StepKind::LOGICAL_LIMIT:
      return LowerLimit(step, needs);
    case StepKind::LOGICAL_ORDER_BY: {
      if (!needs.order) return Lower(*step.children[0], needs);
      Relation input = LowerInput(step, needs, false);
      input.order = input.Compute(step.Cast<duckdb::LogicalOrder>().orders);
      return input;
    }
    case StepKind::LOGICAL_UNION:
    case StepKind::LOGICAL_EXCEPT:
    case StepKind::LOGICAL_INTERSECT:
      return LowerSetOperation(step);
    case StepKind::LOGICAL_CROSS_PRODUCT:
    case StepKind::LOGICAL_COMPARISON_JOIN:
    case StepKind::LOGICAL_ANY_JOIN:
    case StepKind::LOGICAL_ASOF_JOIN:
    case StepKind::LOGICAL_DELIM_JOIN:
      return LowerJoin(step, needs);
    case StepKind::LOGICAL_DELIM_GET:
      return Bind(delimiters_.at(delimiters_.size() - 1), step);
    case StepKind::LOGICAL_MATERIALIZED_CTE:
      ctes_[step.Cast<duckdb::LogicalMaterializedCTE>().table_index] =
          LowerWhole(*step.children[0]);
      return Lower(*step.children[1], needs);
    case StepKind::LOGICAL_CTE_REF:
      return Bind(ctes_.at(step.Cast<duckdb::LogicalCTERef>().cte_index), step);
    case StepKind::LOGICAL_RECURSIVE_CTE:
      throw Obstacle("it is recursive");
    case StepKind::LOGICAL_SAMPLE:
      throw Obstacle("it samples rows");
    default:
      throw Obstacle(fmt::format("its plan has a step of the kind {}", FoldCase(step.GetName())));
  }
}

Relation Lowering::LowerInput(Logical& step, const Needs& needs, bool needs_order) {
  Needs below = needs.With(step);
  below.order = needs_order;
  Relation input = Lower(*step.children[0], below);
  if (!needs_order) input.order.clear();
  JoinClock(input, ExpressionsOf(step));
  return input;
}

Relation Lowering::LowerScan(Logical& step, const Needs& needs) {
  auto& get = step.Cast<LogicalGet>();
  const sql::duck::Origin& origin = *sql::duck::OriginOf(get);
  const std::vector<Field>& fields = sql::duck::ScanOf(get)->layout.schema->fields();
  Relation scan;
  std::vector<ScanColumn> columns;
  std::vector<ColumnBinding> placeholders;
  for (idx_t i = 0; i < get.GetColumnIds().size(); ++i) {
    const duckdb::ColumnIndex& id = get.GetColumnIds()[i];
    const ColumnBinding binding(get.table_index, i);
    if (id.IsRowIdColumn()) throw Obstacle("it reads rowid");
    const std::optional<int> field = sql::duck::FieldOf(get, id.GetPrimaryIndex());
    if (!field) {
      if (needs.Has(binding)) placeholders.push_back(binding);
      continue;
    }
    scan.bindings.push_back(binding);
    columns.push_back({fields.at(*field), id});
    const auto filter = get.table_filters.filters.find(id.GetPrimaryIndex());
    if (filter != get.table_filters.filters.end()) columns.back().filter = filter->second->Copy();
  }
  scan.rows = MakeScan({origin.table, origin.side == table::Side::kChanges}, std::move(columns));
  for (const ColumnBinding& binding : placeholders) {
    scan.Append(binding, Constant(Value::BOOLEAN(true)));
  }
  return scan;
}

Relation Lowering::LowerTableFunction(Logical& step) {
  static const std::set<std::string> kPure = {"generate_series", "json_each", "json_tree", "range",
                                              "unnest"};
  auto& get = step.Cast<LogicalGet>();
  if (!kPure.contains(get.function.name) || get.function.in_out_function == nullptr) {
    const auto entry = get.GetTable();
    throw Obstacle(fmt::format("it reads {}, which has no record of its changes",
                               entry ? entry->name : get.function.name + "()"));
  }
  Relation input = get.children.empty()
                       ? Relation{RowOf(get.parameters), {get.parameters.size(), ColumnBinding()}}
                       : Bind(LowerWhole(*get.children[0]), *get.children[0]);
  const size_t argument_count = input.bindings.size() - get.projected_input.size();
  Expressions list;
  for (idx_t i = 0; i < input.bindings.size(); ++i) {
    list.push_back(Reference(*input.rows, i));
    if (get.children.empty() || i >= get.input_table_types.size()) continue;
    const LogicalType& wanted = get.input_table_types[i];
    if (wanted.id() == LogicalTypeId::ANY) continue;
    list[i] = duckdb::BoundCastExpression::AddCastToType(context_, std::move(list[i]), wanted);
  }
  input.rows = MakeTableFunction(MakeProjection(input.rows, std::move(list)), argument_count, get);
  for (idx_t i = 0; i < get.GetColumnIds().size(); ++i) {
    input.bindings.emplace_back(get.table_index, i);
  }
  return input;
}

Relation Lowering::LowerProjection(Logical& step, const Needs& needs) {
  Relation result;
  Expressions wanted;
  const std::vector<ColumnBinding> bindings = step.GetColumnBindings();
  for (size_t i = 0; i < bindings.size(); ++i) {
    if (!needs.Has(bindings[i])) continue;
    result.bindings.push_back(bindings[i]);
    wanted.push_back(std::move(step.expressions[i]));
  }
  step.expressions = std::move(wanted);

  const Relation input = LowerInput(step, {}, needs.order);
  Expressions list;
  for (const ExpressionPtr& expression : step.expressions)
    list.push_back(input.Resolve(*expression));
  for (const auto& [column, modifiers] : input.order) {
    ExpressionPtr value = Reference(*input.rows, column);
    const auto same =
        std::ranges::find_if(list, [&](auto& other) { return other->Equals(*value); });
    result.order.push_back({static_cast<idx_t>(same - list.begin()), modifiers});
    if (same == list.end()) list.push_back(std::move(value));
  }
  result.bindings.resize(list.size());
  result.rows = MakeProjection(input.rows, std::move(list));
  return result;
}

Relation Lowering::LowerValues(Logical& step) {
  const Relation input = LowerInput(step, {}, false);
  auto& values = step.Cast<duckdb::LogicalExpressionGet>();
  std::vector<Expressions> lists;
  for (const Expressions& row : values.expressions) {
    Expressions& list = lists.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      list.push_back(duckdb::BoundCastExpression::AddCastToType(context_, input.Resolve(*row[i]),
                                                                values.expr_types[i]));
    }
  }
  return Bind(MakeProjection(input.rows, std::move(lists)), step);
}

Relation Lowering::LowerFilter(Logical& step, const Needs& needs) {
  const Needs below = needs.With(step);
  Expressions conditions = SplitBetweens(std::move(step.expressions));
  Logical& child = *step.children[0];
  Relation input = child.type == StepKind::LOGICAL_WINDOW ? LowerWindow(child, below, conditions)
                                                          : Lower(child, below);
  const auto apply = [&](Expressions& some) {
    ExpressionPtr all;
    for (const ExpressionPtr& condition : some) {
      all = Conjoin(ExpressionType::CONJUNCTION_AND, std::move(all), input.Resolve(*condition));
    }
    if (all) input.rows = MakeFilter(input.rows, std::move(all));
  };

  // The conditions on the time come last, since the rows that reach them are stored.
  Expressions timeless;
  Expressions timed;
  for (ExpressionPtr& condition : conditions) {
    (UsesClock(*condition) ? timed : timeless).push_back(std::move(condition));
  }
  apply(timeless);
  std::erase_if(timed, [&](const auto& condition) { return FilterByClock(input, *condition); });
  for (ExpressionPtr& condition : timed) JoinClock(input, {&condition});
  apply(timed);
  return input;
}

Relation Lowering::LowerUnnest(Logical& step, const Needs& needs) {
  Relation input = LowerInput(step, needs, needs.order);
  Expressions lists;
  for (const ExpressionPtr& list : step.expressions) lists.push_back(input.Resolve(*list));
  for (idx_t i = 0; i < lists.size(); ++i) {
    input.bindings.emplace_back(step.Cast<duckdb::LogicalUnnest>().unnest_index, i);
  }
  input.rows = MakeUnnest(input.rows, std::move(lists));
  return input;
}

}  // namespace weir::views::engine
