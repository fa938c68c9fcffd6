// The varints of bytes.h, a word at a time. A row has dozens, whose lengths are hard to
// predict, so a loop over their bytes would take much of the time of a change.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/bytes.h"

namespace weir {

static_assert(std::endian::native == std::endian::little);

inline constexpr size_t kMaxVarintBytes = 10;
inline constexpr uint64_t kGoesOnBits = 0x8080808080808080U;

// There must be room for the longest. Returns its end.
inline char* PutVarint(char* to, uint64_t value) {
  for (; value >> 56U != 0; value >>= 7U) *to++ = static_cast<char>(value | 0x80U);
  const unsigned more_bytes = (static_cast<unsigned>(std::bit_width(value | 1U)) - 1) / 7;
  value = (value & 0x000000000fffffffU) | ((value & 0x00fffffff0000000U) << 4U);
  value = (value & 0x00003fff00003fffU) | ((value & 0x0fffc0000fffc000U) << 2U);
  value = (value & 0x007f007f007f007fU) | ((value & 0x3f803f803f803f80U) << 1U);
  value |= kGoesOnBits & ((uint64_t{1} << (8 * more_bytes)) - 1);
  std::memcpy(to, &value, sizeof value);
  return to + more_bytes + 1;
}

inline char* PutZigZag(char* to, int64_t value) {
  return PutVarint(to, (static_cast<uint64_t>(value) << 1U) ^ static_cast<uint64_t>(value >> 63));
}

// Takes it off `bytes`.
[[gnu::always_inline]] inline uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = kGoesOnBits;
  if (bytes.size() >= sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
  const uint64_t ends = ~value & kGoesOnBits;
  if (ends == 0) {
    ByteReader in(bytes);
    value = in.Varint();
    bytes = in.rest();
    return value;
  }
  bytes.remove_prefix((std::countr_zero(ends) / 8) + 1);
  value &= ends ^ (ends - 1);
  value = (value & 0x007f007f007f007fU) | ((value & 0x7f007f007f007f00U) >> 1U);
  value = (value & 0x00003fff00003fffU) | ((value & 0x3fff00003fff0000U) >> 2U);
  return (value & 0x000000000fffffffU) | ((value & 0x0fffffff00000000U) >> 4U);
}

[[gnu::always_inline]] inline int64_t TakeZigZag(std::string_view& bytes) {
  const uint64_t value = TakeVarint(bytes);
  return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
}

// A length, and then that many bytes.
[[gnu::always_inline]] inline std::string_view TakeSized(std::string_view& bytes) {
  ByteReader in(bytes);
  const std::string_view taken = in.Sized();
  bytes = in.rest();
  return taken;
}

}  // namespace weir
