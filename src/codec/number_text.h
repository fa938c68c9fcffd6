// Numbers as JSON text, in the styles of the printers that producers use.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "codec/style.h"
#include "schema/type_map.h"

namespace weir::codec {

// When a printer turns to an exponent.
enum class Notation : uint8_t {
  kNever,
  kScript,  // Below 1e-6 and from 1e21: JavaScript, Go.
  kPython,  // Below 1e-4 and from 1e16.
  kJava,    // Below 1e-3 and from 1e7.
  kAlways,
};

struct NumberStyle {
  uint8_t min_fraction = 0;  // Zeros pad the fraction to this many digits.
  Notation notation = Notation::kNever;
  bool upper_e = false;
  bool exponent_plus = false;
  bool exponent_two_digits = false;
  uint8_t min_mantissa_fraction = 0;  // As min_fraction, before an exponent.
  uint8_t precision = 0;  // A float's significant digits; at 0, the fewest that identify it.

  constexpr void Fields(const auto& field) {
    field(min_fraction, 6);
    field(notation, 3);
    field(upper_e, 1);
    field(exponent_plus, 1);
    field(exponent_two_digits, 1);
    field(min_mantissa_fraction, 6);
    field(precision, 6);
  }
};

// The parts of a JSON number.
struct NumberToken {
  std::string_view text;
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::string_view exponent;  // From its 'e' on.

  // Nothing unless all of `text` is one JSON number.
  static std::optional<NumberToken> Parse(std::string_view text);
};

// The token times ten to the `scale`, if that is an integer of at most 38 digits.
std::optional<Int128> ToScaled(const NumberToken& token, int scale);

// The nearest float or double. Nothing if the token is out of its range, or is an integer that it
// does not hold exactly.
template <typename Real>
std::optional<Real> ToReal(const NumberToken& token);

inline bool DoubleHolds(int64_t integer) {
  const auto real = static_cast<double>(integer);
  return real < 0x1p63 && static_cast<int64_t>(real) == integer;
}

// An integer and the double that holds it print alike in every style, so widening keeps residuals.
void PrintScaled(Int128 scaled, int scale, Style style, std::string& out);
template <typename Real>
void PrintReal(Real finite, Style style, std::string& out);

// A style in which the value prints as `token`, as near to `preferred` as can be.
std::optional<Style> FindScaledStyle(Int128 scaled, int scale, const NumberToken& token,
                                     Style preferred);
template <typename Real>
std::optional<Style> FindRealStyle(Real finite, const NumberToken& token, Style preferred);

// True only if `value`, read from the JSON number `text`, prints as `text` in `style`. It does not
// print to find out, so it may be false of one that does.
bool PlainlyPrintsAs(double value, Style style, std::string_view text);

}  // namespace weir::codec
