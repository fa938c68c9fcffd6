#include "sql/tokenizer.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace weir::sql {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool StartsWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

char Unescape(char c) {
  constexpr std::string_view kLetters = "bfnrt";
  const size_t index = kLetters.find(c);
  return index == kNowhere ? c : "\b\f\n\r\t"[index];
}

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kSymbol) && text.size() == word.size() &&
         FoldCase(text) == word;
}

std::string Token::Value() const {
  if (kind != TokenKind::kString && kind != TokenKind::kQuotedName) return std::string(text);
  if (text[0] == '$') {
    const size_t tag_size = text.find('$', 1) + 1;
    return std::string(text.substr(tag_size, text.size() - 2 * tag_size));
  }
  const bool backslash_escapes = StartsWord(text[0]);
  std::string value;
  for (size_t i = backslash_escapes ? 2 : 1; i + 1 < text.size(); ++i) {
    if (backslash_escapes && text[i] == '\\') {
      value += Unescape(text[++i]);
    } else {
      value += text[i];
      if (text[i] == text.back()) ++i;
    }
  }
  return value;
}

Token Tokenizer::Next() {
  const bool comments_end = SkipBlanks();
  const size_t start = at_;
  const TokenKind kind = comments_end ? Scan() : TokenKind::kUnterminated;
  if (kind == TokenKind::kUnterminated) at_ = text_.size();
  return {kind, text_.substr(start, at_ - start), start};
}

char Tokenizer::Peek(size_t ahead) const {
  return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
}

// False at a comment that never ends.
bool Tokenizer::SkipBlanks() {
  while (true) {
    at_ = std::min(text_.find_first_not_of(" \t\n\r\f\v", at_), text_.size());
    if (Peek() == '-' && Peek(1) == '-') {
      at_ = std::min(text_.find_first_of("\n\r", at_), text_.size());
    } else if (Peek() == '/' && Peek(1) == '*') {
      if (!SkipBlockComment()) return false;
    } else {
      return true;
    }
  }
}

bool Tokenizer::SkipBlockComment() {
  size_t depth = 0;
  for (size_t i = at_; i + 1 < text_.size(); ++i) {
    const std::string_view pair = text_.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    ++i;
    if (pair == "/*") {
      ++depth;
    } else if (--depth == 0) {
      at_ = i + 1;
      return true;
    }
  }
  return false;
}

TokenKind Tokenizer::Scan() {
  if (at_ == text_.size()) return TokenKind::kEnd;
  const char first = Peek();
  if (first == '\'') return ScanQuoted(TokenKind::kString, false);
  if (first == '"') return ScanQuoted(TokenKind::kQuotedName, false);
  if (first == '$') return ScanDollar();
  if (IsDigit(first) || (first == '.' && IsDigit(Peek(1)))) return ScanNumber();
  ++at_;
  if (!StartsWord(first)) return TokenKind::kSymbol;
  if ((first == 'e' || first == 'E') && Peek() == '\'') return ScanQuoted(TokenKind::kString, true);
  while (StartsWord(Peek()) || IsDigit(Peek()) || Peek() == '$') ++at_;
  return TokenKind::kWord;
}

TokenKind Tokenizer::ScanQuoted(TokenKind kind, bool backslash_escapes) {
  const char quote = text_[at_++];
  while (at_ < text_.size()) {
    const char c = text_[at_++];
    if (c == quote && Peek() != quote) return kind;
    if (c == quote || (backslash_escapes && c == '\\')) ++at_;
  }
  return TokenKind::kUnterminated;
}

// $tag$text$tag$ is a string. Any other dollar sign starts a parameter.
TokenKind Tokenizer::ScanDollar() {
  size_t size = 1;
  while (StartsWord(Peek(size)) || (size > 1 && IsDigit(Peek(size)))) ++size;
  if (Peek(size) != '$') {
    ++at_;
    return TokenKind::kSymbol;
  }
  const std::string_view tag = text_.substr(at_, size + 1);
  const size_t closing = text_.find(tag, at_ + tag.size());
  if (closing == kNowhere) return TokenKind::kUnterminated;
  at_ = closing + tag.size();
  return TokenKind::kString;
}

TokenKind Tokenizer::ScanNumber() {
  while (IsDigit(Peek())) ++at_;
  if (Peek() == '.') ++at_;
  while (IsDigit(Peek())) ++at_;
  return TokenKind::kNumber;
}

std::vector<std::string> SplitScript(std::string_view script) {
  std::vector<std::string> statements;
  Tokenizer tokenizer(script);
  Token token;
  do {
    token = tokenizer.Next();
    const size_t start = token.position;
    size_t end = start;
    for (; token.kind != TokenKind::kEnd && !token.Is(";"); token = tokenizer.Next()) {
      end = token.position + token.text.size();
    }
    if (end > start) statements.emplace_back(script.substr(start, end - start));
  } while (token.kind != TokenKind::kEnd);
  return statements;
}

}  // namespace weir::sql
