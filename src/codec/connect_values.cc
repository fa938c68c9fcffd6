#include "codec/connect_values.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "codec/number_text.h"
#include "codec/scalar_text.h"
#include "codec/time_text.h"

namespace weir::codec {
namespace {

using enum TypeKind;

constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";

// The same as bytes in base64 and in hex, and as an hstore.
constexpr std::array<std::string_view, 4> kPlaceholders = {
    kPlaceholder, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})"};
constexpr std::string_view kPlaceholderUuid =
    "b68a35a7-17ad-35b3-af2a-ae46edb4545a";  // In a UUID[].

// PostgreSQL lets a NUMERIC be declared with 1,000 digits.
constexpr size_t kMaxDecimalBytes = 512;
constexpr int64_t kMaxScale = 1000;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
constexpr int64_t kDayOfYearOne = -719'162;  // 0001-01-01
constexpr int64_t kLastDay = 2'932'896;      // 9999-12-31

bool IsNumeric(const FieldNode* column) {
  return column != nullptr && column->kind >= kInt && column->kind <= kDecimal;
}

bool Is(const FieldNode* column, TypeKind kind) {
  return column != nullptr && column->kind == kind;
}

// The digits of a big-endian unsigned integer, by long division.
std::string DecimalDigitsOf(std::string bytes) {
  std::string digits;
  for (size_t first = 0; (first = bytes.find_first_not_of('\0', first)) != std::string::npos;) {
    unsigned rest = 0;
    for (size_t i = first; i < bytes.size(); ++i) {
      rest = (rest << 8U) | static_cast<uint8_t>(bytes[i]);
      bytes[i] = static_cast<char>(rest / 10);
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
  }
  return digits.empty() ? "0" : std::string(digits.rbegin(), digits.rend());
}

void Negate(std::string& bytes) {
  unsigned carry = 1;
  for (size_t i = bytes.size(); i-- > 0; carry >>= 8U) {
    carry += static_cast<uint8_t>(~static_cast<uint8_t>(bytes[i]));
    bytes[i] = static_cast<char>(carry);
  }
}

bool PrintDecimal(std::string_view base64, int64_t scale, std::string& out) {
  std::optional<std::string> bytes = FromBase64(base64);
  if (!bytes || bytes->empty()) return false;
  if (bytes->size() > kMaxDecimalBytes || scale > kMaxScale || scale < -kMaxScale) {
    throw Error(ErrorKind::kInvalid,
                "is a decimal of more than {} bytes, or with a scale beyond {}", kMaxDecimalBytes,
                kMaxScale);
  }
  const bool negative = static_cast<uint8_t>(bytes->front()) >= 0x80;
  if (negative) Negate(*bytes);
  std::string digits = DecimalDigitsOf(std::move(*bytes));
  if (scale < 0 && digits != "0") digits.append(-scale, '0');
  if (scale > 0) {
    digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
    digits.insert(digits.size() - scale, 1, '.');
  }
  out += negative ? "\"-" : "\"";
  out += digits;
  out += '"';
  return true;
}

bool PrintBits(std::string_view base64, std::string& out) {
  const std::optional<std::string> bytes = FromBase64(base64);
  if (!bytes || bytes->size() > sizeof(Int128)) return false;
  out += DecimalDigitsOf({bytes->rbegin(), bytes->rend()});
  return true;
}

// The values of a column whose events have no schema, or one that says only that they are integers.
ConnectType AssumedFor(const Type& type) {
  if (type.kind == kDate) return {.encoding = ConnectEncoding::kDays};
  if (type.kind == kTime)
    return {.encoding = ConnectEncoding::kClock, .ticks_per_second = kMicrosPerSecond};
  if (type.kind != kTimestamp && type.kind != kTimestampTz) return {};
  return {.encoding = ConnectEncoding::kInstant,
          .ticks_per_second = type.logical.empty() ? kMicrosPerSecond : 1000};
}

// Rounds down, so that a time just before the epoch stays before it.
Int128 MicrosOf(int64_t ticks, const ConnectType& wire) {
  if (wire.encoding == ConnectEncoding::kDays) return Int128{ticks} * kMicrosPerDay;
  const Int128 scaled = Int128{ticks} * kMicrosPerSecond;
  return (scaled / wire.ticks_per_second) - (scaled % wire.ticks_per_second < 0 ? 1 : 0);
}

bool PrintTicks(int64_t ticks, const ConnectType& wire, std::string& out) {
  const bool is_day = wire.encoding == ConnectEncoding::kDays;
  const bool is_clock = wire.encoding == ConnectEncoding::kClock;
  if (!is_day && !is_clock && wire.encoding != ConnectEncoding::kInstant) return false;
  const Int128 micros = MicrosOf(ticks, wire);
  const int64_t first = is_clock ? 0 : kDayOfYearOne * kMicrosPerDay;
  const int64_t end = is_clock ? kMicrosPerDay : (kLastDay + 1) * kMicrosPerDay;
  if (micros < first || micros >= end) {
    throw Error(
        ErrorKind::kInvalid,
        "has the value {}, which is not within {}; to keep such values, declare it as BIGINT",
        ticks, is_clock ? "a day" : "the years 1 to 9999");
  }
  const Type type{is_day ? kDate : (is_clock ? kTime : kTimestamp)};
  out += '"';
  PrintTime(type.kind, is_day ? ticks : static_cast<int64_t>(micros), NaturalStyle(type), out);
  out += '"';
  return true;
}

bool RewriteInteger(int64_t integer, const ConnectType* wire, const FieldNode* column,
                    std::string& out) {
  if (IsNumeric(column)) return false;
  if (Is(column, kBoolean) && (integer == 0 || integer == 1)) {  // MySQL's TINYINT(1).
    out += integer == 1 ? "true" : "false";
    return true;
  }
  if (wire != nullptr && wire->encoding != ConnectEncoding::kPlain)
    return PrintTicks(integer, *wire, out);
  return column != nullptr && PrintTicks(integer, AssumedFor(column->field->type), out);
}

// A struct that stands for one value: a decimal with its own scale, or a geometry as a BLOB.
bool RewriteWrapped(const JsonNode& node, const ConnectType* wire, const FieldNode* column,
                    std::string& out) {
  if (wire != nullptr ? wire->encoding == ConnectEncoding::kUnscaled : IsNumeric(column)) {
    const std::optional<int64_t> scale = MemberOf<int64_t>(node.value, "scale");
    return scale && PrintDecimal(TextOf(node.value, "value"), *scale, out);
  }
  const std::optional<JsonNode> wkb = Is(column, kBinary) ? node.Find("wkb") : std::nullopt;
  if (wkb) out += wkb->text;
  return wkb.has_value();
}

bool SpellsPlaceholder(simdjson::dom::array numbers) {
  const char* expected = kPlaceholder.data();
  for (const JsonValue element : numbers) {
    double number = 0;
    if (element.get(number) != simdjson::SUCCESS || number != *expected++) return false;
  }
  return true;
}

}  // namespace

bool IsUnavailable(JsonValue value) {
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    return text.size() >= kPlaceholder.size() &&
           std::ranges::find(kPlaceholders, text) != kPlaceholders.end();
  }
  if (value.is_object()) return TextOf(value, kPlaceholder) == kPlaceholder;
  simdjson::dom::array array;
  if (value.get(array) != simdjson::SUCCESS) return false;
  if (array.size() == kPlaceholder.size()) return SpellsPlaceholder(array);
  if (array.size() != 1) return false;
  const JsonValue only = *array.begin();
  return only.is_string() &&
         (IsUnavailable(only) || only.get_string().value_unsafe() == kPlaceholderUuid);
}

