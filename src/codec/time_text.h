// Dates, times and timestamps as ISO 8601 text, and timestamps as numbers. Whatever ParseTime
// reads, PrintTime gives back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "codec/style.h"
#include "schema/schema.h"

namespace weir::codec {

// What a number counts since 1970, where it stands for a timestamp.
enum class EpochUnit : uint8_t { kNone, kSeconds, kMillis, kMicros, kNanos };

struct TimeStyle {
  enum class Zone : uint8_t { kZ, kNone, kLowerZ, kHoursColonMinutes, kHoursMinutes, kHours };
  enum class Separator : uint8_t { kT, kSpace, kLowerT };
  enum class LastPart : uint8_t { kSeconds, kMinutes, kDay };

  uint8_t min_fraction = 0;  // Zeros pad the second's fraction to this many digits.
  Zone zone = Zone::kZ;
  Separator separator = Separator::kT;
  LastPart last_part = LastPart::kSeconds;
  bool basic = false;  // Without dashes and colons.
  bool decimal_comma = false;
  bool west = false;  // The offset has a minus sign.
  uint16_t offset_minutes = 0;
  uint16_t nanos = 0;                  // What the text has beyond the value's microseconds.
  EpochUnit epoch = EpochUnit::kNone;  // With one, only `min_fraction` and `nanos` also count.

  constexpr void Fields(const auto& field) {
    field(min_fraction, 4);
    field(zone, 3);
    field(separator, 2);
    field(last_part, 2);
    field(basic, 1);
    field(decimal_comma, 1);
    field(west, 1);
    field(offset_minutes, 11);
    field(nanos, 10);
    field(epoch, 3);
  }
};

struct ParsedTime {
  int64_t value = 0;  // Days for a date, else microseconds. Text with no zone is taken as UTC.
  TimeStyle style;
};

// `kind` is kDate, kTime, kTimestamp or kTimestampTz. Years are 1 to 9999. What `text` leaves open
// of its style is taken from `preferred`.
std::optional<ParsedTime> ParseTime(TypeKind kind, std::string_view text, Style preferred);

// As ParseTime, but only for what an inferred TIMESTAMPTZ takes: text with a zone, whose instant
// is a whole number of microseconds.
std::optional<ParsedTime> ParseInstant(std::string_view text, Style preferred);

// A timestamp from a JSON number, if that is a whole number of nanoseconds within those years.
// PrintTime gives it back unless it has an exponent or more than nine decimals.
std::optional<ParsedTime> ParseEpoch(std::string_view text, EpochUnit unit);

void PrintTime(TypeKind kind, int64_t value, Style style, std::string& out);

}  // namespace weir::codec
