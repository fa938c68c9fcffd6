// Sees every value of one column of a CSV file, and then says what type it needs and how to read
// it.
//
// Where values can be read in two ways, as 03/04/2026 and 1,234 can, an option decides, or else the
// column's other values, or else the other columns. It never guesses.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cli/files/record_file.h"

namespace weir::cli {

// How the cells of one column are read.
struct CellRule {
  TypeKind kind = TypeKind::kString;  // kStruct for any column that takes JSON.
  char decimal_mark = '.';
  DateOrder date_order = DateOrder::kDayFirst;
  bool na_is_null = false;  // In a column of text.
};

// What the columns of a file have shown of its writer's habits.
struct Habits {
  char delimiter = ',';
  bool quotes_everything = false;
  std::array<bool, 2> marks{};   // A point, a comma.
  std::array<bool, 2> orders{};  // By DateOrder.
};

class ColumnSurvey {
 public:
  // `options` outlive it.
  explicit ColumnSurvey(const LoadOptions& options) : options_(&options) {}

  void Add(std::string_view text, bool quoted, int64_t line);

  bool empty() const { return value_count_ == 0 && !has_null_words_; }

  void NoteHabits(Habits& habits) const;

  // These throw kInvalid, naming the line, the column and the option, for values that are
  // ambiguous.
  ColumnNeed Need(const std::string& name, const Habits& habits) const;
  CellRule RuleFor(const Field& column, const Habits& habits) const;

  // Tells of what may surprise in reading the values under `rule`.
  void Explain(const std::string& name, const CellRule& rule, bool type_was_chosen,
               const Habits& habits, const Notify& notify) const;

 private:
  // How often something was seen, and where first.
  struct Sighting {
    int64_t count = 0;
    int64_t line = 0;
    std::string text;

    void Note(std::string_view seen, int64_t seen_line);
    explicit operator bool() const { return count > 0; }
  };

  // Values that read only in the first way or the second, and those that read differently in both.
  struct TwoWays {
    std::array<Sighting, 2> only;
    Sighting either;

    bool conflict() const { return only[0] && only[1]; }

    // Nothing if it matters, and neither the values nor the file's `habits` tell.
    std::optional<size_t> Choose(std::array<bool, 2> habits) const;
  };

  bool AddNumber(std::string_view text, int64_t line);
  std::optional<TypeKind> AddTime(std::string_view text, int64_t line);
  TypeKind UsualKind() const;
  const Sighting* FindOddValue(const Habits& habits) const;
  NumberRange NumbersWith(char mark) const;
  char ChooseMark(const std::string& name, const Habits& habits) const;
  DateOrder ChooseOrder(const std::string& name, const Habits& habits) const;

  const LoadOptions* options_;
  int64_t value_count_ = 0;
  size_t shortest_bytes_ = SIZE_MAX;
  bool has_null_words_ = false;
  std::array<Sighting, 2> na_;            // Bare, quoted.
  std::map<TypeKind, Sighting> by_kind_;  // Any number is of kDouble, and a date of kTimestamp.

  NumberRange unmarked_;
  std::array<NumberRange, 2> marked_;
  TwoWays marks_;
  bool has_either_comma_ = false;  // Whether one that reads in both ways has a comma.
  Sighting code_;

  TwoWays orders_;
  bool has_clock_ = false;
  Sighting nanos_;

  std::string scratch_;
};

}  // namespace weir::cli
