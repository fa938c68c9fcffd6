// Turns a JSON array, or objects laid out in any way, into JSON Lines.
//
// It only finds where each value ends, and drops the space between its tokens: numbers and strings
// stay as they were written, and a malformed value is the server's to refuse. A value keeps the
// number of the line that it starts on, unless an earlier one has taken it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/files/lookahead.h"

namespace weir::cli {

class JsonValues {
 public:
  explicit JsonValues(Pieces text) : text_(std::move(text)) {}

  // As Pieces does. Throws kInvalid, naming the line, and kOverLimit.
  std::string_view Read();

 private:
  void Feed(std::string_view text);
  void FeedString(std::string_view& text);
  bool StartsValue(char c);
  void FeedValue(char c);
  void EndValue();
  void Finish() const;

  Pieces text_;
  std::string lines_;
  int64_t line_ = 1;
  int64_t lines_written_ = 0;
  bool in_array_ = false;

  // Of the value in hand, which is empty between values.
  std::string value_;
  int64_t value_line_ = 0;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool after_space_ = false;
};

}  // namespace weir::cli
