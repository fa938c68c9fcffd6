#include "views/engine/binding.h"

#include <duckdb/function/function_binder.hpp>
#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/optimizer/cte_filter_pusher.hpp>
#include <duckdb/optimizer/cte_inlining.hpp>
#include <duckdb/optimizer/deliminator.hpp>
#include <duckdb/optimizer/filter_pullup.hpp>
#include <duckdb/optimizer/filter_pushdown.hpp>
#include <duckdb/optimizer/join_order/join_order_optimizer.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/remove_unused_columns.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/planner.hpp>

#include "sql/duck/macros.h"
#include "sql/duck/parsed_query.h"
#include "sql/duck/past.h"
#include "sql/duck/scan.h"
#include "sql/duck/scope.h"
#include "sql/duck/types.h"
#include "sql/names.h"
#include "table/table.h"
#include "views/engine/frozen_columns.h"
#include "views/engine/linear.h"

namespace weir::views::engine {
namespace {

using duckdb::BoundFunctionExpression;
using duckdb::LogicalGet;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

bool IsClockCall(const Expression& expression) {
  static const std::set<std::string> kNames = {
      "current_date", "current_localtime",     "current_localtimestamp", "get_current_time",
      "now",          "get_current_timestamp", "transaction_timestamp",  "today"};
  return expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION &&
         kNames.contains(expression.Cast<BoundFunctionExpression>().function.name);
}

// A call of now() that the optimizer cannot replace by its present value.
class ClockCall final : public BoundFunctionExpression {
 public:
  explicit ClockCall(const BoundFunctionExpression& call)
      : BoundFunctionExpression(call.return_type, call.function, {},
                                call.bind_info ? call.bind_info->Copy() : nullptr) {}

  bool IsFoldable() const override { return false; }

  ExpressionPtr Copy() const override {
    return make_uniq<ClockCall>(static_cast<const BoundFunctionExpression&>(*this));
  }
};

void VisitOperators(LogicalOperator& plan, const std::function<void(LogicalOperator&)>& visit) {
  visit(plan);
  for (const LogicalPlan& child : plan.children) VisitOperators(*child, visit);
}

void VisitGets(LogicalOperator& plan, const std::function<void(LogicalGet&)>& visit) {
  VisitOperators(plan, [&](LogicalOperator& step) {
    if (step.type == LogicalOperatorType::LOGICAL_GET) visit(step.Cast<LogicalGet>());
  });
}

void VisitExpressions(LogicalOperator& plan, const std::function<void(ExpressionPtr&)>& visit) {
  VisitOperators(plan, [&](LogicalOperator& step) {
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        step, [&](ExpressionPtr* root) { visit(*root); });
  });
}

// These two keep the time at which they were bound, so they become casts of now().
void RewriteLocalClock(ClientContext& context, ExpressionPtr& expression) {
  duckdb::ExpressionIterator::EnumerateChildren(
      *expression, [&](ExpressionPtr& child) { RewriteLocalClock(context, child); });
  if (!IsClockCall(*expression)) return;
  const std::string& name = expression->Cast<BoundFunctionExpression>().function.name;
  if (name != "current_localtime" && name != "current_localtimestamp") return;
  duckdb::ErrorData error;
  ExpressionPtr time =
      duckdb::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, "now", {}, error);
  if (time == nullptr) error.Throw();
  for (const LogicalType& type : {LogicalType(LogicalType::TIMESTAMP), expression->return_type}) {
    time = duckdb::BoundCastExpression::AddCastToType(context, std::move(time), type);
  }
  expression = std::move(time);
}

void ShieldClock(ExpressionPtr& expression) {
  if (IsClockCall(*expression)) {
    expression = make_uniq<ClockCall>(expression->Cast<BoundFunctionExpression>());
  } else {
    duckdb::ExpressionIterator::EnumerateChildren(*expression, ShieldClock);
  }
}

void Object(Outline& outline, std::string obstacle) {
  if (outline.obstacle.empty()) outline.obstacle = std::move(obstacle);
}

void InspectCall(const BoundFunctionExpression& call, bool in_lambda, Outline& outline) {
  const std::string& name = call.function.name;
  const bool hides_clock =
      (name == "age" && call.children.size() == 1) || (in_lambda && IsClockCall(call));
  outline.uses_now |= hides_clock || IsClockCall(call);
  if (hides_clock) {
    Object(outline, fmt::format("it reads the time through {}(){}", name,
                                in_lambda ? " in a lambda" : " of one argument"));
  }

  // error() is volatile only so that it is not run ahead of time.
  const bool varies = call.function.stability == duckdb::FunctionStability::VOLATILE;
  if ((varies && name != "error") || name == "weir_version" || name == "txid_current") {
    Object(outline, fmt::format("it calls {}()", name));
  }
}

