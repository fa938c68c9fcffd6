// Random identifiers.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

// From the kernel, so unguessable.
uint64_t RandomBits();

struct Uuid {
  std::array<uint8_t, 16> bytes{};

  // Version 4, and so never all zero.
  static Uuid Random();

  // Reads what ToString writes, in either case. Throws kInvalid.
  static Uuid Parse(std::string_view text);

  std::string ToString() const;

  auto operator<=>(const Uuid&) const = default;
};

}  // namespace weir
