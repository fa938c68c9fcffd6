#include "postgres/datetimes.h"

#include <cstdlib>
#include <limits>
#include <string_view>

#include "postgres/errors.h"
#include "postgres/numbers.h"

namespace weir::postgres {
namespace {

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kSecondsPerDay = 86'400;
constexpr int64_t kDaysPer400Years = 146'097;
constexpr int32_t kDaysFrom1970To2000 = 10'957;
constexpr int64_t kMicrosFrom1970To2000 = kDaysFrom1970To2000 * kSecondsPerDay * kMicrosPerSecond;

template <typename Int>
constexpr Int kInfinity = std::numeric_limits<Int>::max();

struct Division {
  int64_t quotient;
  int64_t remainder;  // Never negative.
};

Division FloorDivide(int64_t value, int64_t by) {
  const int64_t remainder = value % by;
  return remainder < 0 ? Division{(value / by) - 1, remainder + by}
                       : Division{value / by, remainder};
}

void AppendTwoDigits(uint64_t value, std::string& out) {
  out += static_cast<char>('0' + (value / 10));
  out += static_cast<char>('0' + (value % 10));
}

// True if the day is BC, which the caller says at the very end.
bool AppendDay(int64_t days, std::string& out) {
  const auto [cycles, day_of_cycle] = FloorDivide(days, kDaysPer400Years);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day_of_cycle))};
  const int64_t year = static_cast<int>(date.year()) + (400 * cycles);
  const int64_t year_of_era = year > 0 ? year : 1 - year;
  for (int64_t width = 1000; width > year_of_era; width /= 10) out += '0';
  AppendInteger(year_of_era, out);
  out += '-';
  AppendTwoDigits(static_cast<unsigned>(date.month()), out);
  out += '-';
  AppendTwoDigits(static_cast<unsigned>(date.day()), out);
  return year <= 0;
}

void AppendClock(uint64_t micros, std::string& out) {
  const uint64_t seconds = micros / kMicrosPerSecond;
  const auto hours = static_cast<int64_t>(seconds / 3600);
  if (hours < 10) out += '0';
  AppendInteger(hours, out);
  out += ':';
  AppendTwoDigits(seconds / 60 % 60, out);
  out += ':';
  AppendTwoDigits(seconds % 60, out);

  const uint64_t fraction = micros % kMicrosPerSecond;
  if (fraction == 0) return;
  out += '.';
  AppendTwoDigits(fraction / 10'000, out);
  AppendTwoDigits(fraction / 100 % 100, out);
  AppendTwoDigits(fraction % 100, out);
  while (out.back() == '0') out.pop_back();
}

void AppendOffset(int offset_seconds, std::string& out) {
  out += offset_seconds < 0 ? '-' : '+';
  const int size = std::abs(offset_seconds);
  AppendTwoDigits(size / 3600, out);
  if (size % 3600 == 0) return;
  out += ':';
  AppendTwoDigits(size / 60 % 60, out);
  if (size % 60 == 0) return;
  out += ':';
  AppendTwoDigits(size % 60, out);
}

template <typename Int>
bool AppendIfInfinite(Int value, std::string& out) {
  if (value > -kInfinity<Int> && value < kInfinity<Int>) return false;
  out += value < 0 ? "-infinity" : "infinity";
  return true;
}

template <typename Int>
Int MoveEpoch(Int value, Int by, Int minus_infinity) {
  if (value == kInfinity<Int>) return value;
  if (value <= -kInfinity<Int>) return minus_infinity;
  Int moved = 0;
  if (__builtin_add_overflow(value, by, &moved) || moved == kInfinity<Int> ||
      moved <= -kInfinity<Int>) {
    Fail(kDatetimeOverflow, "the date or timestamp is out of range");
  }
  return moved;
}

}  // namespace

void AppendDate(int32_t days, std::string& out) {
  if (AppendIfInfinite(days, out)) return;
  if (AppendDay(days, out)) out += " BC";
}

void AppendTime(int64_t micros, std::string& out) { AppendClock(micros, out); }

void AppendTimestamp(int64_t micros, TimeZone* zone, std::string& out) {
  if (AppendIfInfinite(micros, out)) return;
  const auto [seconds, fraction] = FloorDivide(micros, kMicrosPerSecond);
  const int offset_seconds = zone == nullptr ? 0 : zone->OffsetSecondsAt(seconds);
  const auto [days, second_of_day] = FloorDivide(seconds + offset_seconds, kSecondsPerDay);
  const bool before_christ = AppendDay(days, out);
  out += ' ';
  AppendClock((second_of_day * kMicrosPerSecond) + fraction, out);
  if (zone != nullptr) AppendOffset(offset_seconds, out);
  if (before_christ) out += " BC";
}

void AppendInterval(const Interval& interval, std::string& out) {
  const size_t start = out.size();
  bool after_negative = false;
  const auto begin_part = [&](int64_t value) {
    if (out.size() > start) out += ' ';
    if (after_negative && value > 0) out += '+';
    after_negative = value < 0;
  };
  const auto append_part = [&](int64_t value, std::string_view unit) {
    if (value == 0) return;
    begin_part(value);
    AppendInteger(value, out);
    out += unit;
    if (value != 1) out += 's';
  };
  append_part(interval.months / 12, " year");
  append_part(interval.months % 12, " mon");
  append_part(interval.days, " day");
  if (interval.micros == 0 && out.size() > start) return;

  begin_part(interval.micros);
  if (interval.micros < 0) out += '-';
  const auto bits = static_cast<uint64_t>(interval.micros);
  AppendClock(interval.micros < 0 ? 0 - bits : bits, out);
}

int32_t ToWireDate(int32_t days) {
  return MoveEpoch(days, -kDaysFrom1970To2000, std::numeric_limits<int32_t>::min());
}

int32_t FromWireDate(int32_t days) {
  return MoveEpoch(days, kDaysFrom1970To2000, -kInfinity<int32_t>);
}

int64_t ToWireTimestamp(int64_t micros) {
  return MoveEpoch(micros, -kMicrosFrom1970To2000, std::numeric_limits<int64_t>::min());
}

int64_t FromWireTimestamp(int64_t micros) {
  return MoveEpoch(micros, kMicrosFrom1970To2000, -kInfinity<int64_t>);
}

}  // namespace weir::postgres
