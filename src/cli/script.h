// Finds the statements in SQL that arrives in pieces, so that each can run once it is whole.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace weir::cli {

class Script {
 public:
  struct Statement {
    std::string text;  // From its first word, without the semicolon.
    size_t line = 0;   // Where it starts, from 1.
  };

  // Throws kOverLimit for a statement longer than 64 MiB.
  void Add(std::string_view text);

  // At the end of the input, what has no semicolon is a statement too.
  void End();

  std::optional<Statement> Next();

  // Whether a statement or a comment has begun and not ended.
  bool unfinished() const { return !current_.text.empty() || open_token_bytes_ > 0; }

 private:
  // Moves the first `size` bytes of `unscanned_` on, up to any quote or comment that is still open.
  void Scan(size_t size);
  void Take(std::string_view blanks, std::string_view token);
  void EndStatement();

  std::string unscanned_;
  size_t open_token_bytes_ = 0;
  size_t line_ = 1;
  Statement current_;
  std::deque<Statement> ready_;
};

}  // namespace weir::cli
