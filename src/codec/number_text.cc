#include "codec/number_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace weir::codec {
namespace {

// The most that a style's six bits can count.
constexpr size_t kMaxDigits = 63;
constexpr int kMaxScaledDigits = 38;

// A number as 0.digits times ten to the `point`. The digits neither start nor end with a zero.
struct Digits {
  bool negative = false;
  int point = 1;
  size_t size = 0;
  std::array<char, kMaxDigits> digits;

  std::string_view view() const { return {digits.data(), size}; }
  int exponent() const { return point - 1; }
};

std::string_view TakeDigits(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && text[size] >= '0' && text[size] <= '9') ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool AllZeros(std::string_view digits) { return digits.find_first_not_of('0') == digits.npos; }

std::string_view ExponentDigits(const NumberToken& token) {
  return token.exponent.substr(token.exponent.find_first_not_of("eE+-"));
}

// Nothing if the token has too many digits, or an exponent that no type reaches.
std::optional<Digits> DigitsOf(const NumberToken& token) {
  Digits number;
  number.negative = token.negative;
  auto point = std::ssize(token.whole);
  size_t zeros = 0;
  for (const std::string_view part : {token.whole, token.fraction}) {
    for (const char digit : part) {
      if (digit == '0' && number.size == 0) {
        --point;
      } else if (digit == '0') {
        ++zeros;
      } else {
        if (number.size + zeros >= kMaxDigits) return std::nullopt;
        for (; zeros > 0; --zeros) number.digits[number.size++] = '0';
        number.digits[number.size++] = digit;
      }
    }
  }
  if (number.size == 0) return number;
  if (!token.exponent.empty()) {
    const std::string_view digits = ExponentDigits(token);
    int16_t exponent = 0;
    if (std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) return {};
    point += token.exponent[1] == '-' ? -exponent : exponent;
  }
  if (std::abs(point) > std::numeric_limits<int16_t>::max()) return std::nullopt;
  number.point = static_cast<int>(point);
  return number;
}

Digits DigitsOf(Int128 scaled, int scale) {
  Digits number;
  number.negative = scaled < 0;
  if (scaled == 0) return number;
  std::array<char, kMaxDigits> text;
  const char* end = fmt::format_to(text.data(), "{}", scaled);
  const std::string_view digits(text.data() + (number.negative ? 1 : 0), end);
  number.point = static_cast<int>(digits.size()) - scale;
  number.size = digits.copy(number.digits.data(), digits.find_last_not_of('0') + 1);
  return number;
}

template <typename Real>
Digits RealDigits(Real value, int precision) {
  std::array<char, kMaxDigits + 16> text;
  constexpr auto kFormat = std::chars_format::scientific;
  const char* end =
      precision == 0 ? std::to_chars(text.begin(), text.end(), value, kFormat).ptr
                     : std::to_chars(text.begin(), text.end(), value, kFormat, precision - 1).ptr;
  Digits number;
  const char* at = text.data();
  number.negative = *at == '-';
  for (; *at != 'e'; ++at) {
    if (*at >= '0') number.digits[number.size++] = *at;
  }
  while (number.view().ends_with('0')) --number.size;
  std::from_chars(at + (at[1] == '+' ? 2 : 1), end, number.point);
  ++number.point;
  return number;
}

bool UsesExponent(Notation notation, int exponent) {
  switch (notation) {
    case Notation::kScript:
      return exponent < -6 || exponent >= 21;
    case Notation::kPython:
      return exponent < -4 || exponent >= 16;
    case Notation::kJava:
      return exponent < -3 || exponent >= 7;
    default:
      return notation == Notation::kAlways;
  }
}

// Prints 0.digits times ten to the `point`, with no exponent.
void PrintPositional(std::string_view digits, int point, size_t min_fraction, std::string& out) {
  const size_t whole_size = std::max(point, 0);
  const size_t leading_zeros = std::max(-point, 0);
  const std::string_view whole = digits.substr(0, whole_size);
  const std::string_view fraction = digits.substr(whole.size());
  out += whole;
  if (whole.empty() || whole.size() < whole_size) {
    out.append(std::max<size_t>(whole_size - whole.size(), 1), '0');
  }
  const size_t fraction_size = leading_zeros + fraction.size();
  if (fraction_size == 0 && min_fraction == 0) return;
  out += '.';
  if (leading_zeros > 0) out.append(leading_zeros, '0');
  out += fraction;
  if (fraction_size < min_fraction) out.append(min_fraction - fraction_size, '0');
}

void Print(const Digits& number, const NumberStyle& style, std::string& out) {
  if (number.negative) out += '-';
  const int exponent = number.exponent();
  if (!UsesExponent(style.notation, exponent)) {
    return PrintPositional(number.view(), number.point, style.min_fraction, out);
  }
  PrintPositional(number.view(), 1, style.min_mantissa_fraction, out);
  out += style.upper_e ? 'E' : 'e';
  if (exponent < 0 || style.exponent_plus) out += exponent < 0 ? '-' : '+';
  if (style.exponent_two_digits && std::abs(exponent) < 10) out += '0';
  out += std::to_string(std::abs(exponent));
}

// Without an exponent a large float reads as an integer, so it is given all its digits, and not
// the fewest followed by zeros. `number` is RealDigits(value, style.precision).
template <typename Real>
void Print(Real value, const Digits& number, const NumberStyle& style, std::string& out) {
  constexpr auto kLastExact = static_cast<Real>(uint64_t{1} << std::numeric_limits<Real>::digits);
  const bool in_full = style.precision == 0 && std::abs(value) > kLastExact &&
                       number.point <= kMaxScaledDigits &&
                       !UsesExponent(style.notation, number.exponent());
  Print(in_full ? DigitsOf(static_cast<Int128>(value), 0) : number, style, out);
}

// Changes only what the token contradicts, so that a field's style settles on its producer's.
NumberStyle Adapt(NumberStyle style, const NumberToken& token, int exponent) {
  using enum Notation;
  const bool has_exponent = !token.exponent.empty();
  for (const Notation notation : {kScript, kPython, kJava, kNever, kAlways}) {
    if (UsesExponent(style.notation, exponent) != has_exponent) style.notation = notation;
  }
  uint8_t& min_fraction = has_exponent ? style.min_mantissa_fraction : style.min_fraction;
  if (token.fraction.ends_with('0') || token.fraction.size() < min_fraction) {
    min_fraction = static_cast<uint8_t>(std::min(token.fraction.size(), kMaxDigits));
  }
  if (!has_exponent) return style;
  const std::string_view digits = ExponentDigits(token);
  style.upper_e = token.exponent[0] == 'E';
  if (exponent >= 0) style.exponent_plus = token.exponent[1] == '+';
  if (std::abs(exponent) < 10) style.exponent_two_digits = digits.size() > 1;
  return style;
}

// `real` is the float that the digits are of, if they are of one.
std::optional<Style> FindStyle(const Digits& number, const NumberToken& token, NumberStyle style,
                               auto... real) {
  style = Adapt(style, token, number.exponent());
  thread_local std::string printed;  // At most a few hundred bytes.
  printed.clear();
  Print(real..., number, style, printed);
  return printed == token.text ? std::optional(Pack(style)) : std::nullopt;
}

}  // namespace