void InspectExpression(const Expression& root, bool in_lambda, Outline& outline) {
  VisitAll(root, [&](const Expression& expression) {
    const duckdb::AggregateFunction* aggregate = nullptr;
    if (const auto* call = dynamic_cast<const BoundFunctionExpression*>(&expression)) {
      InspectCall(*call, in_lambda, outline);
      const auto* lambda = dynamic_cast<const duckdb::ListLambdaBindData*>(call->bind_info.get());
      if (lambda != nullptr && lambda->lambda_expr) {
        InspectExpression(*lambda->lambda_expr, true, outline);
      }
    } else if (expression.GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE) {
      aggregate = &expression.Cast<duckdb::BoundAggregateExpression>().function;
    } else if (expression.GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      aggregate = expression.Cast<duckdb::BoundWindowExpression>().aggregate.get();
    }
    if (aggregate != nullptr && aggregate->name == "reservoir_quantile") {
      Object(outline, "reservoir_quantile() samples at random");
    }
  });
}

void AddOnce(std::vector<table::TablePtr>& tables, const table::TablePtr& table) {
  if (std::ranges::find(tables, table) == tables.end()) tables.push_back(table);
}

void InspectScan(const sql::duck::Origin& origin, BoundQuery& query) {
  const bool is_log = origin.side == table::Side::kChanges;
  AddOnce(query.outline.tables, origin.table);
  if (is_log || origin.at) AddOnce(query.outline.histories, origin.table);
  if (origin.at || origin.after) {
    Object(query.outline, fmt::format("it reads {} at a version of its own", origin.table->name()));
  } else if (!is_log && origin.side != table::Side::kRows) {
    Object(query.outline, fmt::format("it reads {}$errors", origin.table->name()));
  }
  const auto is_same = [&](const Feed& feed) {
    return feed.table == origin.table && feed.is_log == is_log;
  };
  if (std::ranges::none_of(query.feeds, is_same)) query.feeds.push_back({origin.table, is_log});
}

// A system view or a listing of the catalog. Like the clock, it changes with no write to an input.
bool IsReport(const LogicalGet& get) {
  const std::string& name = get.function.name;
  return get.GetTable() != nullptr || name.starts_with("duckdb_") || name.starts_with("pragma_");
}

BoundQuery BindAt(ClientContext& context, const duckdb::SQLStatement& statement, Timestamp now) {
  BoundQuery query;
  const auto views = std::make_shared<std::set<TableName>>();
  duckdb::Planner planner(context);
  planner.binder->SetCatalogLookupCallback([views](duckdb::CatalogEntry& entry) {
    using duckdb::CatalogType;
    const bool is_macro =
        entry.type == CatalogType::MACRO_ENTRY || entry.type == CatalogType::TABLE_MACRO_ENTRY;
    if ((!is_macro && entry.type != CatalogType::VIEW_ENTRY) || entry.internal ||
        entry.ParentCatalog().GetName() != sql::kCatalogName) {
      return;
    }
    const TableName name{entry.ParentSchema().name, entry.name};
    views->insert(is_macro ? sql::duck::StoredMacroName(name) : name);
  });
  SetNow(context, now);
  planner.CreatePlan(statement.Copy());
  query.binder = planner.binder;
  query.plan = std::move(planner.plan);
  query.outline.views.assign(views->begin(), views->end());
  for (size_t i = 0; i < planner.names.size(); ++i) {
    const LogicalType type = duckdb::ExpressionBinder::ExchangeNullType(planner.types[i]);
    query.outline.columns.push_back(
        {.name = planner.names[i], .type = sql::duck::ColumnType(type)});
  }
  return query;
}

// What the binder has already worked out, and so cannot be shielded.
std::string ConstantsOf(LogicalOperator& plan) {
  std::string text;
  VisitGets(plan, [&](const LogicalGet& get) {
    if (sql::duck::OriginOf(get) != nullptr) return;
    for (const Value& parameter : get.parameters) text += parameter.ToString() + ",";
  });
  VisitOperators(plan, [&](LogicalOperator& step) {
    if (step.type != LogicalOperatorType::LOGICAL_LIMIT) return;
    const auto& limit = step.Cast<duckdb::LogicalLimit>();
    for (const duckdb::BoundLimitNode* node : {&limit.limit_val, &limit.offset_val}) {
      if (node->Type() != duckdb::LimitNodeType::CONSTANT_VALUE) continue;
      text += fmt::format("{},", node->GetConstantValue());
    }
  });
  return text;
}

}  // namespace

duckdb::unique_ptr<duckdb::SQLStatement> PrepareQuery(ClientContext& context,
                                                      const ViewQuery& query) {
  const auto parsed = sql::duck::ParseQuery(context, {.text = query.sql});
  if (parsed->statement->type != duckdb::StatementType::SELECT_STATEMENT ||
      !parsed->statement->named_param_map.empty()) {
    throw Error(ErrorKind::kInvalid, "a materialized table needs a query without parameters");
  }
  if (!parsed->preliminaries.empty()) {
    throw Error(ErrorKind::kInvalid,
                "the columns of a materialized table cannot depend on its rows; list the values of "
                "the PIVOT with IN (...)");
  }
  sql::duck::Scope& scope = sql::duck::Scope::Of(context);
  scope.column_counts = ColumnCountsIn(query.frozen, scope.reader());
  return parsed->statement->Copy();
}

