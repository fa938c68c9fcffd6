#include "cli/files/cell_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "codec/number_text.h"
#include "codec/time_text.h"

namespace weir::cli {
namespace {

using enum TypeKind;

bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }
bool IsAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// `word` is in lower case.
bool IsWord(std::string_view text, std::string_view word) {
  return text.size() == word.size() && FoldCase(text) == word;
}

// Takes a cell's parts off its front.
class CellScanner {
 public:
  explicit CellScanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

  bool Take(std::string_view wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(wanted.size());
    return true;
  }

  // Zero if the next is none of them.
  char TakeOneOf(std::string_view characters) {
    if (done() || characters.find(rest_[0]) == std::string_view::npos) return 0;
    return TakeFirst(1)[0];
  }

  std::string_view Digits() { return TakeWhile(IsAsciiDigit); }
  std::string_view Letters() { return TakeWhile(IsAsciiLetter); }

 private:
  std::string_view TakeWhile(bool (*wanted)(char)) {
    return TakeFirst(std::ranges::find_if_not(rest_, wanted) - rest_.begin());
  }

  std::string_view TakeFirst(size_t size) {
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

// Appends the groups of three digits that follow `first`.
bool TakeThousands(CellScanner& in, std::string_view first, char mark, std::string& json) {
  const bool has_fraction = in.rest().find(mark) != std::string_view::npos;
  // With plain spaces and no fraction it could as well be a telephone number.
  while (in.TakeOneOf(mark == '.' ? ",'" : ".'") != 0 || in.Take("\u00a0") || in.Take("\u202f") ||
         (has_fraction && in.Take(" "))) {
    const std::string_view group = in.Digits();
    if (group.size() != 3 || first.empty() || first.size() > 3 || first[0] == '0') return false;
    json += group;
  }
  return true;
}

std::optional<CellNumber> ReadNonFinite(std::string_view word, std::string& json) {
  if (IsWord(word, "inf") || IsWord(word, "infinity")) {
    json += "Infinity";
  } else if (word == "NaN" || word == "nan") {
    json = "NaN";
  } else {
    return std::nullopt;
  }
  return CellNumber{.finite = false};
}

// Empty unless it is the English name of a month, or its first three letters.
std::string MonthNamed(std::string_view name) {
  static constexpr auto kMonths = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  for (size_t i = 0; i < kMonths.size(); ++i) {
    if (IsWord(name, kMonths[i]) || IsWord(name, kMonths[i].substr(0, 3))) {
      return std::to_string(i + 1);
    }
  }
  return "";
}

struct DateParts {
  std::string_view year;
  std::string month;
  std::string_view day;
  bool rests_on_order = false;
};

// Jan 31, 2024
DateParts TakeMonthFirstDate(CellScanner& in) {
  DateParts date{.month = MonthNamed(in.Letters())};
  if (!in.Take(" ")) return {};
  date.day = in.Digits();
  if (in.Take(", ") || in.Take(" ")) date.year = in.Digits();
  return date;
}

DateParts TakeDate(CellScanner& in, DateOrder order) {
  const std::string_view first = in.Digits();
  if (first.empty()) return TakeMonthFirstDate(in);
  const char separator = in.TakeOneOf("/-. ");
  const std::string_view name = in.Letters();
  const std::string_view second = name.empty() ? in.Digits() : name;
  if (separator == 0 || !in.Take({&separator, 1})) return {};
  const std::string_view third = in.Digits();
  if (!name.empty()) return {third, MonthNamed(name), first};
  if (separator == ' ') return {};
  if (first.size() == 4) {
    // 2024.1.5 is as likely the number of a release.
    if (separator == '.' && (second.size() != 2 || third.size() != 2)) return {};
    return {first, std::string(second), third};
  }
  if (separator == '.') return {third, std::string(second), first};
  if (order == DateOrder::kDayFirst) return {third, std::string(second), first, true};
  return {third, std::string(first), second, true};
}

// 7:05, 07:05:09.25, 7:05 PM
bool TakeClock(CellScanner& in, std::string& iso) {
  const std::string_view hours = in.Digits();
  if (hours.empty() || hours.size() > 2 || !in.rest().starts_with(':')) return false;
  const std::string_view rest = in.rest().substr(0, in.rest().find_first_not_of(":.,0123456789"));
  in.Take(rest);
  int64_t hour = *ParseInteger(hours);
  CellScanner ahead = in;
  ahead.Take(" ") || ahead.Take("\u202f");
  if (const std::string_view half = ahead.Letters(); IsWord(half, "am") || IsWord(half, "pm")) {
    if (hour < 1 || hour > 12) return false;
    hour = (hour % 12) + (IsWord(half, "pm") ? 12 : 0);
    in = ahead;
  }
  iso += fmt::format("{:02}{}", hour, rest);
  return true;
}

bool TakeClockAndZone(CellScanner& in, std::string& iso) {
  iso += 'T';
  if (!(in.Take(", ") || in.Take(" ") || in.Take("T")) || !TakeClock(in, iso)) return false;
  in.Take(" ");
  iso += in.rest() == "UTC" || in.rest() == "GMT" ? "Z" : in.rest();
  return true;
}

std::optional<CellTime> ClassifyIso(std::string_view iso) {
  using codec::TimeStyle;
  const std::optional<codec::ParsedTime> parsed = codec::ParseTime(kTimestampTz, iso, 0);
  if (!parsed) return std::nullopt;
  if (parsed->style.last_part == TimeStyle::LastPart::kDay) return CellTime{};
  return CellTime{.kind = parsed->style.zone == TimeStyle::Zone::kNone ? kTimestamp : kTimestampTz,
                  .has_nanos = parsed->style.nanos != 0};
}

std::optional<CellTime> ReadTimeOfDay(std::string_view text, std::string& iso) {
  CellScanner in(text);
  iso.clear();
  if (!TakeClock(in, iso) || !in.done()) return std::nullopt;
  const std::optional<codec::ParsedTime> parsed = codec::ParseTime(kTime, iso, 0);
  if (!parsed) return std::nullopt;
  return CellTime{.kind = kTime, .has_nanos = parsed->style.nanos != 0};
}

}  // namespace

std::optional<CellNumber> ReadCellNumber(std::string_view text, char mark, std::string& json) {
  CellScanner in(text);
  json.clear();
  const bool has_plus = in.Take("+");
  if (!has_plus && (in.Take("-") || in.Take("\u2212"))) json += '-';
  const std::string_view first = in.Digits();
  if (first.empty() && !in.rest().starts_with(mark)) return ReadNonFinite(in.rest(), json);

  const std::string_view whole = first.substr(std::min(first.find_first_not_of('0'), first.size()));
  json += whole.empty() ? "0" : whole;
  const bool padded = first.size() > 1 && first[0] == '0';
  if (in.done()) return CellNumber{.is_code = padded || has_plus};
  if (!TakeThousands(in, first, mark, json)) return std::nullopt;
  if (in.Take({&mark, 1})) {
    const std::string_view fraction = in.Digits();
    if (fraction.empty()) return std::nullopt;
    json += '.';
    json += fraction;
  }
  if (in.done()) return CellNumber{.is_code = padded};
  if (in.rest()[0] != 'e' && in.rest()[0] != 'E') return std::nullopt;
  json += in.rest();
  if (!codec::NumberToken::Parse(json)) return std::nullopt;
  return CellNumber{.is_code = padded};
}

std::optional<CellTime> ReadCellTime(std::string_view text, DateOrder order, std::string& iso) {
  constexpr size_t kMaxTimeBytes = 64;
  if (text.size() < 4 || text.size() > kMaxTimeBytes) return std::nullopt;
  if (text[1] == ':' || text[2] == ':') return ReadTimeOfDay(text, iso);
  if (const std::optional<CellTime> time = ClassifyIso(text)) {
    iso = text;
    return time;
  }
  CellScanner in(text);
  const DateParts date = TakeDate(in, order);
  if (date.year.size() != 4 || date.month.empty() || date.day.empty()) return std::nullopt;
  iso = fmt::format("{}-{:0>2}-{:0>2}", date.year, date.month, date.day);
  if (!in.done() && !TakeClockAndZone(in, iso)) return std::nullopt;
  std::optional<CellTime> time = ClassifyIso(iso);
  if (time) time->rests_on_order = date.rests_on_order;
  return time;
}

std::optional<bool> ReadCellBoolean(std::string_view text) {
  if (IsWord(text, "true")) return true;
  if (IsWord(text, "false")) return false;
  return std::nullopt;
}

// Years are the numbers that often name columns.
bool LooksLikeValue(std::string_view text) {
  if (const std::optional<int64_t> year = ParseInteger(text)) return *year < 1900 || *year > 2100;
  std::string form;
  const auto is_number = [&](char mark) {
    const std::optional<CellNumber> number = ReadCellNumber(text, mark, form);
    return number && number->finite;
  };
  return is_number('.') || is_number(',') || ReadCellTime(text, DateOrder::kDayFirst, form) ||
         ReadCellTime(text, DateOrder::kMonthFirst, form);
}

bool IsNullWord(std::string_view text) {
  return text == "NA" || text == "\\N" || text == "#N/A" || IsWord(text, "n/a") ||
         IsWord(text, "null");
}

}  // namespace weir::cli
