// The steps of DuckDB's plans that work on groups of rows.
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "views/engine/general_rule.h"
#include "views/engine/linear.h"
#include "views/engine/lowering.h"

namespace weir::views::engine {
namespace {

using duckdb::BoundAggregateExpression;
using duckdb::BoundWindowExpression;
using StepKind = duckdb::LogicalOperatorType;

std::vector<const Expression*> Pointers(const Expressions& expressions) {
  std::vector<const Expression*> pointers;
  for (const ExpressionPtr& expression : expressions) pointers.push_back(expression.get());
  return pointers;
}

OperatorPtr Select(const OperatorPtr& input, const Places& places) {
  return Relation{input, {input->columns.size(), ColumnBinding()}}.Select(places).rows;
}

// An accumulator's key is normalized, and may differ from that of any row: 0.0 for -0.0. So a key
// of such a type is taken from the first row, like an aggregate.
OperatorPtr Accumulate(const OperatorPtr& input, const Places& keys,
                       std::vector<Measure> measures) {
  Places result = FirstPlaces(keys.size() + measures.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const Column& key = input->columns[keys[i]];
    if (!IsLoose(key.type)) continue;
    result[i] = keys.size() + measures.size();
    measures.push_back(
        {.kind = Measure::Kind::kFirst, .result = key, .argument = keys[i], .determined = false});
  }
  OperatorPtr groups = Select(MakeAccumulation(input, keys, std::move(measures)), result);
  const Places key = FirstPlaces(keys.size());
  groups->unique_keys = {{key.begin(), key.end()}};
  return groups;
}

bool TakesOrder(const ExpressionPtr& expression) {
  static const std::set<std::string> kNames = {"any_value", "arbitrary",  "array_agg",
                                               "first",     "last",       "list",
                                               "listagg",   "string_agg", "group_concat"};
  const auto& call = expression->Cast<BoundAggregateExpression>();
  return !call.order_bys && kNames.contains(call.function.name);
}

// Adds to `input` the columns that the calls need, and returns where the groups are.
Places ComputeCalls(Relation& input, duckdb::LogicalAggregate& step,
                    std::vector<AggregateCall>& calls) {
  std::vector<const Expression*> values = Pointers(step.groups);
  for (const ExpressionPtr& expression : step.expressions) {
    const auto& bound = expression->Cast<BoundAggregateExpression>();
    std::ranges::copy(Pointers(bound.children), std::back_inserter(values));
    if (bound.filter) values.push_back(bound.filter.get());
  }
  const Places places = input.Compute(values);
  auto next = places.begin() + std::ssize(step.groups);
  for (const ExpressionPtr& expression : step.expressions) {
    const auto& bound = expression->Cast<BoundAggregateExpression>();
    AggregateCall& call = calls.emplace_back();
    call.bound.reset(&bound.Copy().release()->Cast<BoundAggregateExpression>());
    call.arguments.assign(next, next + std::ssize(bound.children));
    next += std::ssize(bound.children);
    if (bound.filter) call.filter = *next++;
    if (bound.order_bys) call.order = input.Compute(bound.order_bys->orders);
    if (TakesOrder(expression)) call.order = input.order;
  }
  return {places.begin(), places.begin() + std::ssize(step.groups)};
}

// The columns of `step` from those of one of its grouping sets.
OperatorPtr PadGroupingSet(const OperatorPtr& groups, const duckdb::LogicalAggregate& step,
                           const duckdb::GroupingSet& set) {
  Expressions list;
  idx_t next = 0;
  for (idx_t i = 0; i < step.groups.size(); ++i) {
    list.push_back(set.contains(i) ? Reference(*groups, next++)
                                   : Constant(Value(step.groups[i]->return_type)));
  }
  while (next < groups->columns.size()) list.push_back(Reference(*groups, next++));
  for (const auto& arguments : step.grouping_functions) {
    int64_t absent = 0;
    for (const idx_t group : arguments) absent = (absent * 2) + (set.contains(group) ? 0 : 1);
    list.push_back(Constant(Value::BIGINT(absent)));
  }
  return MakeProjection(groups, std::move(list));
}

// How many copies of a row EXCEPT ALL or INTERSECT ALL gives, from the counts of its two sides.
ExpressionPtr CountCopies(ClientContext& context, StepKind kind, const Expression& left,
                          const Expression& right) {
  ExpressionPtr more = Compare(ExpressionType::COMPARE_GREATERTHAN, left.Copy(), right.Copy());
  if (kind == StepKind::LOGICAL_INTERSECT) return Case(std::move(more), right.Copy(), left.Copy());
  Expressions terms;
  terms.push_back(left.Copy());
  terms.push_back(right.Copy());
  duckdb::ErrorData error;
  ExpressionPtr difference = duckdb::FunctionBinder(context).BindScalarFunction(
      DEFAULT_SCHEMA, "-", std::move(terms), error, true);
  if (!difference) error.Throw();
  return Case(std::move(more), std::move(difference), Constant(Value::BIGINT(0)));
}

int64_t CountOf(const duckdb::BoundLimitNode& node, int64_t if_unset) {
  if (node.Type() == duckdb::LimitNodeType::UNSET) return if_unset;
  if (node.Type() != duckdb::LimitNodeType::CONSTANT_VALUE) {
    throw Obstacle("its LIMIT or OFFSET is not a constant number of rows");
  }
  return static_cast<int64_t>(std::min<idx_t>(node.GetConstantValue(), INT64_MAX));
}

// If the condition lets through only low values of this column, the highest of them.
std::optional<int64_t> HighestPassed(const Expression& condition, const ColumnBinding& column) {
  if (condition.GetExpressionClass() != ExpressionClass::BOUND_COMPARISON) return std::nullopt;
  const auto& comparison = condition.Cast<duckdb::BoundComparisonExpression>();
  if (comparison.left->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF ||
      comparison.left->Cast<duckdb::BoundColumnRefExpression>().binding != column ||
      comparison.right->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) {
    return std::nullopt;
  }
  const Value& bound = comparison.right->Cast<duckdb::BoundConstantExpression>().value;
  if (bound.IsNull() || bound.GetValue<int64_t>() < 1) return std::nullopt;
  switch (condition.GetExpressionType()) {
    case ExpressionType::COMPARE_EQUAL:
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return bound.GetValue<int64_t>();
    case ExpressionType::COMPARE_LESSTHAN:
      return bound.GetValue<int64_t>() - 1;
    default:
      return std::nullopt;
  }
}

// A lone rank of which only the lowest pass needs only the first rows of each partition.
void LimitByRank(const duckdb::LogicalWindow& step, const Expressions& conditions,
                 Grouping& grouping) {
  const auto& function = step.expressions[0]->Cast<BoundWindowExpression>();
  const bool has_ties = function.GetExpressionType() == ExpressionType::WINDOW_RANK;
  if (step.expressions.size() > 1 || !function.arg_orders.empty() ||
      (has_ties ? function.orders.empty()
                : function.GetExpressionType() != ExpressionType::WINDOW_ROW_NUMBER)) {
    return;
  }
  for (const ExpressionPtr& condition : conditions) {
    if (const std::optional<int64_t> highest = HighestPassed(*condition, {step.window_index, 0})) {
      grouping.limit = std::min(grouping.limit, *highest);
      grouping.with_ties = has_ties;
    }
  }
}

}  // namespace

OperatorPtr Lowering::Aggregate(const OperatorPtr& input, const Places& keys,
                                std::vector<AggregateCall> calls) const {
  std::vector<Measure> measures;
  for (const AggregateCall& call : calls) {
    if (auto measure = ToMeasure(call, input->columns)) measures.push_back(std::move(*measure));
  }
  if (fast_paths_ && measures.size() == calls.size()) {
    return Accumulate(input, keys, std::move(measures));
  }

  // The general rule stores whole rows, so they should have no more columns than it uses.
  Places used;
  const auto use = [&](idx_t& column) {
    if (!PlaceOf(used, column)) used.push_back(column);
    column = *PlaceOf(used, column);
  };
  Places new_keys = keys;
  std::ranges::for_each(new_keys, use);
  for (AggregateCall& call : calls) {
    std::ranges::for_each(call.arguments, use);
    if (call.filter) use(*call.filter);
    std::ranges::for_each(call.order, use, &SortColumn::column);
  }
  return MakeGeneralAggregate(Select(input, used), std::move(new_keys), std::move(calls));
}

Relation Lowering::LowerAggregate(Logical& step) {
  auto& aggregate = step.Cast<duckdb::LogicalAggregate>();
  Relation input = LowerInput(step, {}, std::ranges::any_of(step.expressions, TakesOrder));
  std::vector<AggregateCall> calls;
  const Places groups = ComputeCalls(input, aggregate, calls);

  if (aggregate.grouping_sets.empty()) {
    const Places all = FirstPlaces(groups.size());
    aggregate.grouping_sets.emplace_back(all.begin(), all.end());
  }
  std::vector<OperatorPtr> sets;
  for (const duckdb::GroupingSet& set : aggregate.grouping_sets) {
    Places keys;
    for (const idx_t group : set) keys.push_back(groups[group]);
    sets.push_back(PadGroupingSet(Aggregate(input.rows, keys, calls), aggregate, set));
  }
  return {MakeUnion(sets[0]->columns, sets), step.GetColumnBindings()};
}

Relation Lowering::LowerDistinct(Logical& step, const Needs& needs) {
  auto& distinct = step.Cast<duckdb::LogicalDistinct>();
  Relation input =
      LowerInput(step, needs,
                 !distinct.order_by && distinct.distinct_type == duckdb::DistinctType::DISTINCT_ON);
  input = input.Select(input.FindNeeded(needs.With(step)));
  Grouping grouping{.keys = input.Compute(Pointers(distinct.distinct_targets)), .limit = 1};

  const auto is_key = [&](idx_t column) { return PlaceOf(grouping.keys, column).has_value(); };
  if (std::ranges::all_of(input.FindNeeded(needs), is_key)) {
    Relation result{Aggregate(input.rows, grouping.keys, {})};
    for (const idx_t key : grouping.keys) result.bindings.push_back(input.bindings[key]);
    return result;
  }
  grouping.order = distinct.order_by ? input.Compute(distinct.order_by->orders) : input.order;
  return {MakeLimit(input.rows, std::move(grouping), 0), input.bindings};
}

Relation Lowering::LowerSetOperation(Logical& step) {
  std::vector<OperatorPtr> sides;
  for (const auto& child : step.children) sides.push_back(LowerWhole(*child));
  const bool all = step.Cast<duckdb::LogicalSetOperation>().setop_all;
  return {SetOperation(step.type, all, std::move(sides)), step.GetColumnBindings()};
}

OperatorPtr Lowering::SetOperation(StepKind kind, bool all, std::vector<OperatorPtr> sides) const {
  const size_t width = sides[0]->columns.size();
  const Places columns = FirstPlaces(width);
  if (kind == StepKind::LOGICAL_UNION) {
    const OperatorPtr rows = MakeUnion(sides[0]->columns, sides);
    return all ? rows : Aggregate(rows, columns, {});
  }

  // Each side's rows are counted by a column that is true in them alone.
  for (const size_t side : {kLeft, kRight}) {
    Relation tagged{sides[side], {width, ColumnBinding()}};
    Expressions tags;
    for (const size_t tag : {kLeft, kRight}) tags.push_back(Constant(Value::BOOLEAN(tag == side)));
    tagged.Append(std::move(tags));
    sides[side] = tagged.rows;
  }
  const OperatorPtr counts = Accumulate(MakeUnion(sides[0]->columns, sides), columns,
                                        {{.filter = width + kLeft}, {.filter = width + kRight}});
  ExpressionPtr left = Reference(*counts, width + kLeft);
  ExpressionPtr right = Reference(*counts, width + kRight);
  if (all) {
    Expressions list;
    for (const idx_t column : columns) list.push_back(Reference(*counts, column));
    list.push_back(CountCopies(context_, kind, *left, *right));
    return MakeRepeat(MakeProjection(counts, std::move(list)));
  }
  constexpr auto kSome = ExpressionType::COMPARE_GREATERTHAN;
  const auto on_right = kind == StepKind::LOGICAL_EXCEPT ? ExpressionType::COMPARE_EQUAL : kSome;
  ExpressionPtr stays = Conjoin(ExpressionType::CONJUNCTION_AND,
                                Compare(kSome, std::move(left), Constant(Value::BIGINT(0))),
                                Compare(on_right, std::move(right), Constant(Value::BIGINT(0))));
  return Select(MakeFilter(counts, std::move(stays)), columns);
}

Relation Lowering::LowerLimit(Logical& step, const Needs& needs) {
  const auto& limit = step.Cast<duckdb::LogicalLimit>();
  const int64_t offset = CountOf(limit.offset_val, 0);
  const int64_t count = std::min(CountOf(limit.limit_val, INT64_MAX), INT64_MAX - offset);
  Relation input = LowerInput(step, needs, true);
  input = input.Select(input.FindNeeded(needs));
  input.rows = MakeLimit(input.rows, {.order = input.order, .limit = offset + count}, offset);
  if (!needs.order) input.order.clear();
  return input;
}

Relation Lowering::LowerWindow(Logical& step, const Needs& needs, const Expressions& conditions) {
  auto& window = step.Cast<duckdb::LogicalWindow>();
  const auto function_at = [&](idx_t i) -> const BoundWindowExpression& {
    return step.expressions[i]->Cast<BoundWindowExpression>();
  };
  Places waiting = FirstPlaces(step.expressions.size());
  const auto is_unordered = [&](idx_t i) { return function_at(i).orders.empty(); };
  Relation input =
      LowerInput(step, needs, needs.order || std::ranges::any_of(waiting, is_unordered));
  const Needs used = needs.With(step);

  // The functions that partition and order alike share an operator.
  while (!waiting.empty()) {
    const BoundWindowExpression& first = function_at(waiting[0]);
    input = input.Select(input.FindNeeded(used));
    Grouping grouping{.keys = input.Compute(Pointers(first.partitions))};
    grouping.order = first.orders.empty() ? input.order : input.Compute(first.orders);
    if (fast_paths_) LimitByRank(window, conditions, grouping);

    Expressions functions;
    Places later;
    std::vector<ColumnBinding> bindings = input.bindings;
    for (const idx_t i : waiting) {
      if (!function_at(i).KeysAreCompatible(first)) {
        later.push_back(i);
        continue;
      }
      functions.push_back(input.Resolve(function_at(i)));
      bindings.emplace_back(window.window_index, i);
    }
    input = {MakeWindow(input.rows, std::move(grouping), std::move(functions)), std::move(bindings),
             input.order};
    waiting = std::move(later);
  }
  if (!needs.order) input.order.clear();
  return input;
}

}  // namespace weir::views::engine
