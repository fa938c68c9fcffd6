#include "postgres/command.h"

#include "base/text.h"
#include "postgres/errors.h"
#include "sql/token_stream.h"

namespace weir::postgres {
namespace {

using sql::TokenKind;
using sql::TokenStream;
using Verb = Command::Verb;

// The protocol compares names exactly, so one without quotes is folded as PostgreSQL folds it.
std::string TakeName(TokenStream& tokens) {
  const sql::Token token = tokens.Peek();
  if (token.kind == TokenKind::kWord) return FoldCase(tokens.Take().text);
  if (token.kind != TokenKind::kQuotedName || token.Value().empty()) {
    throw tokens.Unexpected("a name");
  }
  return tokens.Take().Value();
}

std::string TakeNameOrAll(TokenStream& tokens) {
  return tokens.Accept({"all"}) ? "" : TakeName(tokens);
}

[[noreturn]] void FailScrolling() {
  Fail(sql::kFeatureNotSupported, "a cursor only moves forward, by one row or more");
}

Command ParseDeclare(TokenStream& tokens, std::string_view text) {
  Command command{.verb = Verb::kDeclare, .name = TakeName(tokens)};
  while (tokens.Accept({"insensitive"}) || tokens.Accept({"asensitive"}) ||
         tokens.Accept({"no", "scroll"})) {
  }
  if (tokens.Accept({"scroll"})) FailScrolling();
  if (tokens.Accept({"binary"})) {
    Fail(sql::kFeatureNotSupported,
         "BINARY cursors are not supported; ask for binary results of FETCH");
  }
  tokens.Expect({"cursor"});
  if (tokens.Accept({"with", "hold"})) {
    Fail(sql::kFeatureNotSupported,
         "WITH HOLD is not supported; a cursor ends with its transaction");
  }
  tokens.Accept({"without", "hold"});
  tokens.Expect({"for"});
  if (tokens.AtEnd()) throw tokens.Unexpected("a query");
  command.query = text.substr(tokens.Peek().position);
  return command;
}

int64_t TakeRowCount(TokenStream& tokens) {
  if (tokens.Accept({"next"})) return 1;
  tokens.Accept({"forward"});
  for (const char* word : {"prior", "first", "last", "absolute", "relative", "backward", "-"}) {
    if (tokens.Accept({word})) FailScrolling();
  }
  if (tokens.Accept({"all"})) return kAllRows;
  if (tokens.Peek().kind != TokenKind::kNumber) return 1;
  const auto rows = ParseInteger(tokens.Peek().text);
  if (!rows) throw tokens.Unexpected("a number of rows");
  if (*rows == 0) FailScrolling();
  tokens.Take();
  return *rows;
}

Command ParseFetch(Verb verb, TokenStream& tokens) {
  const int64_t rows = TakeRowCount(tokens);
  if (!tokens.Accept({"from"})) tokens.Accept({"in"});
  return {.verb = verb, .name = TakeName(tokens), .rows = rows};
}

}  // namespace

std::optional<Command> ParseCommand(std::string_view text) {
  TokenStream tokens(text);
  if (tokens.Accept({"declare"})) return ParseDeclare(tokens, text);

  std::optional<Command> command;
  if (tokens.Accept({"fetch"})) {
    command = ParseFetch(Verb::kFetch, tokens);
  } else if (tokens.Accept({"move"})) {
    command = ParseFetch(Verb::kMove, tokens);
  } else if (tokens.Accept({"close"})) {
    command = Command{.verb = Verb::kClose, .name = TakeNameOrAll(tokens)};
  } else if (tokens.Accept({"deallocate", "prepare"}) || tokens.Accept({"deallocate"})) {
    command = Command{.verb = Verb::kDeallocate, .name = TakeNameOrAll(tokens)};
  } else if (tokens.Accept({"discard", "all"})) {
    command = Command{.verb = Verb::kDiscardAll};
  }
  if (command) tokens.ExpectEnd();
  return command;
}

}  // namespace weir::postgres
