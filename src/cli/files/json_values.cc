#include "cli/files/json_values.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "sql/line_splitter.h"

namespace weir::cli {
namespace {

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

bool IsJsonPunctuation(char c) {
  return c == ',' || c == ':' || c == '"' || c == '{' || c == '}' || c == '[' || c == ']';
}

}  // namespace

std::string_view JsonValues::Read() {
  for (lines_.clear(); lines_.empty();) {
    const std::string_view text = text_();
    if (text.empty()) {
      Finish();
      break;
    }
    Feed(text);
    if (value_.size() > sql::kMaxLineBytes) {
      throw Error(ErrorKind::kOverLimit,
                  "the value that starts on line {} is longer than {}; if it holds the records, "
                  "take them out with `jq -c '.NAME[]'`",
                  value_line_, FormatBytes(sql::kMaxLineBytes));
    }
  }
  return lines_;
}

void JsonValues::Feed(std::string_view text) {
  while (!text.empty()) {
    if (in_string_) {
      FeedString(text);
      continue;
    }
    const char c = text.front();
    text.remove_prefix(1);
    if (IsJsonSpace(c)) {
      line_ += c == '\n' ? 1 : 0;
      after_space_ = true;
      continue;
    }
    // A value with no brackets ends only at what follows it.
    if (depth_ == 0 && !value_.empty() && (c == ',' || c == ']')) EndValue();
    if (!value_.empty() || StartsValue(c)) FeedValue(c);
  }
}

void JsonValues::FeedString(std::string_view& text) {
  size_t size = 0;
  for (; size < text.size() && in_string_; ++size) {
    const char c = text[size];
    if (c == '\n') throw Error(ErrorKind::kInvalid, "line {}: a string is not closed", line_);
    in_string_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
  }
  value_ += text.substr(0, size);
  text.remove_prefix(size);
}

bool JsonValues::StartsValue(char c) {
  constexpr char kRecordSeparator = '\x1e';  // Of RFC 7464.
  if (c == ',' || c == kRecordSeparator) return false;
  if (c == (in_array_ ? ']' : '[')) {
    in_array_ = !in_array_;
    return false;
  }
  if (c == '}' || (c != '{' && !in_array_)) {
    throw Error(ErrorKind::kInvalid, "line {}: there is text outside any JSON object", line_);
  }
  value_line_ = line_;
  return true;
}

void JsonValues::FeedValue(char c) {
  // Without the space, the malformed `1 2` would become twelve.
  if (std::exchange(after_space_, false) && !value_.empty() && !IsJsonPunctuation(c) &&
      !IsJsonPunctuation(value_.back())) {
    value_ += ' ';
  }
  value_ += c;
  in_string_ = c == '"';
  if (c == '{' || c == '[') ++depth_;
  if ((c != '}' && c != ']') || depth_ == 0) return;
  if (--depth_ == 0) EndValue();
}

void JsonValues::EndValue() {
  constexpr int64_t kMaxBlankLines = 1 << 20;
  const int64_t blank = std::clamp<int64_t>(value_line_ - 1 - lines_written_, 0, kMaxBlankLines);
  lines_.append(blank, '\n');
  lines_ += value_;
  lines_ += '\n';
  lines_written_ += blank + 1;
  value_.clear();
}

void JsonValues::Finish() const {
  if (!value_.empty()) {
    throw Error(ErrorKind::kInvalid,
                "the value that starts on line {} is never closed; the file may be truncated",
                value_line_);
  }
  if (in_array_) {
    throw Error(ErrorKind::kInvalid, "its array is never closed; the file may be truncated");
  }
}

}  // namespace weir::cli
