#include "views/spark/expressions.h"

#include <fmt/ranges.h>

#include "views/engine/binding.h"

namespace weir::views::spark {
namespace {

// Nothing if Spark has no aggregate that gives the same.
std::optional<std::string> Aggregated(const std::string& name, const std::string& value,
                                      const LogicalType& type, bool distinct,
                                      const std::string& over) {
  const auto call = [&](std::string_view function, const std::string& argument) {
    return fmt::format("{}({}{}){}", function, distinct ? "DISTINCT " : "", argument, over);
  };
  const bool averages = name == "avg" || name == "mean";
  if (name == "count" || name == "count_star") return call("COUNT", value);
  if (name == "min" || name == "max" || name == "bool_and" || name == "bool_or") {
    return call(name, value);
  }
  if (name != "sum" && !averages) return std::nullopt;
  if (type.id() == LogicalTypeId::DOUBLE) return call(averages ? "AVG" : "SUM", value);
  if (!IsExactNumber(type)) return std::nullopt;
  std::string sum = call("SUM", Widened(value, type));
  if (!averages) return sum;

  // Spark's own would be a DECIMAL. See Average() in engine/accumulator.cc, and driver.py.
  return fmt::format("WEIR_AVERAGE({}, {}, {}, {})", sum, call("COUNT", value),
                     ScaleForDouble(type), type.InternalType() == duckdb::PhysicalType::INT16);
}

}  // namespace

std::string NameOf(const ColumnBinding& column) {
  return fmt::format("c{}_{}", column.table_index, column.column_index);
}

const ColumnBinding* ColumnOf(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
  return &expression.Cast<duckdb::BoundColumnRefExpression>().binding;
}

std::string Compared(std::string_view left, ExpressionType comparison, std::string_view right) {
  return fmt::format("({} {} {})", left, duckdb::ExpressionTypeToOperator(comparison), right);
}

std::string DescribeCall(const std::string& name, const engine::Expressions& arguments) {
  std::vector<std::string> types;
  for (const ExpressionPtr& argument : arguments) types.push_back(argument->return_type.ToString());
  return fmt::format("{}({})", name, fmt::join(types, ", "));
}

std::vector<std::string> ExpressionWriter::Exact(const engine::Expressions& expressions) const {
  std::vector<std::string> texts;
  for (const ExpressionPtr& expression : expressions) texts.push_back(Exact(*expression));
  return texts;
}

std::string ExpressionWriter::Define(const ColumnBinding& column, const Expression& value) {
  // A struct may be passed on, for its fields to be read later.
  if (const ColumnBinding* source = ColumnOf(value)) return Rename(column, *source);
  Inherit(column, value);
  return fmt::format("{} AS {}", Write(value, true), NameOf(column));
}

std::string ExpressionWriter::Rename(const ColumnBinding& column, const ColumnBinding& source) {
  if (!IsExact(source)) inexact_.emplace(NameOf(column), inexact_.at(NameOf(source)));
  return fmt::format("{} AS {}", NameOf(source), NameOf(column));
}

std::string ExpressionWriter::Define(const ColumnBinding& column, const Call& call) {
  const std::string described = DescribeCall(call.name, call.arguments);
  if (call.arguments.size() > 1) throw Refusal(described);
  const Expression* argument = call.arguments.empty() ? nullptr : call.arguments[0].get();
  const bool is_floating = IsFloating(call.whole.return_type);
  std::string value = argument != nullptr ? Write(*argument, !call.distinct) : "1";
  if (call.filter != nullptr) {
    value = fmt::format("CASE WHEN {} THEN {} END", Exact(*call.filter), value);
  }
  const LogicalType type = argument != nullptr ? argument->return_type : LogicalType::INTEGER;
  const std::optional<std::string> text =
      Aggregated(call.name, value, type, call.distinct, call.over);
  if (!text) throw Refusal(described);

  // Even min() may choose between 0.0 and -0.0.
  if (is_floating && IsFloating(type)) inexact_.emplace(NameOf(column), described);
  return fmt::format("{} AS {}", As(*text, call.whole.return_type), NameOf(column));
}

void ExpressionWriter::RequireExact(const ColumnBinding& column) const {
  if (IsExact(column)) return;
  throw Refusal(inexact_.at(NameOf(column)) +
                " in a condition, a key or an order, though its last bits may differ");
}

void ExpressionWriter::Inherit(const ColumnBinding& column, const Expression& value) {
  engine::VisitAll(value, [&](const Expression& part) {
    if (const ColumnBinding* source = ColumnOf(part)) Rename(column, *source);
  });
}

void ExpressionWriter::RequireUtc(const LogicalType& type, std::string_view what) const {
  if (type.id() != LogicalTypeId::TIMESTAMP_TZ || time_zone_ == "UTC") return;
  throw Refusal(fmt::format("{} in the time zone {}", what, time_zone_));
}

std::string ExpressionWriter::Write(const Expression& expression, bool may_be_inexact) const {
  if (engine::IsOfClockAlone(expression)) {
    return Literal(duckdb::ExpressionExecutor::EvaluateScalar(context_, expression, true));
  }
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_COLUMN_REF:
      TypeName(expression.return_type);
      if (!may_be_inexact) RequireExact(*ColumnOf(expression));
      return NameOf(*ColumnOf(expression));
    case ExpressionClass::BOUND_CONSTANT:
      return Literal(expression.Cast<duckdb::BoundConstantExpression>().value);
    case ExpressionClass::BOUND_CAST:
      return WriteCast(expression.Cast<duckdb::BoundCastExpression>(), may_be_inexact);
    case ExpressionClass::BOUND_FUNCTION:
      return WriteFunction(expression.Cast<Function>(), may_be_inexact);
    case ExpressionClass::BOUND_OPERATOR:
      return WriteOperator(expression.Cast<duckdb::BoundOperatorExpression>(), may_be_inexact);
    case ExpressionClass::BOUND_COMPARISON: {
      const auto& test = expression.Cast<duckdb::BoundComparisonExpression>();
      return Compared(Exact(*test.left), test.GetExpressionType(), Exact(*test.right));
    }
    case ExpressionClass::BOUND_BETWEEN: {
      const auto& range = expression.Cast<duckdb::BoundBetweenExpression>();
      const std::string value = Exact(*range.input);
      return fmt::format("({} AND {})",
                         Compared(value, range.LowerComparisonType(), Exact(*range.lower)),
                         Compared(value, range.UpperComparisonType(), Exact(*range.upper)));
    }
    case ExpressionClass::BOUND_CONJUNCTION: {
      const bool is_and = expression.GetExpressionType() == ExpressionType::CONJUNCTION_AND;
      const auto& terms = expression.Cast<duckdb::BoundConjunctionExpression>().children;
      return fmt::format("({})", fmt::join(Exact(terms), is_and ? " AND " : " OR "));
    }
    case ExpressionClass::BOUND_CASE: {
      const auto& choice = expression.Cast<duckdb::BoundCaseExpression>();
      std::string text = "CASE";
      for (const duckdb::BoundCaseCheck& check : choice.case_checks) {
        text += fmt::format(" WHEN {} THEN {}", Exact(*check.when_expr),
                            Write(*check.then_expr, may_be_inexact));
      }
      return fmt::format("{} ELSE {} END", text, Write(*choice.else_expr, may_be_inexact));
    }
    default:
      throw Refusal("the expression " + expression.ToString());
  }
}

