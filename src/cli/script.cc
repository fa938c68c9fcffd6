#include "cli/script.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input.h"
#include "sql/tokenizer.h"

namespace weir::cli {
namespace {

constexpr size_t kMaxStatementBytes = 64_MiB;

// A longer open quote is scanned again only when it has doubled, which keeps the work linear.
constexpr size_t kLongTokenBytes = 1_MiB;

}  // namespace

void Script::Add(std::string_view text) {
  unscanned_ += text;
  if (current_.text.size() + unscanned_.size() > kMaxStatementBytes) {
    throw Error(ErrorKind::kOverLimit, "a statement is longer than {}; load data with `weir load`",
                FormatBytes(kMaxStatementBytes));
  }
  if (open_token_bytes_ > kLongTokenBytes && unscanned_.size() < 2 * open_token_bytes_) return;

  // Only whole lines, since the next piece may go on with a word or a line comment.
  if (text.find('\n') != std::string_view::npos) Scan(unscanned_.rfind('\n') + 1);
}

void Script::End() {
  Scan(unscanned_.size());
  // What is still open goes to the server, which says what is wrong with it.
  if (open_token_bytes_ > 0) Take("", unscanned_);
  EndStatement();
}

std::optional<Script::Statement> Script::Next() {
  if (ready_.empty()) return std::nullopt;
  Statement statement = std::move(ready_.front());
  ready_.pop_front();
  return statement;
}

void Script::Scan(size_t size) {
  std::string_view text(unscanned_.data(), size);
  if (line_ == 1 && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  sql::Tokenizer tokenizer(text);
  for (size_t taken = 0;;) {
    const sql::Token token = tokenizer.Next();
    const std::string_view blanks = text.substr(taken, token.position - taken);
    taken = token.position + token.text.size();
    if (token.kind == sql::TokenKind::kEnd || token.kind == sql::TokenKind::kUnterminated) {
      Take(blanks, "");
      open_token_bytes_ = token.text.size();
      unscanned_.erase(0, size - open_token_bytes_);
      return;
    }
    Take(blanks, token.Is(";") ? "" : token.text);
    if (token.Is(";")) EndStatement();
  }
}

void Script::Take(std::string_view blanks, std::string_view token) {
  line_ += std::ranges::count(blanks, '\n');
  if (current_.text.empty()) {
    current_.line = line_;
  } else {
    current_.text += blanks;
  }
  current_.text += token;
  line_ += std::ranges::count(token, '\n');
}

void Script::EndStatement() {
  if (!current_.text.empty()) ready_.push_back(std::exchange(current_, {}));
}

}  // namespace weir::cli
