// Cuts SQL into tokens, agreeing with DuckDB on where strings, quoted names and comments end.
//
// Never fails: what it does not know is a symbol, and the parser that gets the statement judges it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weir::sql {

enum class TokenKind { kWord, kQuotedName, kString, kNumber, kSymbol, kUnterminated, kEnd };

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view text;  // As written.
  size_t position = 0;

  // Whether it is this symbol, or this lower-case keyword in any letter case.
  bool Is(std::string_view word) const;

  // Without quotes and escapes.
  std::string Value() const;
};

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {}

  // Skips spaces and comments.
  Token Next();

 private:
  char Peek(size_t ahead = 0) const;
  bool SkipBlanks();
  bool SkipBlockComment();
  TokenKind Scan();
  TokenKind ScanQuoted(TokenKind kind, bool backslash_escapes);
  TokenKind ScanDollar();
  TokenKind ScanNumber();

  std::string_view text_;
  size_t at_ = 0;
};

// The statements of a script, without their semicolons and without those that are empty.
std::vector<std::string> SplitScript(std::string_view script);

}  // namespace weir::sql
