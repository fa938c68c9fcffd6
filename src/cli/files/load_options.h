// What the user of `weir load` may say of a file. What is not said is found from the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::cli {

// kJson is an array of objects, or objects laid out in any way.
enum class FileFormat { kJsonLines, kJson, kCsv, kParquet, kAvro };

enum class DateOrder { kDayFirst, kMonthFirst };

struct LoadOptions {
  std::optional<FileFormat> format;
  std::string encoding;  // As iconv names it.

  // Of CSV.
  std::optional<char> delimiter;
  std::optional<int64_t> skip_lines;
  std::optional<bool> header;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::vector<std::string> null_words;
  bool keep_spaces = false;
  bool skip_bad_rows = false;
};

}  // namespace weir::cli
