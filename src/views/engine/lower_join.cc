// All of DuckDB's joins as the few of join.h, which take the left side's point of view.
#include <duckdb/planner/operator/logical_any_join.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>

#include "views/engine/binding.h"
#include "views/engine/linear.h"
#include "views/engine/lowering.h"

namespace weir::views::engine {
namespace {

using duckdb::JoinCondition;
using duckdb::JoinType;
using Conditions = duckdb::vector<JoinCondition>;
using StepKind = duckdb::LogicalOperatorType;

bool IsEquality(const JoinCondition& condition) {
  return condition.comparison == ExpressionType::COMPARE_EQUAL ||
         condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

bool IsOrdering(const JoinCondition& condition) {
  return condition.comparison >= ExpressionType::COMPARE_LESSTHAN &&
         condition.comparison <= ExpressionType::COMPARE_GREATERTHANOREQUALTO &&
         SortsAsItCompares(condition.left->return_type);
}

bool IsNeverNull(const JoinCondition& condition) {
  return condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM ||
         condition.comparison == ExpressionType::COMPARE_DISTINCT_FROM;
}

void Add(Conditions& conditions, const Expression& left, ExpressionType comparison,
         const Expression& right) {
  JoinCondition& condition = conditions.emplace_back();
  condition.left = left.Copy();
  condition.right = right.Copy();
  condition.comparison = comparison;
}

Conditions Flipped(const Conditions& conditions) {
  Conditions flipped;
  for (const JoinCondition& condition : conditions) {
    Add(flipped, *condition.right, duckdb::FlipComparisonExpression(condition.comparison),
        *condition.left);
  }
  return flipped;
}

ExpressionPtr IsNull(const Expression& value, bool is = true) {
  auto test = make_uniq<duckdb::BoundOperatorExpression>(
      is ? ExpressionType::OPERATOR_IS_NULL : ExpressionType::OPERATOR_IS_NOT_NULL,
      LogicalType::BOOLEAN);
  test->children.push_back(value.Copy());
  return test;
}

// The two sides of a join, with its keys and what it keeps.
struct Sides {
  Sides(Relation left, Relation right) : relations{std::move(left), std::move(right)} {}

  // Call this last. The result lacks its operator.
  Relation Specify(JoinKind kind, const Conditions& conditions, const Needs& left_needs,
                   const Needs& right_needs) {
    spec.kind = kind;
    std::array<std::vector<const Expression*>, 2> keys;
    for (const JoinCondition& condition : conditions) {
      if (!IsEquality(condition)) continue;
      keys[kLeft].push_back(condition.left.get());
      keys[kRight].push_back(condition.right.get());
      spec.nulls_match.push_back(IsNeverNull(condition));
    }
    Relation pairs;
    for (const size_t side : {kLeft, kRight}) {
      Relation& relation = relations[side];
      spec.sides[side].keys = relation.Compute(keys[side]);
      spec.sides[side].kept = relation.FindNeeded(side == kLeft ? left_needs : right_needs);
      spec.sides[side].input = relation.rows;
      for (const idx_t column : spec.sides[side].kept) {
        pairs.bindings.push_back(relation.bindings[column]);
      }
    }
    return pairs;
  }

  Inequality Compute(const JoinCondition& condition) {
    return {{relations[kLeft].Compute({condition.left.get()})[0],
             relations[kRight].Compute({condition.right.get()})[0]},
            condition.comparison};
  }

  std::array<Relation, 2> relations;
  JoinSpec spec;
};

Relation LowerAsOfJoin(JoinKind kind, Sides sides, const Conditions& conditions,
                       const Needs& needs) {
  const JoinCondition& nearest = *std::ranges::find_if_not(conditions, IsEquality);
  if (!IsOrdering(nearest)) throw Obstacle("its ASOF join is on a type without a plain order");
  const Inequality inequality = sides.Compute(nearest);
  Relation result = sides.Specify(kind, conditions, needs, needs);
  result.rows = MakeAsOfJoin(std::move(sides.spec), inequality);
  return result;
}

Relation ThresholdJoin(Sides sides, const JoinCondition& condition, const Needs& needs) {
  const Inequality inequality = sides.Compute(condition);
  Relation result = sides.Specify(JoinKind::kInner, {}, needs, {});
  result.rows = MakeThreshold(std::move(sides.spec), inequality);
  return result;
}

// The rows of `pairs`, and those of `rest` with NULL in the columns that it lacks.
Relation WithPadded(const Relation& pairs, const Relation& rest, const Needs& needs) {
  Relation result = pairs.Select(pairs.FindNeeded(needs));
  Expressions padded;
  for (idx_t i = 0; i < result.bindings.size(); ++i) {
    const auto found = std::find(rest.bindings.begin(), rest.bindings.end(), result.bindings[i]);
    padded.push_back(found != rest.bindings.end()
                         ? Reference(*rest.rows, found - rest.bindings.begin())
                         : Constant(Value(result.rows->columns[i].type)));
  }
  result.rows =
      MakeUnion(result.rows->columns, {result.rows, MakeProjection(rest.rows, std::move(padded))});
  return result;
}

// Of a join that must keep all of `input` where it is. Names the columns that have no name.
Needs AllOf(Relation& input, const std::function<ColumnBinding()>& new_binding) {
  Needs all;
  for (ColumnBinding& binding : input.bindings) {
    if (binding == ColumnBinding()) binding = new_binding();
    all.Add(binding);
  }
  return all;
}

}  // namespace

Relation Lowering::LowerJoin(Logical& step, const Needs& needs) {
  Needs below = needs.With(step);
  below.order = false;
  Relation left = Lower(*step.children[0], below);
  if (step.type == StepKind::LOGICAL_CROSS_PRODUCT) {
    return Join(JoinKind::kInner, left, Lower(*step.children[1], below), {}, nullptr, needs);
  }

  Conditions conditions;
  ExpressionPtr extra;
  if (step.type == StepKind::LOGICAL_ANY_JOIN) {
    extra = std::move(step.Cast<duckdb::LogicalAnyJoin>().condition);
    JoinClock(left, {&extra});
  } else {
    auto& join = step.Cast<duckdb::LogicalComparisonJoin>();
    if (join.predicate) throw Obstacle("its ASOF join has a condition that is not a comparison");
    conditions = std::move(join.conditions);
  }

  // A delim join's right side reads the distinct values that the left has in some columns.
  if (step.type == StepKind::LOGICAL_DELIM_JOIN) {
    std::vector<const Expression*> columns;
    for (const auto& column :
         step.Cast<duckdb::LogicalComparisonJoin>().duplicate_eliminated_columns) {
      columns.push_back(column.get());
    }
    const Places keys = left.Compute(columns);
    delimiters_.push_back(Aggregate(left.rows, keys, {}));
  }
  Relation right = Lower(*step.children[1], below);
  if (step.type == StepKind::LOGICAL_DELIM_JOIN) delimiters_.pop_back();

  for (JoinCondition& condition : conditions) {
    JoinClock(left, {&condition.left});
    JoinClock(right, {&condition.right});
  }
  const auto& join = step.Cast<duckdb::LogicalJoin>();
  if (step.type == StepKind::LOGICAL_ASOF_JOIN) {
    return AnyAsOfJoin(join.join_type, left, right, conditions, needs);
  }
  static const std::map<JoinType, JoinKind> kKinds = {
      {JoinType::INNER, JoinKind::kInner},     {JoinType::LEFT, JoinKind::kLeft},
      {JoinType::SINGLE, JoinKind::kSingle},   {JoinType::SEMI, JoinKind::kSemi},
      {JoinType::ANTI, JoinKind::kAnti},       {JoinType::RIGHT, JoinKind::kLeft},
      {JoinType::RIGHT_SEMI, JoinKind::kSemi}, {JoinType::RIGHT_ANTI, JoinKind::kAnti}};
  switch (join.join_type) {
    case JoinType::OUTER:
      return FullJoin(left, right, conditions, extra.get(), needs);
    case JoinType::MARK:
      if (extra) throw Obstacle("it compares with a subquery by more than comparisons");
      return MarkJoin(left, right, conditions, {join.mark_index, 0}, needs);
    case JoinType::RIGHT:
    case JoinType::RIGHT_SEMI:
    case JoinType::RIGHT_ANTI:
      return Join(kKinds.at(join.join_type), right, left, Flipped(conditions), extra.get(), needs);
    default:
      return Join(kKinds.at(join.join_type), left, right, conditions, extra.get(), needs);
  }
}

Relation Lowering::Join(JoinKind kind, Relation left, Relation right, const Conditions& conditions,
                        const Expression* extra, const Needs& needs) {
  const auto is_threshold = [&](const Relation& side) {
    return fast_paths_ && kind == JoinKind::kInner && extra == nullptr && conditions.size() == 1 &&
           IsOrdering(conditions[0]) && side.rows->IsUniqueIn({}) && side.FindNeeded(needs).empty();
  };
  if (is_threshold(right)) return ThresholdJoin({left, right}, conditions[0], needs);
  if (is_threshold(left)) return ThresholdJoin({right, left}, Flipped(conditions)[0], needs);

  ExpressionPtr rest = extra != nullptr ? extra->Copy() : nullptr;
  for (const JoinCondition& condition : conditions) {
    if (IsEquality(condition)) continue;
    rest = Conjoin(ExpressionType::CONJUNCTION_AND, std::move(rest),
                   Compare(condition.comparison, condition.left->Copy(), condition.right->Copy()));
  }
  Needs left_needs = needs;
  Needs right_needs = GivesPairs(kind) ? needs : Needs();
  if (rest) {
    left_needs.Add(*rest);
    right_needs.Add(*rest);
  }

  Sides sides(std::move(left), std::move(right));
  Relation result = sides.Specify(kind, conditions, left_needs, right_needs);
  if (rest) {
    Columns pair;
    for (const JoinSide& side : sides.spec.sides) {
      std::ranges::copy(Pick(side.input->columns, side.kept), std::back_inserter(pair));
    }
    result.rows = MakeUnion(std::move(pair), {});
    rest = result.Resolve(*rest);
  }
  if (!GivesPairs(kind)) result.bindings.resize(sides.spec.sides[kLeft].kept.size());
  if (kind == JoinKind::kExists) result.bindings.push_back(NewBinding());
  result.rows = MakeJoin(std::move(sides.spec), std::move(rest));
  return result;
}

// A left join, and the right rows that it leaves out.
Relation Lowering::FullJoin(const Relation& left, const Relation& right,
                            const Conditions& conditions, const Expression* extra,
                            const Needs& needs) {
  const Relation pairs = Join(JoinKind::kLeft, left, right, conditions, extra, needs);
  const Relation rest = Join(JoinKind::kAnti, right, left, Flipped(conditions), extra, needs);
  return WithPadded(pairs, rest, needs);
}

Relation Lowering::AnyAsOfJoin(JoinType type, const Relation& left, const Relation& right,
                               const Conditions& conditions, const Needs& needs) {
  const JoinKind kind = duckdb::IsLeftOuterJoin(type) ? JoinKind::kLeft : JoinKind::kInner;
  if (type == JoinType::INNER || type == JoinType::LEFT) {
    return LowerAsOfJoin(kind, {left, right}, conditions, needs);
  }
  if (duckdb::IsRightOuterJoin(type)) return OuterAsOfJoin(kind, left, right, conditions, needs);
  if (type != JoinType::SEMI && type != JoinType::ANTI) {
    throw Obstacle("its ASOF join is not inner, outer, semi or anti");
  }

  // A row has a nearest match if it has any.
  Relation result = Join(type == JoinType::SEMI ? JoinKind::kSemi : JoinKind::kAnti, left, right,
                         conditions, nullptr, needs);
  result.rows->determined = false;  // DuckDB 1.4's own ASOF join can match a NULL.
  return result;
}

// Of equal right rows, at most one is any left row's nearest.
Relation Lowering::OuterAsOfJoin(JoinKind kind, const Relation& left, const Relation& right,
                                 const Conditions& conditions, const Needs& needs) const {
  Needs telling = needs;
  for (const JoinCondition& condition : conditions) telling.Add(*condition.right);
  Relation rest = right.Select(right.FindNeeded(telling));
  const Relation pairs = LowerAsOfJoin(kind, {left, rest}, conditions, telling);

  const Expression& nearest = *std::ranges::find_if_not(conditions, IsEquality)->right;
  Places places;
  for (const ColumnBinding& binding : rest.bindings) places.push_back(pairs.Find(binding));
  const OperatorPtr matched = MakeFilter(pairs.rows, pairs.Resolve(*IsNull(nearest, false)));
  rest.rows =
      SetOperation(StepKind::LOGICAL_EXCEPT, true, {rest.rows, Aggregate(matched, places, {})});
  return WithPadded(pairs, rest, needs);
}

// `x IN (...)` is true if there is a match. Otherwise it is NULL if the subquery has a NULL, or if
// x is NULL and the subquery has any row. The conditions that are never NULL correlate the
// subquery.
Relation Lowering::MarkJoin(Relation left, const Relation& right, const Conditions& conditions,
                            const ColumnBinding& mark, Needs needs) {
  Conditions correlation;
  ExpressionPtr left_null;
  ExpressionPtr right_null;
  for (const JoinCondition& condition : conditions) {
    if (IsNeverNull(condition)) {
      Add(correlation, *condition.left, condition.comparison, *condition.right);
      continue;
    }
    left_null =
        Conjoin(ExpressionType::CONJUNCTION_OR, std::move(left_null), IsNull(*condition.left));
    right_null =
        Conjoin(ExpressionType::CONJUNCTION_OR, std::move(right_null), IsNull(*condition.right));
  }
  if (!left_null) {
    left = Join(JoinKind::kExists, left, right, conditions, nullptr, needs);
    left.bindings.back() = mark;
    return left;
  }

  for (const JoinCondition& condition : conditions) needs.Add(*condition.left);
  const auto exists = [&](const Relation& candidates, const Conditions& on) -> ExpressionPtr {
    left = Join(JoinKind::kExists, left, candidates, on, nullptr, needs);
    needs.Add(left.bindings.back());
    return make_uniq<duckdb::BoundColumnRefExpression>(LogicalType::BOOLEAN, left.bindings.back());
  };
  const Relation nulls{MakeFilter(right.rows, right.Resolve(*right_null)), right.bindings};
  ExpressionPtr has_null = exists(nulls, correlation);
  ExpressionPtr has_any = exists(right, correlation);
  ExpressionPtr has_match = exists(right, conditions);

  ExpressionPtr unknown =
      Conjoin(ExpressionType::CONJUNCTION_OR, std::move(has_null),
              Conjoin(ExpressionType::CONJUNCTION_AND, std::move(has_any), std::move(left_null)));
  const ExpressionPtr value = Case(std::move(has_match), Constant(Value::BOOLEAN(true)),
                                   Case(std::move(unknown), Constant(Value(LogicalType::BOOLEAN)),
                                        Constant(Value::BOOLEAN(false))));
  left.Append(mark, left.Resolve(*value));
  return left;
}

void Lowering::JoinClock(Relation& input, const std::vector<ExpressionPtr*>& expressions) {
  Expressions values;
  Relation clock;
  const std::function<void(ExpressionPtr&)> extract = [&](ExpressionPtr& expression) {
    if (!IsOfClockAlone(*expression)) {
      return duckdb::ExpressionIterator::EnumerateChildren(*expression, extract);
    }
    const LogicalType type = values.emplace_back(std::move(expression))->return_type;
    expression = make_uniq<duckdb::BoundColumnRefExpression>(
        type, clock.bindings.emplace_back(NewBinding()));
  };
  for (ExpressionPtr* expression : expressions) {
    if (UsesClock(**expression)) extract(*expression);
  }
  if (values.empty()) return;

  clock.rows = MakeOneRow(std::move(values));
  Needs all = AllOf(input, [this] { return NewBinding(); });
  for (const ColumnBinding& binding : clock.bindings) all.Add(binding);
  Relation joined = Join(JoinKind::kInner, input, clock, {}, nullptr, all);
  joined.order = std::move(input.order);
  input = std::move(joined);
}

bool Lowering::FilterByClock(Relation& input, const Expression& condition) {
  if (condition.GetExpressionClass() != ExpressionClass::BOUND_COMPARISON) return false;
  const auto& comparison = condition.Cast<duckdb::BoundComparisonExpression>();
  Conditions on;
  Add(on, *comparison.left, comparison.GetExpressionType(), *comparison.right);
  if (IsOfClockAlone(*on[0].left)) on = Flipped(on);
  if (UsesClock(*on[0].left) || !IsOfClockAlone(*on[0].right)) return false;

  const ColumnBinding binding = NewBinding();
  const LogicalType type = on[0].right->return_type;
  Expressions values;
  values.push_back(
      std::exchange(on[0].right, make_uniq<duckdb::BoundColumnRefExpression>(type, binding)));
  const Needs all = AllOf(input, [this] { return NewBinding(); });
  Relation joined =
      Join(JoinKind::kInner, input, {MakeOneRow(std::move(values)), {binding}}, on, nullptr, all);
  joined.order = std::move(input.order);
  input = std::move(joined);
  return true;
}

}  // namespace weir::views::engine
