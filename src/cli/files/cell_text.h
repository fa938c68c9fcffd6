// Numbers, dates and truth values as people and spreadsheets write them in a cell, turned into the
// forms that a JSON record has for them. No digit is changed on the way.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/files/load_options.h"
#include "schema/schema.h"

namespace weir::cli {

struct CellNumber {
  bool is_code = false;  // As 007 or +4912 are: what reading it as a number would lose may matter.
  bool finite = true;    // Otherwise its form is NaN, Infinity or -Infinity.
};

// Sets `json` if `text` is a number whose fraction follows `mark`, a point or a comma. Its
// thousands may be set off by the other of the two, an apostrophe or a no-break space.
std::optional<CellNumber> ReadCellNumber(std::string_view text, char mark, std::string& json);

struct CellTime {
  TypeKind kind = TypeKind::kDate;  // Or kTime, kTimestamp, kTimestampTz.
  bool rests_on_order = false;      // As 03/04/2026 does, and 3 Apr 2026 and 03.04.2026 do not.
  bool has_nanos = false;
};

// Sets `iso` if `text` is a time, or a date with a year of four digits and perhaps a time.
std::optional<CellTime> ReadCellTime(std::string_view text, DateOrder order, std::string& iso);

// "true" or "false", in any letter case.
std::optional<bool> ReadCellBoolean(std::string_view text);

// Whether it is a number or a date, and so is unlikely to name a column.
bool LooksLikeValue(std::string_view text);

// Whether programs write it for a missing number or date: NA, N/A, NULL, \N.
bool IsNullWord(std::string_view text);

}  // namespace weir::cli
