// The scalar functions that are allowed, by their names after the optimizer's rewrites.
#include <duckdb/function/scalar/struct_utils.hpp>
#include <fmt/ranges.h>

#include "base/text.h"
#include "views/spark/expressions.h"

namespace weir::views::spark {
namespace {

// Null unless it is a constant other than NULL.
const Value* ConstantOf(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return nullptr;
  const Value& value = expression.Cast<duckdb::BoundConstantExpression>().value;
  return value.IsNull() ? nullptr : &value;
}

// Spark's positions and lengths are of the type INTEGER.
std::optional<int64_t> CountOf(const Expression& expression, int64_t least) {
  const Value* value = ConstantOf(expression);
  if (value == nullptr) return std::nullopt;
  const auto count = value->GetValue<int64_t>();
  return count >= least && count <= INT32_MAX / 2 ? std::optional(count) : std::nullopt;
}

bool IsText(const ExpressionPtr& value) {
  return value->return_type.id() == LogicalTypeId::VARCHAR;
}

bool ReadsField(const Expression& expression) {
  return expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION &&
         IsAmong(expression.Cast<duckdb::BoundFunctionExpression>().function.name,
                 {"struct_extract", "struct_extract_at"});
}

std::string FieldPath(const Expression& expression) {
  if (const ColumnBinding* column = ColumnOf(expression)) return NameOf(*column);
  if (!ReadsField(expression)) throw Refusal("the type " + expression.return_type.ToString());
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  const std::string& field = duckdb::StructType::GetChildName(
      call.children[0]->return_type, call.bind_info->Cast<duckdb::StructExtractBindData>().index);
  return FieldPath(*call.children[0]) + "." + duckdb::KeywordHelper::WriteQuoted(field, '"');
}

// Spark's own negation of a DECIMAL keeps only 34 digits.
std::optional<std::string> OfOneNumber(const std::string& name, const std::string& value,
                                       const LogicalType& type) {
  const bool is_floating = IsFloating(type);
  if (name == "+") return value;
  if (name == "-") return fmt::format(fmt::runtime(is_floating ? "-({})" : "0 - {}"), value);
  if (name == "abs" || name == "@") {
    return is_floating ? fmt::format("ABS({})", value)
                       : fmt::format("CASE WHEN {0} < 0 THEN 0 - {0} ELSE {0} END", value);
  }
  if (is_floating || !IsAmong(name, {"floor", "ceil", "ceiling", "round"})) return std::nullopt;
  return fmt::format("{}({})", name, value);
}

// Spark fails on a division by zero. DuckDB gives NULL for integers, and otherwise as IEEE 754
// says.
std::optional<std::string> OfTwoNumbers(const std::string& name, const std::string& left,
                                        const std::string& right, const LogicalType& type) {
  if (IsAmong(name, {"+", "-", "*"})) return fmt::format("{} {} {}", left, name, right);
  if (name == "/" && type.id() == LogicalTypeId::DOUBLE) {
    return fmt::format("CASE WHEN {1} = 0 THEN {0} * POWER({1}, -1) ELSE {0} / {1} END", left,
                       right);
  }
  if (!IsAmong(name, {"//", "%"}) || !type.IsIntegral() || type.id() == LogicalTypeId::HUGEINT) {
    return std::nullopt;
  }
  return fmt::format("CASE WHEN {1} <> 0 THEN {0} {2} {1} END", left, right, name);
}

}  // namespace

std::string ExpressionWriter::WriteFunction(const Function& call, bool may_be_inexact) const {
  std::optional<std::string> text = WriteOfAnyType(call);
  if (!text && !call.children.empty()) {
    text = WriteArithmetic(call, may_be_inexact);
    if (!text) text = WriteOfText(call);
    if (!text) text = WriteOfTime(call);
  }
  if (!text) throw Refusal(DescribeCall(call.function.name, call.children));

  // A cast would hide a condition from Iceberg, and NULL of no type fits anywhere.
  const LogicalTypeId type = call.return_type.id();
  if (type == LogicalTypeId::BOOLEAN || type == LogicalTypeId::SQLNULL) return "(" + *text + ")";
  return As(*text, call.return_type);
}

std::optional<std::string> ExpressionWriter::WriteOfAnyType(const Function& call) const {
  const std::string& name = call.function.name;
  if (ReadsField(call)) return Unprunable(FieldPath(call), call.return_type);
  if (name == "error") return fmt::format("RAISE_ERROR({})", Exact(*call.children[0]));
  if (IsAmong(name, {"least", "greatest"}) && !IsFloating(call.return_type) &&
      call.children.size() > 1) {
    return fmt::format("{}({})", name, fmt::join(Exact(call.children), ", "));
  }
  if (name != "constant_or_null") return std::nullopt;
  const std::vector<std::string> values = Exact(call.children);
  return fmt::format("CASE WHEN {} IS NULL THEN NULL ELSE {} END",
                     fmt::join(values.begin() + 1, values.end(), " IS NULL OR "), values[0]);
}

std::optional<std::string> ExpressionWriter::WriteArithmetic(const Function& call,
                                                             bool may_be_inexact) const {
  const std::string& name = call.function.name;
  const engine::Expressions& terms = call.children;
  const auto is_number = [](const ExpressionPtr& term) {
    return IsExactNumber(term->return_type) || IsFloating(term->return_type);
  };
  if (terms.size() > 2 || !std::ranges::all_of(terms, is_number)) return std::nullopt;
  const std::string first = Write(*terms[0], may_be_inexact);
  if (terms.size() == 1) return OfOneNumber(name, first, terms[0]->return_type);
  if (const auto digits = name == "round" ? CountOf(*terms[1], 0) : std::nullopt;
      digits && IsExactNumber(terms[0]->return_type)) {
    return fmt::format("ROUND({}, {})", first,
                       std::min<int64_t>(*digits, ScaleOf(terms[0]->return_type)));
  }
  return OfTwoNumbers(name, first, Write(*terms[1], may_be_inexact), call.return_type);
}

// Both count characters as code points, and compare them by their bytes.
std::optional<std::string> ExpressionWriter::WriteOfText(const Function& call) const {
  static const std::map<std::string, std::string> kSame = {
      {"length", "LENGTH"},           {"len", "LENGTH"},          {"char_length", "LENGTH"},
      {"character_length", "LENGTH"}, {"prefix", "STARTS_WITH"},  {"starts_with", "STARTS_WITH"},
      {"suffix", "ENDS_WITH"},        {"ends_with", "ENDS_WITH"}, {"contains", "CONTAINS"},
      {"replace", "REPLACE"}};
  const std::string& name = call.function.name;
  const engine::Expressions& values = call.children;
  if (IsAmong(name, {"substring", "substr"}) && IsText(values[0])) {
    const std::optional<int64_t> start = CountOf(*values[1], 1);
    const std::optional<int64_t> length =
        values.size() > 2 ? CountOf(*values[2], 0) : INT32_MAX / 2;
    if (!start || !length) throw Refusal(name + "() at places that are not positive constants");
    return fmt::format("SUBSTRING({}, {}, {})", Exact(*values[0]), *start, *length);
  }
  if (!std::ranges::all_of(values, IsText)) return std::nullopt;
  if (const auto same = kSame.find(name); same != kSame.end()) {
    return fmt::format("{}({})", same->second, fmt::join(Exact(values), ", "));
  }
  if (name == "||") return fmt::format("{}", fmt::join(Exact(values), " || "));
  if (name == "concat") {
    return fmt::format("COALESCE({}, '')", fmt::join(Exact(values), ", '') || COALESCE("));
  }
  if (!IsAmong(name, {"~~", "!~~"})) return std::nullopt;

  // On Spark a backslash escapes what follows it.
  return fmt::format(R"({}({} LIKE REPLACE({}, '\', '\\')))", name == "~~" ? "" : "NOT ",
                     Exact(*values[0]), Exact(*values[1]));
}

std::optional<std::string> ExpressionWriter::WriteOfTime(const Function& call) const {
  const std::string& name = call.function.name;
  const engine::Expressions& values = call.children;
  const auto timestamp = [&](const Expression& value) {
    RequireUtc(value.return_type, name + "() of a TIMESTAMPTZ");
    return As(Ordinary(Exact(value), value.return_type), LogicalType::TIMESTAMP);
  };
  const std::initializer_list<std::string_view> units = {"year", "quarter", "month",
                                                         "day",  "hour",    "minute"};
  if (IsAmong(name, units) && values.size() == 1 && IsTemporal(values[0]->return_type)) {
    return fmt::format("{}({})", name, timestamp(*values[0]));
  }
  if (values.size() != 2) return std::nullopt;

  if (const Value* given = ConstantOf(*values[0]);
      given != nullptr && IsText(values[0]) && IsTemporal(values[1]->return_type)) {
    const std::string unit = FoldCase(given->ToString());
    if (IsAmong(name, {"date_part", "datepart"}) && IsAmong(unit, units)) {
      return fmt::format("{}({})", unit, timestamp(*values[1]));
    }
    if (IsAmong(name, {"date_trunc", "datetrunc"}) &&
        (IsAmong(unit, units) || IsAmong(unit, {"week", "second"}))) {
      return fmt::format("DATE_TRUNC('{}', {})", unit, timestamp(*values[1]));
    }
    throw Refusal(fmt::format("{}('{}', ...)", name, unit));
  }

  const Value* step = ConstantOf(*values[1]);
  if (!IsAmong(name, {"+", "-"}) || step == nullptr || !IsTemporal(values[0]->return_type)) {
    return std::nullopt;
  }
  duckdb::interval_t span{};
  if (step->type().id() == LogicalTypeId::INTEGER) {
    span.days = step->GetValue<int32_t>();
  } else if (step->type().id() == LogicalTypeId::INTERVAL) {
    span = step->GetValue<duckdb::interval_t>();
  } else {
    return std::nullopt;
  }
  // In which order ICU takes the parts of a mixed one is its own affair.
  if (span.months != 0 && (span.days != 0 || span.micros != 0)) {
    throw Refusal("an interval of both months and smaller units");
  }
  return fmt::format(
      "{0} {1} INTERVAL '{2}' MONTH {1} INTERVAL '{3}' DAY {1} INTERVAL '{4}' MICROSECOND",
      timestamp(*values[0]), name, span.months, span.days, span.micros);
}

}  // namespace weir::views::spark
