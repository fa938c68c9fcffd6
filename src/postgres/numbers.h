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

inline constexpr int kMaxPrecision = 38;

struct DecimalShape {
  int precision;
  int scale;
};

// The narrowest DECIMAL that holds a number exactly, if it is one and there is any.
std::optional<DecimalShape> ShapeOfDecimal(std::string_view text);

}  // namespace weir::postgres