std::optional<NumberToken> NumberToken::Parse(std::string_view text) {
  NumberToken token{.text = text};
  token.negative = Take(text, '-');
  token.whole = TakeDigits(text);
  if (token.whole.empty() || (token.whole.size() > 1 && token.whole[0] == '0')) return std::nullopt;
  if (Take(text, '.')) {
    token.fraction = TakeDigits(text);
    if (token.fraction.empty()) return std::nullopt;
  }
  token.exponent = text;
  if (Take(text, 'e') || Take(text, 'E')) {
    if (!Take(text, '+')) Take(text, '-');
    if (TakeDigits(text).empty()) return std::nullopt;
  }
  return text.empty() ? std::optional(token) : std::nullopt;
}

std::optional<Int128> ToScaled(const NumberToken& token, int scale) {
  const std::optional<Digits> number = DigitsOf(token);
  if (!number) return std::nullopt;
  if (number->size == 0) return 0;
  const int width = number->point + scale;
  if (width < static_cast<int>(number->size) || width > kMaxScaledDigits) return std::nullopt;
  Int128 scaled = 0;
  for (size_t i = 0; i < static_cast<size_t>(width); ++i) {
    scaled = (scaled * 10) + (i < number->size ? number->digits[i] - '0' : 0);
  }
  return number->negative ? -scaled : scaled;
}

