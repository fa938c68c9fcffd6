// Sizes as literals: 4_MiB.
#pragma once

#include <cstddef>

namespace weir {

constexpr size_t operator""_KiB(unsigned long long count) { return count << 10U; }
constexpr size_t operator""_MiB(unsigned long long count) { return count << 20U; }
constexpr size_t operator""_GiB(unsigned long long count) { return count << 30U; }

}  // namespace weir
