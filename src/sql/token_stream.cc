#include "sql/token_stream.h"

#include <utility>

#include "base/text.h"
#include "sql/errors.h"
#include "sql/names.h"

namespace weir::sql {

Token TokenStream::Take() { return std::exchange(next_, tokenizer_.Next()); }

bool TokenStream::Accept(Words words) {
  TokenStream ahead = *this;
  for (const std::string_view word : words) {
    if (!ahead.Peek().Is(word)) return false;
    ahead.Take();
  }
  *this = ahead;
  return true;
}

void TokenStream::Expect(Words words) {
  for (const std::string_view word : words) {
    if (!Accept({word})) throw Unexpected(fmt::format("\"{}\"", UpperCase(word)));
  }
}

bool TokenStream::AtEnd() const {
  TokenStream ahead = *this;
  while (ahead.Accept({";"})) continue;
  return ahead.Peek().kind == TokenKind::kEnd;
}

void TokenStream::ExpectEnd() const {
  if (!AtEnd()) throw Unexpected("the end of the statement");
}

std::string TokenStream::TakeName() {
  if (next_.kind != TokenKind::kWord && next_.kind != TokenKind::kQuotedName) {
    throw Unexpected("a name");
  }
  return Take().Value();
}

QualifiedName TokenStream::TakeTableName() {
  std::vector<std::string> parts{TakeName()};
  while (parts.size() < 3 && Accept({"."})) parts.push_back(TakeName());
  if (parts.size() > 1 && FoldCase(parts[0]) == kCatalogName) parts.erase(parts.begin());
  if (parts.size() == 3) {
    throw Failure(kInvalidCatalogName, "database \"{}\" does not exist", parts[0]);
  }
  return {parts.size() == 2 ? parts[0] : "", parts.back()};
}

std::string TokenStream::TakeValue() {
  const std::string sign = Accept({"-"}) ? "-" : "";
  if (!sign.empty() || Accept({"+"})) {
    if (next_.kind != TokenKind::kNumber) throw Unexpected("a number");
  }
  const bool is_literal = next_.kind == TokenKind::kString || next_.kind == TokenKind::kNumber;
  if (is_literal) return sign + Take().Value();
  if (next_.kind != TokenKind::kWord && next_.kind != TokenKind::kQuotedName) {
    throw Unexpected("a value");
  }
  return Take().Value();
}

SqlError TokenStream::Unexpected(std::string_view expected) const {
  if (AtEnd()) return Failure(kSyntaxError, "syntax error at end of input: expected {}", expected);
  return Failure(kSyntaxError, "syntax error at or near \"{:.60}\": expected {}", next_.text,
                 expected);
}

}  // namespace weir::sql
