#include "cli/load_flags.h"

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/files/utf8_text.h"
#include "cli/usage_error.h"

namespace weir::cli {
namespace {

template <typename T>
T ChooseValue(std::string_view flag, const std::string& value,
              const std::map<std::string, T>& choices) {
  if (const auto found = choices.find(FoldCase(value)); found != choices.end())
    return found->second;
  throw UsageError("{} must be one of {}, not {}", flag, fmt::join(std::views::keys(choices), " "),
                   value);
}

void SetFormat(LoadOptions& options, const std::string& value) {
  using enum FileFormat;
  options.format = ChooseValue<FileFormat>("--format", value,
                                           {{"jsonl", kJsonLines},
                                            {"json", kJson},
                                            {"csv", kCsv},
                                            {"parquet", kParquet},
                                            {"avro", kAvro}});
}

void SetEncoding(LoadOptions& options, const std::string& value) try {
  ReadSample("", options.encoding = value);
} catch (const Error& error) {
  throw UsageError("{}", error.what());
}

void SetDelimiter(LoadOptions& options, const std::string& value) {
  const std::string text = value == "\\t" || FoldCase(value) == "tab" ? "\t" : value;
  if (text.size() != 1 || text == "\"" || text == "\n" || text == "\r" ||
      static_cast<uint8_t>(text[0]) >= 0x80) {
    throw UsageError("--delimiter must be tab, or one ASCII character other than a quote");
  }
  options.delimiter = text[0];
}

void SetSkip(LoadOptions& options, const std::string& value) {
  options.skip_lines = ParseInteger(value).value_or(-1);
  if (options.skip_lines < 0) throw UsageError("--skip must be a number of lines, not {}", value);
}

void SetDecimal(LoadOptions& options, const std::string& value) {
  options.decimal_mark = ChooseValue<char>("--decimal", value, {{".", '.'}, {",", ','}});
}

void SetDateOrder(LoadOptions& options, const std::string& value) {
  options.date_order = ChooseValue<DateOrder>(
      "--date-order", value, {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}});
}

using Value = const std::string&;

constexpr auto kLoadFlags = std::to_array<LoadFlag>({
    {"--format", "NAME", "jsonl, json, csv, parquet or avro", SetFormat},
    {"--encoding", "NAME", "Of JSON or CSV, as iconv names it", SetEncoding},
    {"--delimiter", "CHAR", "Between the fields of CSV, or tab", SetDelimiter},
    {"--skip", "LINES", "Leave out this many lines above the table", SetSkip},
    {"--header", "", "The first row names the columns",
     [](LoadOptions& options, Value) { options.header = true; }},
    {"--no-header", "", "The first row is one of values",
     [](LoadOptions& options, Value) { options.header = false; }},
    {"--decimal", "MARK", "What starts a number's fraction: . or ,", SetDecimal},
    {"--date-order", "ORDER", "Of dates such as 03/04/2026: dmy or mdy", SetDateOrder},
    {"--null", "TEXT", "This is NULL in every column, and no other word is; may be repeated",
     [](LoadOptions& options, Value word) { options.null_words.push_back(word); }},
    {"--keep-spaces", "", "Keep the spaces around text that has no quotes",
     [](LoadOptions& options, Value) { options.keep_spaces = true; }},
    {"--skip-bad-rows", "", "Leave out CSV rows with wrong quotes or too few or many fields",
     [](LoadOptions& options, Value) { options.skip_bad_rows = true; }},
});

}  // namespace

std::span<const LoadFlag> LoadFlags() { return kLoadFlags; }

}  // namespace weir::cli
