// The time of day, behind a seam so that tests can move it.
#pragma once

#include <chrono>
#include <cstdint>

namespace weir {

using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

inline int64_t ToMicros(Timestamp time) { return time.time_since_epoch().count(); }
inline int64_t ToMillis(Timestamp time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}
inline Timestamp FromMicros(int64_t micros) { return Timestamp(std::chrono::microseconds(micros)); }
inline Timestamp FromMillis(int64_t millis) { return Timestamp(std::chrono::milliseconds(millis)); }

// May step backwards. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Timestamp Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Timestamp Now() const override {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  }
};

}  // namespace weir