template <typename Real>
std::optional<Real> ToReal(const NumberToken& token) {
  Real value = 0;
  if (std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc()) return {};
  if (token.whole.size() > std::numeric_limits<Real>::digits10 && token.exponent.empty() &&
      AllZeros(token.fraction)) {
    std::array<char, std::numeric_limits<Real>::max_exponent10 + 2> exact;
    const char* end =
        std::to_chars(exact.begin(), exact.end(), std::abs(value), std::chars_format::fixed, 0).ptr;
    if (std::string_view(exact.data(), end) != token.whole) return std::nullopt;
  }
  return value;
}

void PrintScaled(Int128 scaled, int scale, Style style, std::string& out) {
  if (style == 0 && scale == 0 && scaled == static_cast<int64_t>(scaled)) {
    const fmt::format_int text(static_cast<int64_t>(scaled));
    out.append(text.data(), text.size());
    return;
  }
  Print(DigitsOf(scaled, scale), Unpack<NumberStyle>(style), out);
}

template <typename Real>
void PrintReal(Real finite, Style style, std::string& out) {
  const auto unpacked = Unpack<NumberStyle>(style);
  Print(finite, RealDigits(finite, unpacked.precision), unpacked, out);
}

std::optional<Style> FindScaledStyle(Int128 scaled, int scale, const NumberToken& token,
                                     Style preferred) {
  return FindStyle(DigitsOf(scaled, scale), token, Unpack<NumberStyle>(preferred));
}

template <typename Real>
std::optional<Style> FindRealStyle(Real finite, const NumberToken& token, Style preferred) {
  const auto style = Unpack<NumberStyle>(preferred);
  const auto with = [&](size_t precision) {
    NumberStyle tried = style;
    tried.precision = static_cast<uint8_t>(precision);
    return FindStyle(RealDigits(finite, tried.precision), token, tried, finite);
  };
  constexpr size_t kPrintfPrecision = std::numeric_limits<Real>::max_digits10;
  if (const auto found = with(style.precision)) return found;
  if (const auto found = with(0)) return found;
  if (const auto found = with(kPrintfPrecision)) return found;
  const std::optional<Digits> written = DigitsOf(token);
  return written ? with(written->size) : std::nullopt;
}

// A decimal of at most 15 digits is the shortest that identifies its double.
bool PlainlyPrintsAs(double value, Style style, std::string_view text) {
  const auto unpacked = Unpack<NumberStyle>(style);
  if (text.size() > 15 || unpacked.precision != 0) return false;
  const bool moderate = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  if (unpacked.notation == Notation::kAlways) return false;
  if (unpacked.notation != Notation::kNever && !moderate) return false;
  size_t fraction = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] > '9') return false;  // An exponent.
    if (text[i] == '.') fraction = text.size() - i - 1;
  }
  return fraction == unpacked.min_fraction ||
         (fraction > unpacked.min_fraction && text.back() != '0');
}

template std::optional<float> ToReal(const NumberToken&);
template std::optional<double> ToReal(const NumberToken&);
template void PrintReal(float, Style, std::string&);
template void PrintReal(double, Style, std::string&);
template std::optional<Style> FindRealStyle(float, const NumberToken&, Style);
template std::optional<Style> FindRealStyle(double, const NumberToken&, Style);

}  // namespace weir::codec
