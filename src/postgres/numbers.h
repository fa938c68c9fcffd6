// Numbers as PostgreSQL prints and encodes them.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schema/type_map.h"

namespace weir::postgres {

inline void AppendInteger(int64_t value, std::string& out) {
  std::array<char, 20> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
}

// The shortest digits that read back as the same value.
void AppendFloat(float value, std::string& out);
void AppendFloat(double value, std::string& out);

// unscaled / 10^scale, with `scale` digits after the point.
void AppendDecimal(Int128 unscaled, int scale, std::string& out);

// From "-12.50" to the binary form of a numeric. `text` has no exponent.
void AppendBinaryNumeric(std::string_view text, std::string& out);

// The way back, also for NaN and the infinities. Throws an Error.
std::string ReadBinaryNumeric(std::string_view bytes);

// From "1.5E+3" to "1500", since DuckDB's cast to DECIMAL checks the digits before it moves the
// point. Other text, and a number far outside DECIMAL's range, stays as it is.
std::string ExpandExponent(std::string_view text);

inline constexpr int kMaxPrecision = 38;

struct DecimalShape {
  int precision;
  int scale;
};

// The narrowest DECIMAL that holds "-12.50" exactly. Nothing if none does, or for other text.
std::optional<DecimalShape> ShapeOfDecimal(std::string_view text);

}  // namespace weir::postgres
