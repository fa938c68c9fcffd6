#include "codec/scalar_text.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/uuid.h"
#include "codec/number_text.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using enum TypeKind;

constexpr Style kUpperUuid = 1;
constexpr Style kUrlSafeBase64 = 1;
constexpr Style kUnpaddedBase64 = 2;

template <typename T>
void SetCell(T value, std::string& cell) {
  cell.assign(reinterpret_cast<const char*>(&value), sizeof value);
}

// Narrows a little-endian integer to the type's cell.
void SetInteger(TypeKind kind, Int128 value, std::string& cell) {
  SetCell(value, cell);
  cell.resize(CellBytes(kind));
}

Int128 IntegerOf(std::string_view cell) {
  if (cell.size() == sizeof(int32_t)) return FromCell<int32_t>(cell);
  return cell.size() == sizeof(int64_t) ? FromCell<int64_t>(cell) : FromCell<Int128>(cell);
}

// The first of `styles` in which the cell prints as `text`.
std::optional<Style> FirstStyle(const Type& type, std::string_view cell, std::string_view text,
                                std::initializer_list<Style> styles) {
  std::string printed;
  for (const Style style : styles) {
    printed.clear();
    PrintScalar(type, cell, style, printed);
    if (printed == text) return style;
  }
  return std::nullopt;
}

bool InRange(const Type& type, Int128 scaled) {
  if (const auto& range = MappingOf(type).range)
    return scaled >= range->min && scaled <= range->max;
  Int128 limit = 1;
  for (int digit = 0; digit < type.precision; ++digit) limit *= 10;
  return scaled > -limit && scaled < limit;
}

Reading ReadExact(const Type& type, std::string_view text, Style preferred, std::string& cell) {
  const std::optional<NumberToken> token = NumberToken::Parse(text);
  const std::optional<Int128> scaled = token ? ToScaled(*token, type.scale) : std::nullopt;
  if (!scaled || !InRange(type, *scaled)) return {};
  SetInteger(type.kind, *scaled, cell);
  return {true, FindScaledStyle(*scaled, type.scale, *token, preferred)};
}

template <typename Real>
Reading ReadReal(std::string_view text, Style preferred, std::string& cell) {
  if (const std::optional<NumberToken> token = NumberToken::Parse(text)) {
    const std::optional<Real> value = ToReal<Real>(*token);
    if (!value) return {};
    SetCell(*value, cell);
    return {true, FindRealStyle(*value, *token, preferred)};
  }
  if (text != "NaN" && text != "Infinity" && text != "-Infinity") return {};
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  const Real infinity = text[0] == '-' ? -kInfinity : kInfinity;
  SetCell(text == "NaN" ? std::numeric_limits<Real>::quiet_NaN() : infinity, cell);
  return {true, preferred};
}

template <typename Real>
void PrintAnyReal(Real value, Style style, std::string& out) {
  if (std::isfinite(value)) return PrintReal(value, style, out);
  if (std::isnan(value)) {
    out += "NaN";
  } else {
    out += value < 0 ? "-Infinity" : "Infinity";
  }
}

Reading ReadTime(const Type& type, std::string_view text, Style preferred, std::string& cell,
                 EpochUnit unit) {
  const bool counts =
      unit != EpochUnit::kNone && type.kind >= kTimestamp && NumberToken::Parse(text);
  const std::optional<ParsedTime> parsed =
      counts ? ParseEpoch(text, unit) : ParseTime(type.kind, text, preferred);
  if (!parsed) return {};
  if (!type.logical.empty()) {
    const int64_t unit_micros = type.logical == "TIMESTAMP_S" ? 1'000'000 : 1000;
    if (parsed->value % unit_micros != 0 || parsed->style.nanos != 0) return {};
  }
  SetInteger(type.kind, parsed->value, cell);
  const Style style = Pack(parsed->style);
  return {true, counts ? FirstStyle(type, cell, text, {style}) : style};
}

Reading ReadUuid(const Type& type, std::string_view text, Style preferred, std::string& cell) {
  try {
    SetCell(Uuid::Parse(text).bytes, cell);
  } catch (const Error&) {
    return {};
  }
  return {true, FirstStyle(type, cell, text, {preferred, preferred ^ kUpperUuid})};
}

