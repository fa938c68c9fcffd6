// An integer that does not mix with integers of another meaning.
#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <limits>

namespace weir {

template <typename Tag, typename Int>
class StrongInt {
 public:
  constexpr StrongInt() = default;
  constexpr explicit StrongInt(Int value) : value_(value) {}

  static constexpr StrongInt Max() { return StrongInt(std::numeric_limits<Int>::max()); }

  constexpr Int value() const { return value_; }

  constexpr StrongInt& operator++() { return *this += 1; }
  constexpr StrongInt& operator+=(Int distance) {
    value_ += distance;
    return *this;
  }
  friend constexpr StrongInt operator+(StrongInt from, Int distance) { return from += distance; }
  friend constexpr StrongInt operator-(StrongInt from, Int distance) { return from += -distance; }
  friend constexpr Int operator-(StrongInt to, StrongInt from) { return to.value_ - from.value_; }
  friend constexpr auto operator<=>(StrongInt, StrongInt) = default;

  // Lets fmt print it.
  friend constexpr Int format_as(StrongInt number) { return number.value_; }

 private:
  Int value_ = 0;
};

}  // namespace weir

template <typename Tag, typename Int>
struct std::hash<weir::StrongInt<Tag, Int>> {
  size_t operator()(weir::StrongInt<Tag, Int> number) const {
    return std::hash<Int>()(number.value());
  }
};
