#include "cli/files/column_survey.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/files/cell_text.h"
#include "cli/input.h"
#include "codec/utf8.h"

namespace weir::cli {
namespace {

using enum TypeKind;

constexpr std::array kMarks = {'.', ','};

// Among shorter values NA may be a code, such as Namibia's or North America's.
constexpr size_t kLongerThanCodesBytes = 8;

bool IsNumeric(TypeKind kind) { return kind >= kInt && kind <= kDecimal; }
bool IsTemporal(TypeKind kind) { return kind >= kDate && kind <= kTimestampTz; }

// $12.50, 12,50 €, 7%
bool IsAmount(std::string_view text) {
  std::string json;
  for (const std::string_view unit : {"$", "€", "£", "¥", "%"}) {
    if (!text.starts_with(unit) && !text.ends_with(unit)) continue;
    text = Trim(text.substr(text.starts_with(unit) ? unit.size() : 0, text.size() - unit.size()));
    return ReadCellNumber(text, '.', json) || ReadCellNumber(text, ',', json);
  }
  return false;
}

}  // namespace

void ColumnSurvey::Sighting::Note(std::string_view seen, int64_t seen_line) {
  constexpr size_t kExampleBytes = 60;
  if (count++ > 0) return;
  line = seen_line;
  text = EscapeControls(codec::Utf8Prefix(seen, kExampleBytes));
}

std::optional<size_t> ColumnSurvey::TwoWays::Choose(std::array<bool, 2> habits) const {
  if (conflict()) return std::nullopt;
  if (only[0] || only[1]) return only[0] ? 0 : 1;
  if (habits[0] != habits[1]) return habits[0] ? 0 : 1;
  return either ? std::nullopt : std::optional<size_t>(0);
}

void ColumnSurvey::Add(std::string_view text, bool quoted, int64_t line) {
  text = Trim(text);
  if (text.empty()) return;
  const std::vector<std::string>& words = options_->null_words;
  if (words.empty() ? IsNullWord(text) : std::ranges::count(words, text) > 0) {
    has_null_words_ = true;
    if (words.empty() && text == "NA") na_[quoted ? 1 : 0].Note(text, line);
    return;
  }
  ++value_count_;
  shortest_bytes_ = std::min(shortest_bytes_, text.size());
  TypeKind kind = kDouble;
  if (!AddNumber(text, line)) {
    kind = ReadCellBoolean(text).has_value() ? kBoolean : AddTime(text, line).value_or(kString);
  }
  by_kind_[kind].Note(text, line);
}

bool ColumnSurvey::AddNumber(std::string_view text, int64_t line) {
  const bool unmarked = std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; });
  std::array<bool, 2> reads{};
  for (size_t way = 0; way < kMarks.size(); ++way) {
    if (options_->decimal_mark.value_or(kMarks[way]) != kMarks[way]) continue;
    const std::optional<CellNumber> number = ReadCellNumber(text, kMarks[way], scratch_);
    reads[way] = number.has_value();
    if (number && number->is_code) code_.Note(text, line);
    if (number) (unmarked ? unmarked_ : marked_[way]).Add(scratch_);
    if (unmarked) return reads[way];
  }
  if (!reads[0] && !reads[1]) return false;
  has_either_comma_ |= reads[0] && reads[1] && text.find(',') != std::string_view::npos;
  (reads[0] && reads[1] ? marks_.either : marks_.only[reads[0] ? 0 : 1]).Note(text, line);
  return true;
}

std::optional<TypeKind> ColumnSurvey::AddTime(std::string_view text, int64_t line) {
  const std::optional<DateOrder> given = options_->date_order;
  std::optional<CellTime> time = ReadCellTime(text, given.value_or(DateOrder::kDayFirst), scratch_);
  if (!given && (!time || time->rests_on_order)) {
    std::string iso;
    const std::optional<CellTime> other = ReadCellTime(text, DateOrder::kMonthFirst, iso);
    if (time.has_value() != other.has_value()) orders_.only[time ? 0 : 1].Note(text, line);
    if (time && other && iso != scratch_) orders_.either.Note(text, line);
    if (!time) time = other;
  }
  if (!time) return std::nullopt;
  if (time->has_nanos) nanos_.Note(text, line);
  has_clock_ |= time->kind != kDate;
  return time->kind == kDate ? kTimestamp : time->kind;
}

TypeKind ColumnSurvey::UsualKind() const {
  const auto usual =
      std::ranges::max_element(by_kind_, {}, [](const auto& pair) { return pair.second.count; });
  return usual == by_kind_.end() ? kString : usual->first;
}

// One that keeps the column from having the type that most of its values have.
const ColumnSurvey::Sighting* ColumnSurvey::FindOddValue(const Habits& habits) const {
  const TypeKind usual = UsualKind();
  for (const auto& [kind, sighting] : by_kind_) {
    if (kind != usual) return &sighting;
  }
  if (code_) return &code_;
  if (nanos_) return &nanos_;
  for (const TwoWays* ways : {&marks_, &orders_}) {
    if (ways->conflict()) return &ways->only[ways->only[0].count < ways->only[1].count ? 0 : 1];
  }
  // Between commas, "1,2" is as likely to be a list.
  if (marks_.only[1] && habits.delimiter == ',' && !options_->decimal_mark) return &marks_.only[1];
  return nullptr;
}

