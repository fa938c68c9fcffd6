// The notice by which a load tells its client how many records did not fit.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace weir::sql {

inline constexpr std::string_view kMisfitWords = "records did not fit and are in";

inline std::string MisfitNotice(int64_t misfits, int64_t records, std::string_view table,
                                std::string_view example) {
  return fmt::format("{} of {} {} {}$errors; for example, {}", misfits, records, kMisfitWords,
                     table, example);
}

// Zero for any other notice.
inline int64_t MisfitsIn(std::string_view notice) {
  if (notice.find(kMisfitWords) == std::string_view::npos) return 0;
  return ParseInteger(notice.substr(0, notice.find(' '))).value_or(0);
}

}  // namespace weir::sql
