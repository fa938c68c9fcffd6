// How a value was printed, packed into the number that a residual stores.
//
// A kind of style is a struct whose Fields() names each member and its width in bits, lowest first.
// Residuals are kept for ever, so members may be added at the end and never changed.
#pragma once

#include <cstdint>
#include <type_traits>

namespace weir::codec {

// Zero is each type's plainest form.
using Style = uint64_t;

template <typename Unpacked>
constexpr Style Pack(Unpacked unpacked) {
  Style style = 0;
  unsigned shift = 0;
  unpacked.Fields([&](auto member, unsigned bits) {
    style |= static_cast<Style>(member) << shift;
    shift += bits;
  });
  return style;
}

template <typename Unpacked>
constexpr Unpacked Unpack(Style style) {
  Unpacked unpacked;
  unpacked.Fields([&](auto& member, unsigned bits) {
    member = static_cast<std::remove_reference_t<decltype(member)>>(style & ((1U << bits) - 1));
    style >>= bits;
  });
  return unpacked;
}

}  // namespace weir::codec
