// Which of DuckDB's aggregates have a fast path.
#include "base/text.h"
#include "views/engine/aggregate.h"

namespace weir::views::engine {
namespace {

using duckdb::OrderType;
using Kind = Measure::Kind;

SortColumn Sorted(idx_t column, bool descending) {
  return {column,
          {descending ? OrderType::DESCENDING : OrderType::ASCENDING,
           duckdb::OrderByNullType::NULLS_LAST}};
}

// Completes a measure that takes one row's value, if the call is one.
bool PickOneRow(const AggregateCall& call, const Columns& input, Measure& measure) {
  const std::string& name = call.bound->function.name;
  const Places& arguments = call.arguments;
  measure.kind = Kind::kFirst;
  if (measure.result.type != input[arguments[0]].type) return false;

  if (arguments.size() == 1 && IsAmong(name, {"first", "arbitrary", "any_value"})) {
    if (name != "any_value") measure.required.clear();
    measure.order = call.order;
    return true;
  }
  if (!SortsAsItCompares(input[arguments.back()].type)) return false;
  if (arguments.size() == 1 && IsAmong(name, {"min", "max", "bool_and", "bool_or"})) {
    measure.order = {Sorted(arguments[0], name == "max" || name == "bool_or")};
    return true;
  }
  if (arguments.size() == 2 && call.order.empty() &&
      IsAmong(name, {"arg_min", "argmin", "min_by", "arg_min_null", "arg_max", "argmax", "max_by",
                     "arg_max_null"})) {
    if (name.ends_with("_null")) measure.required = {arguments[1]};
    measure.order = {Sorted(arguments[1], name.find("max") != std::string::npos)};
    return true;
  }
  return false;
}

}  // namespace

std::optional<Measure> ToMeasure(const AggregateCall& call, const Columns& input) {
  const duckdb::BoundAggregateExpression& bound = *call.bound;
  const std::string& name = bound.function.name;
  Measure measure{.result = {name, bound.return_type},
                  .required = call.arguments,
                  .filter = call.filter,
                  .determined = IsDetermined(bound.function, bound.children)};
  if (call.arguments.empty()) return name == "count_star" ? std::optional(measure) : std::nullopt;
  measure.argument = call.arguments[0];
  const LogicalType& type = input[call.arguments[0]].type;

  if (name == "count") {
    measure.kind = bound.IsDistinct() ? Kind::kCountDistinct : Kind::kCount;
    return measure;
  }
  if (bound.IsDistinct()) return std::nullopt;
  if (IsAmong(name, {"sum", "count_if", "countif", "avg", "mean"})) {
    measure.kind = IsAmong(name, {"avg", "mean"}) ? Kind::kAverage : Kind::kSum;
    const bool suits = IsExactNumber(type) || type.id() == LogicalTypeId::DOUBLE ||
                       type.id() == LogicalTypeId::BOOLEAN;
    return suits ? std::optional(measure) : std::nullopt;
  }
  return PickOneRow(call, input, measure) ? std::optional(measure) : std::nullopt;
}

bool IsDetermined(const duckdb::AggregateFunction& function, const Expressions& arguments) {
  const std::string& name = function.name;
  if (IsAmong(name, {"count", "count_star", "count_if", "bool_and", "bool_or", "bit_and", "bit_or",
                     "bit_xor"})) {
    return true;
  }
  if (arguments.size() != 1) return false;
  const LogicalType& type = arguments[0]->return_type;
  if (IsAmong(name, {"sum", "avg", "mean"})) return IsExactNumber(type);
  return IsAmong(name, {"min", "max"}) && !IsLoose(type) && SortsAsItCompares(type);
}

}  // namespace weir::views::engine
