// The steps that a recursive-descent parser takes over tokens. Failures are syntax errors.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "sql/command.h"
#include "sql/session.h"
#include "sql/tokenizer.h"

namespace weir::sql {

// A copy goes its own way, which is how to look ahead.
class TokenStream {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit TokenStream(std::string_view text) : tokenizer_(text), next_(tokenizer_.Next()) {}

  const Token& Peek() const { return next_; }
  Token Take();

  // Takes all of these lower-case keywords or symbols, or nothing.
  bool Accept(Words words);
  void Expect(Words words);

  // Only semicolons are left.
  bool AtEnd() const;
  void ExpectEnd() const;

  std::string TakeName();

  // name, ns.name or weir.ns.name.
  QualifiedName TakeTableName();

  // A word, a string or a number with its sign.
  std::string TakeValue();

  SqlError Unexpected(std::string_view expected) const;

 private:
  Tokenizer tokenizer_;
  Token next_;
};

}  // namespace weir::sql
