#include "views/engine/plan.h"

#include <duckdb/common/types/hash.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>

#include "table/table.h"
#include "views/engine/lowering.h"

namespace weir::views::engine {
namespace {

// Raise this when the form of state, or an operator's choice among ties, changes.
constexpr int kStateFormat = 1;

// A key with more rows than this is worth a word of advice.
constexpr int64_t kSkewedKeyRows = 10'000;

void Number(Operator& rows, Plan& plan, std::set<const Operator*>& seen) {
  if (!seen.insert(&rows).second) {
    plan.shared.insert(rows.id);
    return;
  }
  bool has_state = !rows.inputs.empty() && rows.KeyOf(0) != nullptr;
  for (const OperatorPtr& input : rows.inputs) {
    Number(*input, plan, seen);
    has_state |= plan.HasState(*input);
  }
  rows.id = static_cast<int>(plan.operators.size());
  plan.operators.push_back(&rows);
  if (has_state) plan.with_state.insert(rows.id);
  plan.determined &= rows.determined;
}

// DuckDB reads a sorted column back from its sort key, and a joined one from either side. That
// turns -0.0 into 0.0, and all NaNs into one.
bool MayNormalize(duckdb::LogicalOperator& step) {
  using Kind = duckdb::LogicalOperatorType;
  bool found = false;
  const auto test = [&](const Expression& key) { found |= IsLoose(key.return_type); };
  if (step.type != Kind::LOGICAL_PROJECTION && step.type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY) {
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, [&](ExpressionPtr* root) {
      if (step.type != Kind::LOGICAL_WINDOW) return test(**root);
      duckdb::ExpressionIterator::EnumerateChildren(std::as_const(**root), test);
    });
  }
  return found || std::ranges::any_of(
                      step.children, [](const LogicalPlan& child) { return MayNormalize(*child); });
}

// An aggregate's state has a destructor if it takes memory from the heap, as max() of strings does.
bool Hoards(const duckdb::LogicalOperator& step) {
  const auto keeps_values = [](const ExpressionPtr& expression) {
    const auto& call = expression->Cast<duckdb::BoundAggregateExpression>();
    return call.function.destructor != nullptr &&
           std::ranges::any_of(call.children, [](const ExpressionPtr& argument) {
             return !duckdb::TypeIsConstantSize(argument->return_type.InternalType());
           });
  };
  if (step.type == duckdb::LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY &&
      !step.Cast<duckdb::LogicalAggregate>().groups.empty() &&
      std::ranges::any_of(step.expressions, keeps_values)) {
    return true;
  }
  return std::ranges::any_of(step.children,
                             [](const LogicalPlan& child) { return Hoards(*child); });
}

std::string FingerprintOf(const Plan& plan) {
  std::string text = fmt::format("{} {}", kStateFormat, duckdb::DuckDB::LibraryVersion());
  for (const Feed& feed : plan.feeds) text += fmt::format(" {}", feed.table->id().value());
  for (const Operator* rows : plan.operators) {
    text += "\n" + rows->Describe();
    for (const OperatorPtr& input : rows->inputs) text += fmt::format(" {}", input->id);
    for (const Column& column : rows->columns) text += " " + column.type.ToString();
  }
  return fmt::format("{:016x}", duckdb::Hash(text.data(), text.size()));
}

void Print(const Operator& rows, size_t depth, std::set<int>& printed, std::string& out) {
  out.append(2 * depth, ' ');
  if (!printed.insert(rows.id).second) {
    out += fmt::format("the rows of [{}]\n", rows.id);
    return;
  }
  out += fmt::format("[{}] {}\n", rows.id, rows.Describe());
  for (const OperatorPtr& input : rows.inputs) Print(*input, depth + 1, printed, out);
}

}  // namespace

Plan::Plan(ClientContext& context, const ViewQuery& query, RowCounts sizes, bool fast_paths)
    : planned_sizes(std::move(sizes)) {
  BoundQuery bound = BindQuery(context, query);
  outline = bound.outline;
  feeds = bound.feeds;
  if (outline.obstacle.empty()) Optimize(bound, planned_sizes);
  outline.columns_read = ColumnsRead(bound);
  if (!outline.obstacle.empty()) return;
  determined = !MayNormalize(*bound.plan);
  hoards = Hoards(*bound.plan);
  try {
    root = Lowering(context, fast_paths).LowerWhole(*bound.plan);
  } catch (const Obstacle& obstacle) {
    outline.obstacle = obstacle.what();
    return;
  }

  std::set<const Operator*> seen;
  Number(*root, *this, seen);
  fingerprint = FingerprintOf(*this);
  if (root->unique_keys.empty()) return;
  for (const idx_t column : *std::ranges::min_element(root->unique_keys, {}, &UniqueKey::size)) {
    outline.key.push_back(outline.columns[column].name);
  }
}

Explanation Plan::Explain(const std::map<int, int64_t>& largest_keys) const {
  if (root == nullptr) return {"the whole query, because " + outline.obstacle};
  Explanation explanation;
  std::set<int> printed;
  Print(*root, 0, printed, explanation.plan);
  explanation.plan.pop_back();
  for (const Operator* rows : operators) {
    const auto advise = [&](const std::string& advice) {
      if (!advice.empty()) explanation.advice.push_back(fmt::format("[{}] {}", rows->id, advice));
    };
    advise(rows->Advise());
    const auto largest = largest_keys.find(rows->id);
    if (largest != largest_keys.end() && largest->second > kSkewedKeyRows) {
      advise(fmt::format("a key is skewed: one change to it has read {} rows", largest->second));
    }
  }
  return explanation;
}

}  // namespace weir::views::engine
