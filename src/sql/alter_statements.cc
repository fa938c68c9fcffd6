#include "sql/alter_statements.h"

#include <algorithm>

#include "sql/errors.h"
#include "sql/table_statements.h"

namespace weir::sql {
namespace {

using AlterAction = decltype(AlterStatement::action);

// [COLUMN] a.b [SET DATA] TYPE type
std::optional<AlterAction> ParseFieldType(TokenStream& tokens, std::string_view text) {
  tokens.Accept({"column"});
  alter::FieldType change;
  do {
    change.path.push_back(tokens.TakeName());
  } while (tokens.Accept({"."}));
  if (change.path.size() == 1) return std::nullopt;
  tokens.Accept({"set", "data"});
  tokens.Expect({"type"});
  if (tokens.AtEnd()) throw tokens.Unexpected("a type");
  const size_t start = tokens.Peek().position;
  while (!tokens.AtEnd()) {
    if (tokens.Peek().Is("using") || tokens.Peek().Is(";")) throw tokens.Unexpected("only a type");
    const Token token = tokens.Take();
    change.type = text.substr(start, token.position + token.text.size() - start);
  }
  return change;
}

std::optional<AlterAction> ParseFormat(TokenStream& tokens) {
  if (!tokens.Peek().Is("(")) return std::nullopt;
  alter::Format change;
  ParseTableOptions(tokens, change.options);
  if (std::erase(change.options.given, "format") == 0) return std::nullopt;
  return change;
}

AlterAction ParseRollback(TokenStream& tokens) {
  using To = alter::Rollback::To;
  tokens.Expect({"to"});
  if (tokens.Accept({"version"})) {
    if (tokens.Peek().kind != TokenKind::kNumber) throw tokens.Unexpected("a version's number");
    return alter::Rollback{To::kVersion, tokens.TakeValue()};
  }
  if (tokens.Accept({"timestamp"}) || tokens.Accept({"timestamptz"})) {
    if (tokens.Peek().kind != TokenKind::kString) throw tokens.Unexpected("a time in quotes");
    return alter::Rollback{To::kTimestamp, tokens.TakeValue()};
  }
  if (tokens.Accept({"tag"})) return alter::Rollback{To::kTag, tokens.TakeValue()};
  throw tokens.Unexpected("VERSION, TIMESTAMP or TAG");
}

std::optional<AlterAction> ParseAlterAction(TokenStream& tokens, std::string_view text) {
  if (tokens.Accept({"alter"})) return ParseFieldType(tokens, text);
  if (tokens.Accept({"set"})) return ParseFormat(tokens);
  if (tokens.Accept({"reparse"})) return alter::Reparse();
  if (tokens.Accept({"rollback"})) return ParseRollback(tokens);
  return std::nullopt;
}

}  // namespace

std::optional<AlterStatement> ParseAlterStatement(TokenStream tokens, std::string_view text) {
  if (!tokens.Accept({"alter", "table"})) return std::nullopt;
  const bool if_exists = tokens.Accept({"if", "exists"});
  QualifiedName table = tokens.TakeTableName();
  std::optional<AlterAction> action = ParseAlterAction(tokens, text);
  if (!action) return std::nullopt;
  tokens.ExpectEnd();
  return AlterStatement{std::move(table), if_exists, std::move(*action)};
}

std::string RewriteTagClauses(std::string text) {
  if (text.find("=>") == std::string::npos) return text;
  std::string rewritten;
  size_t copied = 0;
  for (TokenStream tokens(text); !tokens.AtEnd();) {
    if (!tokens.Take().Is("at")) continue;
    TokenStream inside = tokens;
    if (!inside.Accept({"(", "tag"})) continue;
    const size_t arrow = inside.Peek().position;
    if (text.compare(arrow, 2, "=>") != 0) continue;
    const size_t open = tokens.Peek().position;
    const size_t close = SkipParentheses(tokens);
    rewritten += fmt::format("{}(VERSION => {{tag: {}}}", text.substr(copied, open - copied),
                             text.substr(arrow + 2, close - arrow - 2));
    copied = close;
  }
  return rewritten + text.substr(copied);
}

}  // namespace weir::sql
