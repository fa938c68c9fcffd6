#include "codec/mysql_types.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "codec/connect_schema.h"
#include "codec/scalar_text.h"
#include "codec/utf8.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using enum TypeKind;

struct MysqlMapping {
  std::string_view name;
  TypeKind kind;
  std::optional<int64_t> jdbc;
};

// Canal prints a TIMESTAMP in its own time zone and does not say which, so it has none here.
constexpr auto kMysqlMappings = std::to_array<MysqlMapping>({
    {"tinyint", kLong, -6},    {"smallint", kLong, 5},  {"mediumint", kLong},
    {"int", kLong, 4},         {"integer", kLong},      {"bigint", kLong, -5},
    {"bit", kLong, -7},        {"year", kLong},         {"float", kDouble, 6},
    {"real", kDouble, 7},      {"double", kDouble, 8},  {"boolean", kBoolean, 16},
    {"date", kDate, 91},       {"time", kTime, 92},     {"datetime", kTimestamp, 93},
    {"timestamp", kTimestamp}, {"binary", kBinary, -2}, {"varbinary", kBinary, -3},
    {"tinyblob", kBinary},     {"blob", kBinary, 2004}, {"mediumblob", kBinary},
    {"longblob", kBinary, -4}, {"char", kString},       {"varchar", kString},
    {"tinytext", kString},     {"text", kString},       {"mediumtext", kString},
    {"longtext", kString},
});

// Of enum('a','it''s').
std::vector<std::string> ParseLabels(std::string_view list) {
  std::vector<std::string> labels;
  bool quoted = false;
  for (size_t at = 0; at < list.size(); ++at) {
    if (list[at] != '\'') {
      if (quoted) labels.back() += list[at];
    } else if (quoted && list.substr(at).starts_with("''")) {
      labels.back() += list[at++];
    } else {
      quoted = !quoted;
      if (quoted) labels.emplace_back();
    }
  }
  return labels;
}

// Of decimal(10,2) or decimal(10).
Type ParseMysqlDecimal(std::string_view rest) {
  std::array<int64_t, 2> numbers{};
  size_t index = 0;
  for (const char c : rest.substr(0, rest.find(')'))) {
    if (c == ',') index = 1;
    if (c >= '0' && c <= '9' && numbers[index] < 1000)
      numbers[index] = (numbers[index] * 10) + (c - '0');
  }
  return DecimalOrText(numbers[0], numbers[1]);
}

std::string Quoted(const Type& type, std::string_view cell) {
  std::string json;
  PrintQuoted(type, cell, 0, 0, json);
  return json;
}

// Canal makes a character of each byte.
std::string FromLatin1(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char32_t c = TakeCodePoint(text);
    if (c > 0xff) {
      throw Error(ErrorKind::kInvalid, "is a BLOB, but its value is text; declare it as VARCHAR");
    }
    bytes += static_cast<char>(c);
  }
  return bytes;
}

std::optional<std::string> LabelsOf(std::string_view text, const MysqlType& type) {
  uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault != std::errc() || end != text.end()) return std::nullopt;
  if (!type.is_set) {
    if (number > type.labels.size()) return std::nullopt;
    return number == 0 ? "" : type.labels[number - 1];  // MySQL stores an invalid label as 0.
  }
  std::string members;
  for (size_t bit = 0; number != 0; ++bit, number >>= 1U) {
    if (bit == type.labels.size()) return std::nullopt;
    if ((number & 1U) != 0) members += type.labels[bit] + (number > 1 ? "," : "");
  }
  return members;
}

}  // namespace

MysqlType MysqlType::Parse(std::string_view name, std::optional<int64_t> jdbc) {
  const std::string base = FoldCase(name.substr(0, name.find_first_of("( ")));
  const std::string_view rest = name.substr(base.size());
  if (base == "decimal" || base == "numeric") return {ParseMysqlDecimal(rest)};
  if (base == "json") return {StoredType("JSON")};
  if ((base == "bigint" && FoldCase(rest).find("unsigned") != std::string::npos) ||
      (base == "bit" && rest == "(64)")) {
    return {DecimalOrText(20, 0)};
  }
  if (base == "enum" || base == "set") return {{}, ParseLabels(rest), base == "set"};
  const auto* found = std::ranges::find(kMysqlMappings, base, &MysqlMapping::name);
  if (found == kMysqlMappings.end() && jdbc)
    found = std::ranges::find(kMysqlMappings, jdbc, &MysqlMapping::jdbc);
  return {{found != kMysqlMappings.end() ? found->kind : kString}};
}

std::optional<std::string> MysqlType::Rewrite(std::string_view text, const Type& column,
                                              JsonParser& parser) const {
  switch (column.kind) {
    case kBoolean:
      if (text != "0" && text != "1") return std::nullopt;
      return text == "1" ? "true" : "false";
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      return text.starts_with("0000-00-00") ? std::optional("null") : std::nullopt;
    case kBinary:
      return Quoted(column, FromLatin1(text));
    case kString:
      if (column.logical == "JSON" && parser.ParseValue(text, text.end())) return std::string(text);
      if (const auto label = labels.empty() ? std::nullopt : LabelsOf(text, *this)) {
        return Quoted(column, *label);
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace weir::codec
