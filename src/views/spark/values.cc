#include "views/spark/values.h"

#include <cmath>

#include "sql/errors.h"

namespace weir::views::spark {
namespace {

constexpr int kMaxDigits = 38;
constexpr int kDoubleDigits = std::numeric_limits<double>::digits10;
constexpr int64_t kLargestExactInteger = int64_t{1} << std::numeric_limits<double>::digits;
constexpr int kLastYear = 9999;

std::string Quoted(const std::string& text) { return duckdb::KeywordHelper::WriteQuoted(text); }

std::string FloatText(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return fmt::to_string(value);
}

std::string TemporalText(const Value& value) {
  using duckdb::Date;
  using duckdb::Timestamp;
  const bool is_date = value.type().id() == LogicalTypeId::DATE;
  const duckdb::timestamp_t time(is_date ? 0 : value.GetValueUnsafe<int64_t>());
  const duckdb::date_t day =
      is_date ? value.GetValueUnsafe<duckdb::date_t>() : Timestamp::GetDate(time);
  if (!Date::IsFinite(day) || Date::ExtractYear(day) < 1 || Date::ExtractYear(day) > kLastYear) {
    throw Refusal(fmt::format("the date {}", Date::ToString(day)));
  }
  return is_date ? Date::ToString(day) : Timestamp::ToString(time);
}

// DuckDB rounds each half of a 128-bit integer by itself, and then their sum.
std::string WholeToDouble(std::string_view whole, const LogicalType& type) {
  if (type.InternalType() != duckdb::PhysicalType::INT128) return As(whole, LogicalType::DOUBLE);
  constexpr std::string_view kHalf = "18446744073709551616";
  const std::string lower = fmt::format("(({0} % {1} + {1}) % {1})", whole, kHalf);
  return fmt::format(
      "CASE WHEN {0} < 0 AND {0} >= -{1} THEN -CAST(-1 - {0} AS DOUBLE) - 1 "
      "ELSE CAST({2} AS DOUBLE) + CAST({0} - {2} AS DOUBLE) END",
      whole, kHalf, lower);
}

// Spark gives the nearest DOUBLE. So does DuckDB while the digits fit one, and past that it adds
// the whole part and the fraction.
std::string ExactToDouble(std::string_view value, const LogicalType& type) {
  const int scale = ScaleForDouble(type);
  if (scale == 0) return WholeToDouble(value, type);
  if (duckdb::DecimalType::GetWidth(type) <= kDoubleDigits) return As(value, LogicalType::DOUBLE);
  const std::string whole = As(fmt::format("{0} - {0} % 1", value), LogicalType::HUGEINT);
  const Value limit = Value::DECIMAL(kLargestExactInteger, 18, static_cast<uint8_t>(scale));
  return fmt::format(
      "CASE WHEN {0} BETWEEN -{1} AND {1} THEN CAST({0} AS DOUBLE) "
      "ELSE {2} + CAST({0} % 1 AS DOUBLE) END",
      value, limit.ToString(), WholeToDouble(whole, type));
}

}  // namespace

sql::SqlError Refusal(std::string_view what) {
  return sql::Failure(sql::kFeatureNotSupported,
                      "engine = 'spark' is refused, since the query may mean something else on "
                      "Spark: it uses {}",
                      what);
}

bool IsFloating(const LogicalType& type) {
  return type.id() == LogicalTypeId::DOUBLE || type.id() == LogicalTypeId::FLOAT;
}

bool IsTemporal(const LogicalType& type) {
  return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
         type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

int ScaleOf(const LogicalType& type) {
  return type.id() == LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
}

int ScaleForDouble(const LogicalType& type) {
  if (ScaleOf(type) <= kDoubleDigits) return ScaleOf(type);
  throw Refusal(fmt::format("{} as a DOUBLE", type.ToString()));
}

std::string TypeName(const LogicalType& type) {
  using enum LogicalTypeId;
  if (type.id() == VARCHAR && !duckdb::StringType::GetCollation(type).empty()) {
    throw Refusal("the collation " + duckdb::StringType::GetCollation(type));
  }
  if (type.id() == HUGEINT) return "DECIMAL(38,0)";
  if (type.id() == SQLNULL) return "INTEGER";
  const bool is_shared = IsExactNumber(type) || IsFloating(type) || IsTemporal(type) ||
                         type.id() == BOOLEAN || type.id() == VARCHAR || type.id() == BLOB;
  if (!is_shared || type.HasAlias()) throw Refusal("the type " + type.ToString());
  return type.ToString();
}

std::string As(std::string_view value, const LogicalType& type) {
  return fmt::format("CAST({} AS {})", value, TypeName(type));
}

std::string Widened(std::string_view value, const LogicalType& type) {
  return As(value, LogicalType::DECIMAL(kMaxDigits, static_cast<uint8_t>(ScaleOf(type))));
}

std::string Unprunable(std::string_view value, const LogicalType& type) {
  if (!IsFloating(type)) return std::string(value);
  return fmt::format("({} * {})", value, As("1", type));
}

std::string Literal(const Value& value) {
  const LogicalType& type = value.type();
  TypeName(type);
  if (value.IsNull()) return As("NULL", type);
  if (type.id() == LogicalTypeId::BLOB) throw Refusal("a constant of the type BLOB");
  if (type.id() == LogicalTypeId::BOOLEAN) return value.ToString();
  if (type.id() == LogicalTypeId::VARCHAR) return Quoted(duckdb::StringValue::Get(value));
  if (IsFloating(type)) return As(Quoted(FloatText(value.GetValue<double>())), type);
  return As(Quoted(IsTemporal(type) ? TemporalText(value) : value.ToString()), type);
}

std::string Ordinary(std::string_view value, const LogicalType& type) {
  const bool is_date = type.id() == LogicalTypeId::DATE;
  return fmt::format(
      "CASE WHEN {0} < {1} OR {0} > {2} "
      "THEN RAISE_ERROR('a date is infinite, or outside the years 1 to 9999') ELSE {0} END",
      value, As("'0001-01-01'", type),
      As(is_date ? "'9999-12-31'" : "'9999-12-31 23:59:59.999999'", type));
}

std::string Converted(std::string_view value, const LogicalType& from, const LogicalType& to) {
  if (from == to || from.id() == LogicalTypeId::SQLNULL) return As(value, to);
  if (IsTemporal(from) && IsTemporal(to)) return As(Ordinary(value, from), to);
  if (IsExactNumber(from) && to.id() == LogicalTypeId::DOUBLE) return ExactToDouble(value, from);
  if (IsExactNumber(from) && IsExactNumber(to)) {
    // Both round to a DECIMAL, but Spark cuts off for an integer.
    return As(ScaleOf(from) > 0 && to.IsIntegral() ? Widened(value, to) : value, to);
  }
  if ((from.id() == LogicalTypeId::FLOAT && to.id() == LogicalTypeId::DOUBLE) ||
      (from.id() == LogicalTypeId::BOOLEAN && to.IsIntegral()) ||
      (from.IsIntegral() && to.id() == LogicalTypeId::VARCHAR)) {
    return As(value, to);
  }
  throw Refusal(fmt::format("a cast from {} to {}", from.ToString(), to.ToString()));
}

}  // namespace weir::views::spark
