// Finds the lines of JSON Lines text that arrives in pieces cut anywhere.
//
// Lines end with LF or CRLF, or with the text. A byte order mark and blank lines are skipped.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace weir::sql {

inline constexpr size_t kMaxLineBytes = 16_MiB;

class LineSplitter {
 public:
  // Gets each line without its ending, and its number, counted from 1.
  using Sink = std::function<void(std::string_view line, int64_t number)>;

  explicit LineSplitter(Sink sink) : sink_(std::move(sink)) {}

  // These throw SqlError for a line longer than kMaxLineBytes, before holding much more of it.
  void Feed(std::string_view bytes);
  void Finish();

 private:
  void Hold(std::string_view part);
  void Emit(std::string_view line);
  [[noreturn]] void RefuseLongLine() const;

  Sink sink_;
  std::string unfinished_;
  int64_t number_ = 1;
};

}  // namespace weir::sql