void PrintUuid(std::string_view cell, Style style, std::string& out) {
  for (const char c : Uuid{FromCell<decltype(Uuid::bytes)>(cell)}.ToString()) {
    out += style == kUpperUuid && c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
  }
}

// Arrow's decoder stops quietly at a fault, so only text that prints back counts as base64.
Reading ReadBase64(const Type& type, std::string_view text, Style preferred, std::string& cell) {
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.append((4 - (text.size() % 4)) % 4, '=');
  cell = arrow::util::base64_decode(standard);
  const std::optional<Style> style =
      FirstStyle(type, cell, text, {preferred, preferred ^ 1U, preferred ^ 2U, preferred ^ 3U});
  return {style.has_value(), style};
}

void PrintBase64(std::string_view cell, Style style, std::string& out) {
  std::string text = arrow::util::base64_encode(cell);
  if ((style & kUrlSafeBase64) != 0) {
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
  }
  if ((style & kUnpaddedBase64) != 0) std::erase(text, '=');
  out += text;
}

}  // namespace

size_t CellBytes(TypeKind kind) {
  switch (kind) {
    case kBoolean:
      return 1;
    case kInt:
    case kFloat:
    case kDate:
      return 4;
    case kLong:
    case kDouble:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return 8;
    case kDecimal:
    case kUuid:
      return 16;
    default:
      return 0;
  }
}

bool IsQuoted(const Type& type) {
  return type.kind >= kDate && type.kind <= kBinary && type.logical != "JSON";
}

Style NaturalStyle(const Type& type) {
  switch (type.kind) {
    case kFloat:
    case kDouble:
      return Pack(NumberStyle{.notation = Notation::kScript, .exponent_plus = true});
    case kDecimal:
      return Pack(NumberStyle{.min_fraction = static_cast<uint8_t>(type.scale)});
    case kTimestamp:
      return Pack(TimeStyle{.zone = TimeStyle::Zone::kNone});
    default:
      return 0;
  }
}

Reading ReadScalar(const Type& type, std::string_view text, Style preferred, std::string& cell,
                   EpochUnit unit) {
  switch (type.kind) {
    case kBoolean:
      SetCell(text == "true", cell);
      return {text == "true" || text == "false", 0};
    case kInt:
    case kLong:
    case kDecimal:
      return ReadExact(type, text, preferred, cell);
    case kFloat:
      return ReadReal<float>(text, preferred, cell);
    case kDouble:
      return ReadReal<double>(text, preferred, cell);
    case kDate:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return ReadTime(type, text, preferred, cell, unit);
    case kString:
      cell = text;
      return {type.logical != "ENUM" || std::ranges::find(type.labels, text) != type.labels.end(),
              0};
    case kUuid:
      return ReadUuid(type, text, preferred, cell);
    case kBinary:
      return ReadBase64(type, text, preferred, cell);
    default:
      return {};
  }
}

void PrintScalar(const Type& type, std::string_view cell, Style style, std::string& out) {
  switch (type.kind) {
    case kBoolean:
      out += cell[0] != 0 ? std::string_view("true") : std::string_view("false");
      return;
    case kInt:
    case kLong:
    case kDecimal:
      return PrintScaled(IntegerOf(cell), type.scale, style, out);
    case kFloat:
      return PrintAnyReal(FromCell<float>(cell), style, out);
    case kDouble:
      return PrintAnyReal(FromCell<double>(cell), style, out);
    case kDate:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return PrintTime(type.kind, static_cast<int64_t>(IntegerOf(cell)), style, out);
    case kUuid:
      return PrintUuid(cell, style, out);
    case kBinary:
      return PrintBase64(cell, style, out);
    default:
      out += cell;
  }
}

void PrintQuoted(const Type& type, std::string_view cell, Style style, Escaping escaping,
                 std::string& out) {
  if (type.kind == kString) return PrintString(cell, escaping, out);
  if (escaping == 0) {  // No other type's text needs an escape.
    out += '"';
    PrintScalar(type, cell, style, out);
    out += '"';
    return;
  }
  std::string text;
  PrintScalar(type, cell, style, text);
  PrintString(text, escaping, out);
}

}  // namespace weir::codec
