// Text as a terminal shows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::cli {

struct DisplayText {
  std::string text;
  size_t width = 0;  // In columns, of which a CJK character takes two and an accent none.
};

// Escapes control characters and invalid UTF-8, so that data cannot move the cursor or end a line.
DisplayText ForDisplay(std::string_view bytes);

// "1 row", "1,024 rows".
std::string Counted(int64_t count, std::string_view noun);

}  // namespace weir::cli