void ConnectValues::Rewrite(const JsonNode& node, const ConnectType* wire, const FieldNode* column,
                            std::string& out) {
  const auto expects = [&](TypeKind kind) {
    return Is(column, kind) || (wire != nullptr && wire->type.kind == kind);
  };
  switch (node.value.type()) {
    case JsonKind::STRING:
      if (RewriteString(node.value.get_string().value_unsafe(), wire, column, out)) return;
      break;
    case JsonKind::INT64:
      if (RewriteInteger(node.value.get_int64().value_unsafe(), wire, column, out)) return;
      break;
    case JsonKind::OBJECT:
      if (RewriteWrapped(node, wire, column, out)) return;
      if (expects(kStruct) || expects(kMap)) return RewriteMembers(node, wire, column, out);
      break;
    case JsonKind::ARRAY:
      if (expects(kList)) return RewriteElements(node, wire, column, out);
      break;
    default:
      break;
  }
  out += node.text;
}

void ConnectValues::RewriteMembers(const JsonNode& node, const ConnectType* wire,
                                   const FieldNode* column, std::string& out) {
  size_t index = 0;
  out += '{';
  node.ForEachMember([&](std::string_view key, const JsonNode& member) {
    if (index > 0) out += ',';
    PrintString(key, 0, out);
    out += ':';
    const ConnectType* its_wire = nullptr;
    if (wire != nullptr) its_wire = wire->Find(wire->type.kind == kMap ? "value" : key, index);
    const FieldNode* its_column = Is(column, kMap) ? &column->children.back() : nullptr;
    if (Is(column, kStruct)) its_column = column->Find(key, true);
    Rewrite(member, its_wire, its_column, out);
    ++index;
  });
  out += '}';
}

