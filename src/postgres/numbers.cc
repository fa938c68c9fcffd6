#include "postgres/numbers.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "base/bytes.h"
#include "base/text.h"
#include "postgres/errors.h"

namespace weir::postgres {
namespace {

__extension__ using Uint128 = unsigned __int128;

// A binary numeric is four 16-bit fields (the number of groups, the first group's power of 10,000,
// the sign, the digits after the point) and then groups of four decimal digits.
constexpr int kGroupDigits = 4;
constexpr uint16_t kPositive = 0x0000;
constexpr uint16_t kNegative = 0x4000;
constexpr uint16_t kNan = 0xC000;
constexpr uint16_t kPlusInfinity = 0xD000;
constexpr uint16_t kMinusInfinity = 0xF000;

// Four bytes can stand for a hundred thousand digits. No SQL type has a use for more than these.
constexpr int kMaxNumericDigits = 1100;

template <typename Float>
void AppendShortest(Float value, Float exponent_from, std::string& out) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else {
    const Float size = std::abs(value);
    const bool plain = size == 0 || (size >= static_cast<Float>(1e-4) && size < exponent_from);
    const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    std::array<char, 32> text;
    out.append(text.data(), std::to_chars(text.begin(), text.end(), value, format).ptr);
  }
}

bool AllDigits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

struct DecimalParts {
  bool valid() const {
    return AllDigits(whole) && AllDigits(fraction) && !(whole.empty() && fraction.empty());
  }

  bool negative;
  std::string_view whole;
  std::string_view fraction;
};

DecimalParts SplitDecimal(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t point = std::min(text.find('.'), text.size());
  return {negative, text.substr(0, point), text.substr(std::min(point + 1, text.size()))};
}

// The four digits from `first`, with zeros on either side of `digits`.
int GroupAt(std::string_view digits, int first) {
  int group = 0;
  for (int i = first; i < first + kGroupDigits; ++i) {
    group = (group * 10) + (i >= 0 && i < std::ssize(digits) ? digits[i] - '0' : 0);
  }
  return group;
}

}  // namespace

void AppendFloat(float value, std::string& out) { AppendShortest(value, 1e6F, out); }
void AppendFloat(double value, std::string& out) { AppendShortest(value, 1e15, out); }

void AppendDecimal(Int128 unscaled, int scale, std::string& out) {
  const auto bits = static_cast<Uint128>(unscaled);
  const Uint128 size = unscaled < 0 ? 0 - bits : bits;
  std::array<char, 40> text;
  const char* end = size <= std::numeric_limits<uint64_t>::max()
                        ? std::to_chars(text.begin(), text.end(), static_cast<uint64_t>(size)).ptr
                        : fmt::format_to(text.data(), "{}", size);
  const std::string_view digits(text.data(), end);
  const auto whole_digits = static_cast<size_t>(std::max<int64_t>(std::ssize(digits) - scale, 0));

  if (unscaled < 0) out += '-';
  out += whole_digits == 0 ? "0" : digits.substr(0, whole_digits);
  if (scale == 0) return;
  out += '.';
  out.append(scale - (digits.size() - whole_digits), '0');
  out += digits.substr(whole_digits);
}

void AppendBinaryNumeric(std::string_view text, std::string& out) {
  const DecimalParts parts = SplitDecimal(text);
  const int whole_digits = static_cast<int>(parts.whole.size());
  const int scale = static_cast<int>(parts.fraction.size());
  const auto group = [&](int power) {
    return power >= 0 ? GroupAt(parts.whole, whole_digits - ((power + 1) * kGroupDigits))
                      : GroupAt(parts.fraction, (-power - 1) * kGroupDigits);
  };
  int first = whole_digits / kGroupDigits;
  int last = -1 - (scale / kGroupDigits);
  while (first >= last && group(first) == 0) --first;
  while (last <= first && group(last) == 0) ++last;
  const bool zero = first < last;

  ByteWriter writer(out);
  writer.Fixed<int16_t>(first - last + 1);
  writer.Fixed<int16_t>(zero ? 0 : first);
  writer.Fixed<uint16_t>(parts.negative && !zero ? kNegative : kPositive);
  writer.Fixed<int16_t>(scale);
  for (int power = first; power >= last; --power) writer.Fixed<int16_t>(group(power));
}

std::string ReadBinaryNumeric(std::string_view bytes) {
  ByteReader reader(bytes);
  const int count = reader.Fixed<uint16_t>();
  const int first = reader.Fixed<int16_t>();
  const auto sign = reader.Fixed<uint16_t>();
  const int scale = reader.Fixed<uint16_t>();
  if (sign == kNan) return "NaN";
  if (sign == kPlusInfinity) return "Infinity";
  if (sign == kMinusInfinity) return "-Infinity";
  if ((sign != kPositive && sign != kNegative) || std::ssize(reader.rest()) != count * 2) {
    Fail(kInvalidBinary, "the numeric has a wrong sign or length");
  }
  if (scale > kMaxNumericDigits || first * kGroupDigits > kMaxNumericDigits) {
    Fail(sql::kProgramLimitExceeded, "the numeric has more than {} digits", kMaxNumericDigits);
  }
  const auto group = [&](int power) {
    const int index = first - power;
    if (index < 0 || index >= count) return 0;
    const int value = LoadBigEndian<uint16_t>(&reader.rest()[index * 2]);
    if (value > 9999) Fail(kInvalidBinary, "the numeric has a group of digits above 9999");
    return value;
  };

  int power = std::max(first, 0);
  std::string text = fmt::format("{}{}", sign == kNegative ? "-" : "", group(power));
  while (power > 0) fmt::format_to(std::back_inserter(text), "{:04}", group(--power));
  if (scale == 0) return text;
  text += '.';
  const size_t end = text.size() + scale;
  while (text.size() < end) fmt::format_to(std::back_inserter(text), "{:04}", group(--power));
  text.resize(end);
  return text;
}

std::string ExpandExponent(std::string_view text) {
  const size_t mark = text.find_first_of("eE");
  if (mark == std::string_view::npos) return std::string(text);
  const DecimalParts parts = SplitDecimal(text.substr(0, mark));
  const std::string_view power = text.substr(mark + 1);
  const auto exponent = ParseInteger(power.substr(power.starts_with('+') ? 1 : 0));
  if (!parts.valid() || !exponent || *exponent < -kMaxPrecision || *exponent > kMaxPrecision) {
    return std::string(text);
  }
  std::string digits = fmt::format("{}{}", parts.whole, parts.fraction);
  const int64_t point = std::ssize(parts.whole) + *exponent;
  if (point <= 0) {
    digits.insert(0, "0." + std::string(-point, '0'));
  } else if (point < std::ssize(digits)) {
    digits.insert(point, ".");
  } else {
    digits.resize(point, '0');
  }
  return parts.negative ? "-" + digits : digits;
}

std::optional<DecimalShape> ShapeOfDecimal(std::string_view text) {
  const DecimalParts parts = SplitDecimal(text);
  const size_t leading_zeros = std::min(parts.whole.find_first_not_of('0'), parts.whole.size());
  const size_t precision = parts.whole.size() - leading_zeros + parts.fraction.size();
  if (!parts.valid() || precision > kMaxPrecision) return std::nullopt;
  return DecimalShape{std::max(static_cast<int>(precision), 1),
                      static_cast<int>(parts.fraction.size())};
}

}  // namespace weir::postgres