BoundQuery BindQuery(ClientContext& context, const ViewQuery& view) {
  const auto statement = PrepareQuery(context, view);
  const Timestamp now = sql::duck::Scope::Of(context).reader().pin().time();
  BoundQuery query = BindAt(context, *statement, now);
  Outline& outline = query.outline;

  // Another year, month, day, hour, minute and second.
  constexpr auto kOtherTime = std::chrono::days(400) + std::chrono::seconds(3661);
  const std::string constants = ConstantsOf(*query.plan);
  if (!constants.empty() &&
      constants != ConstantsOf(*BindAt(context, *statement, now + kOtherTime).plan)) {
    outline.uses_now = true;
    Object(outline, "it passes the time to a table function or a LIMIT");
  }

  sql::duck::ExpandPastReads(query.plan);
  VisitExpressions(*query.plan,
                   [&](ExpressionPtr& root) { InspectExpression(*root, false, outline); });
  VisitGets(*query.plan, [&](const LogicalGet& get) {
    if (const sql::duck::Origin* origin = sql::duck::OriginOf(get)) {
      InspectScan(*origin, query);
    } else {
      outline.uses_now |= IsReport(get);
    }
  });
  outline.frozen = view.frozen.empty() ? FreezeColumns(outline.tables) : view.frozen;
  return query;
}

void Optimize(BoundQuery& query, const RowCounts& sizes) {
  LogicalPlan& plan = query.plan;
  ClientContext& context = query.binder->context;
  VisitGets(*plan, [&](LogicalGet& get) {
    const sql::duck::Origin* origin = sql::duck::OriginOf(get);
    if (origin == nullptr) return;
    const auto size = sizes.find(origin->table->id());
    get.SetEstimatedCardinality(size == sizes.end() ? 1 : std::max<int64_t>(size->second, 1));
    get.function.statistics = nullptr;
    get.function.pushdown_expression = nullptr;
    get.function.pushdown_complex_filter = nullptr;
  });

  duckdb::Optimizer optimizer(*query.binder, context);
  VisitExpressions(*plan, [&](ExpressionPtr& root) { RewriteLocalClock(context, root); });
  VisitExpressions(*plan, ShieldClock);
  optimizer.rewriter.VisitOperator(*plan);
  plan = duckdb::CTEInlining(optimizer).Optimize(std::move(plan));
  VisitExpressions(*plan, ShieldClock);  // Inlining copies a plan by serializing it.

  plan = duckdb::FilterPullup().Rewrite(std::move(plan));
  duckdb::FilterPushdown pushdown(optimizer);
  duckdb::unordered_set<idx_t> top_bindings;
  pushdown.CheckMarkToSemi(*plan, top_bindings);
  plan = pushdown.Rewrite(std::move(plan));
  plan = duckdb::CTEFilterPusher(optimizer).Optimize(std::move(plan));
  plan = duckdb::Deliminator().Optimize(std::move(plan));
  plan = duckdb::JoinOrderOptimizer(context).Optimize(std::move(plan));
  duckdb::RemoveUnusedColumns(*query.binder, context, true).VisitOperator(*plan);
  plan->ResolveOperatorTypes();
}

std::map<TableId, std::vector<Field>> ColumnsRead(const BoundQuery& query) {
  std::map<TableId, std::vector<Field>> read;
  VisitGets(*query.plan, [&](const LogicalGet& get) {
    const sql::duck::Origin* origin = sql::duck::OriginOf(get);
    if (origin == nullptr || origin->side == table::Side::kErrors) return;
    for (const duckdb::ColumnIndex& index : get.GetColumnIds()) {
      const std::optional<int> place = sql::duck::FieldOf(get, index.GetPrimaryIndex());
      if (!place) continue;
      const Field& column = sql::duck::ScanOf(get)->layout.schema->fields()[*place];
      std::vector<Field>& columns = read[origin->table->id()];
      const auto next = std::ranges::lower_bound(columns, column.id, {}, &Field::id);
      if (column.id > kLastSystemFieldId && (next == columns.end() || next->id != column.id)) {
        columns.insert(next, column);
      }
    }
  });
  return read;
}

bool UsesClock(const Expression& expression) {
  bool found = false;
  VisitAll(expression, [&](const Expression& part) { found |= IsClockCall(part); });
  return found;
}

bool IsOfClockAlone(const Expression& expression) {
  bool has_column = false;
  VisitAll(expression, [&](const Expression& part) {
    has_column |= part.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF ||
                  part.GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE ||
                  part.GetExpressionClass() == ExpressionClass::BOUND_WINDOW ||
                  part.GetExpressionClass() == ExpressionClass::BOUND_UNNEST;
  });
  return !has_column && UsesClock(expression) && !expression.IsVolatile();
}

void VisitAll(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const Expression& child) { VisitAll(child, visit); });
}

}  // namespace weir::views::engine
