// A session's time zone, for printing instants. Not thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace weir::postgres {

class TimeZone {
 public:
  // A name that the zone database lacks acts as UTC. Instants are printed with their offset, so
  // they stay right.
  explicit TimeZone(std::string_view name);

  // Seconds east of Greenwich. Quick while instants stay between the same two changes of the clock.
  int OffsetSecondsAt(int64_t unix_seconds);

 private:
  const std::chrono::time_zone* zone_ = nullptr;
  std::chrono::sys_info period_{};
};

}  // namespace weir::postgres
