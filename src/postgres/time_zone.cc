#include "postgres/time_zone.h"

#include <algorithm>
#include <stdexcept>

namespace weir::postgres {
namespace {

// The calendar repeats every 400 years, weekdays included, and so do the rules of the far future.
constexpr int64_t kCycleSeconds = 146'097LL * 86'400;

const std::chrono::time_zone* FindZone(std::string_view name) {
  // Spares most servers the loading of the database.
  if (name == "UTC") return nullptr;
  try {
    return std::chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

}  // namespace

TimeZone::TimeZone(std::string_view name) : zone_(FindZone(name)) {}

int TimeZone::OffsetSecondsAt(int64_t unix_seconds) {
  if (zone_ == nullptr) return 0;
  // The library's years end at 32767, and SQL's near 300,000. No clock changed before 1570.
  const std::chrono::sys_seconds at(std::chrono::seconds(
      unix_seconds > kCycleSeconds ? kCycleSeconds + (unix_seconds % kCycleSeconds)
                                   : std::max(unix_seconds, -kCycleSeconds)));
  if (at < period_.begin || at >= period_.end) period_ = zone_->get_info(at);
  return static_cast<int>(period_.offset.count());
}

}  // namespace weir::postgres