void ConnectValues::RewriteElements(const JsonNode& node, const ConnectType* wire,
                                    const FieldNode* column, std::string& out) {
  const ConnectType* its_wire = wire != nullptr ? wire->Find("element") : nullptr;
  const FieldNode* its_column = Is(column, kList) ? column->children.data() : nullptr;
  out += '[';
  const size_t start = out.size();
  node.ForEachElement([&](const JsonNode& element) {
    if (out.size() > start) out += ',';
    Rewrite(element, its_wire, its_column, out);
  });
  out += ']';
}

bool ConnectValues::RewriteString(std::string_view text, const ConnectType* wire,
                                  const FieldNode* column, std::string& out) {
  if (wire != nullptr && wire->encoding == ConnectEncoding::kUnscaled) {
    return PrintDecimal(text, wire->type.scale, out);
  }
  if (wire != nullptr && wire->encoding == ConnectEncoding::kBits) {
    return IsNumeric(column) && PrintBits(text, out);
  }
  if (wire == nullptr && column == nullptr) return false;
  const Type& type = column != nullptr ? column->field->type : wire->type;
  if (wire == nullptr && type.kind == kDecimal) {
    return IsBase64Decimal(text, column->id) && PrintDecimal(text, type.scale, out);
  }
  if ((type.kind == kDate || type.kind == kTime) && text.ends_with('Z')) {  // IsoDate and IsoTime.
    PrintString(text.substr(0, text.size() - 1), 0, out);
    return true;
  }
  if (type.logical != "JSON" || !parser_.ParseValue(text, text.end())) return false;
  out += text;
  return true;
}

// "1234" is both a number and base64. It is what the column's last value was that was only one of
// the two, or else a number: few decimals are all digits in base64.
bool ConnectValues::IsBase64Decimal(std::string_view text, FieldId column) {
  const bool is_base64 = !text.empty() && FromBase64(text);
  if (is_base64 == NumberToken::Parse(text).has_value()) return base64_decimals_.contains(column);
  if (is_base64) {
    base64_decimals_.insert(column);
  } else {
    base64_decimals_.erase(column);
  }
  return is_base64;
}

}  // namespace weir::codec