void ColumnSurvey::NoteHabits(Habits& habits) const {
  if (FindOddValue(habits) != nullptr) return;
  for (size_t way = 0; way < 2; ++way) {
    if (marks_.only[way]) habits.marks[way] = true;
    if (orders_.only[way]) habits.orders[way] = true;
  }
}

NumberRange ColumnSurvey::NumbersWith(char mark) const {
  NumberRange numbers = unmarked_;
  numbers.Add(marked_[mark == kMarks[0] ? 0 : 1]);
  return numbers;
}

char ColumnSurvey::ChooseMark(const std::string& name, const Habits& habits) const {
  if (options_->decimal_mark) return *options_->decimal_mark;
  const bool between_commas = habits.delimiter == ',';
  if (between_commas && marks_.only[1] && !marks_.either) return '.';
  if (const std::optional<size_t> way = marks_.Choose(habits.marks)) return kMarks[*way];
  if (!marks_.either) return '.';
  // Only where decimal commas are usual is a point likely to set off thousands.
  if (!marks_.conflict() && habits.delimiter != ';' && !habits.marks[1] && !has_either_comma_) {
    return '.';
  }
  throw Error(ErrorKind::kInvalid,
              "line {}, column {}: \"{}\" may have a fraction or thousands; say which mark starts "
              "a fraction with --decimal . or --decimal ,",
              marks_.either.line, name, marks_.either.text);
}

DateOrder ColumnSurvey::ChooseOrder(const std::string& name, const Habits& habits) const {
  if (options_->date_order) return *options_->date_order;
  if (const auto way = orders_.Choose(habits.orders)) return static_cast<DateOrder>(*way);
  const Sighting& example = orders_.either ? orders_.either : orders_.only[1];
  throw Error(ErrorKind::kInvalid,
              "line {}, column {}: \"{}\" {}; say which comes first with --date-order dmy or "
              "--date-order mdy",
              example.line, name, example.text,
              orders_.either ? "may start with the day or with the month"
                             : "starts with the month, but other dates with the day");
}

ColumnNeed ColumnSurvey::Need(const std::string& name, const Habits& habits) const {
  if (value_count_ == 0) return {.name = name};
  const TypeKind kind = FindOddValue(habits) == nullptr ? UsualKind() : kString;
  if (kind == kDouble) {
    const NumberRange numbers = NumbersWith(ChooseMark(name, habits));
    return {name, numbers.NarrowestType().value_or(Type{}), numbers};
  }
  return {.name = name, .type = Type{.kind = kind == kTimestamp && !has_clock_ ? kDate : kind}};
}

CellRule ColumnSurvey::RuleFor(const Field& column, const Habits& habits) const {
  CellRule rule{.kind = column.type.nested() ? kStruct : column.type.kind};
  if (IsNumeric(rule.kind)) rule.decimal_mark = ChooseMark(column.name, habits);
  if (IsTemporal(rule.kind)) rule.date_order = ChooseOrder(column.name, habits);
  rule.na_is_null = value_count_ > 0 && shortest_bytes_ >= kLongerThanCodesBytes;
  return rule;
}

void ColumnSurvey::Explain(const std::string& name, const CellRule& rule, bool type_was_chosen,
                           const Habits& habits, const Notify& notify) const {
  const auto tell = [&](const Sighting& seen, std::string_view what) {
    notify(fmt::format("line {}, column {}: \"{}\" {}", seen.line, name, seen.text, what));
  };
  if (rule.kind == kString) {
    const Sighting* odd = FindOddValue(habits);
    if (type_was_chosen && odd != nullptr && odd != &code_ && UsualKind() != kString) {
      tell(*odd, odd == &marks_.only[1] && !marks_.conflict()
                     ? "makes the column VARCHAR; if it is a number, load with --decimal ,"
                     : "makes the column VARCHAR, so that no value changes");
    }
    if (type_was_chosen && by_kind_.size() == 1 && by_kind_.contains(kString) &&
        IsAmount(by_kind_.at(kString).text)) {
      tell(by_kind_.at(kString), "has a unit, so the column is VARCHAR");
    }
    if (const Sighting& na = na_[habits.quotes_everything ? 1 : 0]) {
      tell(na, rule.na_is_null ? "is read as NULL; --null '' keeps it as text"
                               : "is kept as text; --null NA reads it as NULL");
    }
    return;
  }
  if (IsTemporal(rule.kind) && nanos_) tell(nanos_, "is cut to microseconds");
  if (!IsNumeric(rule.kind)) return;
  if (code_) tell(code_, "is read as a number, since the column is one");
  if (rule.decimal_mark == ',' && marks_.only[1] && habits.delimiter != ';' &&
      !options_->decimal_mark) {
    tell(marks_.only[1], "is read as a number with a decimal comma");
  }
  if ((rule.kind == kDouble || rule.kind == kFloat) &&
      !NumbersWith(rule.decimal_mark).fits_double()) {
    notify(fmt::format(
        "column {} is floating-point, and some values have more digits than it holds", name));
  }
}

}  // namespace weir::cli
