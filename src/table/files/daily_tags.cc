#include "table/files/daily_tags.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/logging.h"
#include "table/tags.h"

namespace weir::table {
namespace {

using std::chrono::days;
using std::chrono::sys_days;

// Remembered so that a tag which was dropped or has expired does not come back.
constexpr const char* kLastDailyTagProperty = "weir.last-daily-tag";

// Of a watermark that leaps.
constexpr days kMaxDaysAtOnce{31};

// Within these, names sort as the days do.
constexpr sys_days kFirstNamedDay = std::chrono::year(1001) / 1 / 1;
constexpr sys_days kLastNamedDay = std::chrono::year(9999) / 12 / 31;

std::string NameOfDay(sys_days day) { return fmt::format("{:%F}", day); }

}  // namespace

void PlanDailyTags(LakeSide& lake, Timestamp watermark, Timestamp expires_at) {
  const sys_days complete = std::chrono::floor<days>(watermark) - days(1);
  if (complete < kFirstNamedDay || complete > kLastNamedDay) return;
  const std::optional<iceberg::Table>& table = lake.table();
  std::string last = NameOfDay(complete - days(1));
  if (table && table->properties().contains(kLastDailyTagProperty)) {
    last = table->properties().at(kLastDailyTagProperty);
  }
  iceberg::Update& update = lake.update();
  for (sys_days day = complete; complete - day < kMaxDaysAtOnce; day -= days(1)) {
    const std::string name = NameOfDay(day);
    if (name <= last) return;
    update.properties.emplace(kLastDailyTagProperty, name);
    if (table && table->tags().contains(name)) continue;
    if (table && table->tags().size() + update.new_tags.size() >= kMaxTags) {
      return LogWarning("{} has {} tags, and so gets none for {}", table->location(), kMaxTags,
                        name);
    }
    update.new_tags.push_back({.name = name, .expires_at = expires_at});
  }
}

}  // namespace weir::table
