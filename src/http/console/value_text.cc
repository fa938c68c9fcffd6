#include "http/console/value_text.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <fmt/ranges.h>

#include <iterator>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "codec/scalar_text.h"

namespace weir::http::console {
namespace {

using enum TypeKind;

Type FixedTypeOf(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::INT32:
      return {kInt};
    case arrow::Type::INT64:
      return {kLong};
    case arrow::Type::FLOAT:
      return {kFloat};
    case arrow::Type::DOUBLE:
      return {kDouble};
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      return {kDecimal, decimal.precision(), decimal.scale()};
    }
    case arrow::Type::DATE32:
      return {kDate};
    case arrow::Type::TIME64:
      return {kTime};
    case arrow::Type::TIMESTAMP:
      return {static_cast<const arrow::TimestampType&>(type).timezone().empty() ? kTimestamp
                                                                                : kTimestampTz};
    case arrow::Type::FIXED_SIZE_BINARY:
      return {kUuid};
    default:
      throw Error(ErrorKind::kInvalid, "the console cannot show the type {}", type.ToString());
  }
}

void AppendFixedText(const arrow::Array& array, int64_t index, std::string& out) {
  const Type type = FixedTypeOf(*array.type());
  const int width = array.type()->byte_width();
  const std::string_view cell(array.data()->GetValues<char>(1, (array.offset() + index) * width),
                              width);
  codec::PrintScalar(type, cell, codec::NaturalStyle(type), out);
}

// "14 months 3 days -01:30:00.25", which SQL reads back as the same interval.
void AppendIntervalText(arrow::MonthDayNanoIntervalType::MonthDayNanos interval, std::string& out) {
  std::vector<std::string> parts;
  const auto add = [&parts](int32_t count, std::string_view unit) {
    if (count != 0) parts.push_back(fmt::format("{} {}{}", count, unit, count == 1 ? "" : "s"));
  };
  add(interval.months, "month");
  add(interval.days, "day");
  const int64_t micros = std::abs(interval.nanoseconds / 1000);
  if (micros != 0 || parts.empty()) {
    const int64_t seconds = micros / 1'000'000;
    std::string fraction = fmt::format(".{:06}", micros % 1'000'000);
    fraction.erase(fraction.find_last_not_of(".0") + 1);
    parts.push_back(fmt::format("{}{:02}:{:02}:{:02}{}", interval.nanoseconds < 0 ? "-" : "",
                                seconds / 3600, seconds / 60 % 60, seconds % 60, fraction));
  }
  fmt::format_to(std::back_inserter(out), "{}", fmt::join(parts, " "));
}

// Whether JSON can hold this text of an element without quotes.
bool StandsBare(const arrow::Array& elements, std::string_view text) {
  const arrow::Type::type id = elements.type_id();
  if (arrow::is_floating(id)) return text.back() >= '0' && text.back() <= '9';
  return id == arrow::Type::BOOL || arrow::is_integer(id) || arrow::is_decimal(id);
}

void AppendListText(const arrow::ListArray& lists, int64_t index, size_t max_bytes,
                    std::string& out) {
  const arrow::Array& elements = *lists.values();
  const int64_t first = lists.value_offset(index);
  std::string text;
  out += '[';
  for (int64_t i = first; i < first + lists.value_length(index) && out.size() <= max_bytes; ++i) {
    if (i > first) out += ',';
    if (elements.IsNull(i)) {
      out += "null";
      continue;
    }
    text.clear();
    AppendValueText(elements, i, max_bytes, text);
    if (StandsBare(elements, text)) {
      out += text;
    } else {
      codec::PrintString(text, 0, out);
    }
  }
  out += ']';
}

}  // namespace

void AppendValueText(const arrow::Array& array, int64_t index, size_t max_bytes, std::string& out) {
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      out += static_cast<const arrow::BooleanArray&>(array).Value(index) ? "true" : "false";
      return;
    case arrow::Type::STRING:
      out += static_cast<const arrow::StringArray&>(array).GetView(index).substr(0, max_bytes + 1);
      return;
    case arrow::Type::BINARY:
      out += "\\x";
      return AppendHex(
          static_cast<const arrow::BinaryArray&>(array).GetView(index).substr(0, max_bytes), out);
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return AppendIntervalText(
          static_cast<const arrow::MonthDayNanoIntervalArray&>(array).Value(index), out);
    case arrow::Type::LIST:
      return AppendListText(static_cast<const arrow::ListArray&>(array), index, max_bytes, out);
    default:
      return AppendFixedText(array, index, out);
  }
}

}  // namespace weir::http::console