std::string ExpressionWriter::WriteCast(const duckdb::BoundCastExpression& cast,
                                        bool may_be_inexact) const {
  if (cast.try_cast) throw Refusal("TRY_CAST");
  const LogicalType& from = cast.child->return_type;
  for (const LogicalType* type : {&from, &cast.return_type}) {
    RequireUtc(*type, "a cast to or from TIMESTAMPTZ");
  }
  return Converted(Write(*cast.child, may_be_inexact), from, cast.return_type);
}

std::string ExpressionWriter::WriteOperator(const duckdb::BoundOperatorExpression& call,
                                            bool may_be_inexact) const {
  const ExpressionType kind = call.GetExpressionType();
  std::vector<std::string> values;
  for (const ExpressionPtr& child : call.children) {
    values.push_back(Write(*child, may_be_inexact && kind == ExpressionType::OPERATOR_COALESCE));
  }
  switch (kind) {
    case ExpressionType::OPERATOR_NOT:
      return fmt::format("(NOT {})", values[0]);
    case ExpressionType::OPERATOR_IS_NULL:
      return fmt::format("({} IS NULL)", values[0]);
    case ExpressionType::OPERATOR_IS_NOT_NULL:
      return fmt::format("(NOT ({} IS NULL))", values[0]);
    case ExpressionType::OPERATOR_COALESCE:
      return fmt::format("COALESCE({})", fmt::join(values, ", "));
    case ExpressionType::COMPARE_IN:
    case ExpressionType::COMPARE_NOT_IN:
      // Spark looks a long list up in a set, which tells -0.0 from 0.0.
      if (IsFloating(call.children[0]->return_type)) throw Refusal("IN with a list of DOUBLE");
      return fmt::format("({}({} IN ({})))", kind == ExpressionType::COMPARE_IN ? "" : "NOT ",
                         values[0], fmt::join(values.begin() + 1, values.end(), ", "));
    default:
      throw Refusal(kind == ExpressionType::OPERATOR_TRY ? "TRY"
                                                         : "the expression " + call.ToString());
  }
}

}  // namespace weir::views::spark
