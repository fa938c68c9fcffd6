#include "sql/table_statements.h"

#include <algorithm>

#include "base/text.h"
#include "sql/errors.h"

namespace weir::sql {
namespace {

// The value of an INTERVAL literal, after that keyword: '7' DAY, 7 DAYS or '7 days'.
std::string TakeIntervalText(TokenStream& tokens) {
  std::string text = tokens.TakeValue();
  if (tokens.Peek().kind == TokenKind::kWord) text += " " + tokens.TakeName();
  return text;
}

// column, transform(column) or transform(number, column)
PartitionTerm ParsePartitionTerm(TokenStream& tokens) {
  const std::string first = tokens.TakeName();
  if (!tokens.Accept({"("})) return {first, "identity"};
  std::string transform = FoldCase(first);
  if (transform == "bucket" || transform == "truncate") {
    if (tokens.Peek().kind != TokenKind::kNumber) throw tokens.Unexpected("a number");
    transform += fmt::format("[{}]", tokens.TakeValue());
    tokens.Expect({","});
  } else if (transform.ends_with('s')) {
    transform.pop_back();  // Spark writes days(ts).
  }
  PartitionTerm term{tokens.TakeName(), transform};
  tokens.Expect({")"});
  return term;
}

// Returns whether there are columns, which are left to DuckDB. It cannot parse a key without any.
bool ParseColumns(TokenStream& tokens, TableOptions& options) {
  if (tokens.Accept({"(", ")"}) || !tokens.Peek().Is("(")) return false;
  if (TokenStream ahead = tokens; ahead.Accept({"(", "primary", "key"})) {
    std::vector<std::string> key = ParseNameList(ahead);
    if (ahead.Accept({")"})) {
      options.key.columns = std::move(key);
      tokens = ahead;
      return false;
    }
  }
  SkipParentheses(tokens);
  return true;
}

// name [(columns)] [PARTITIONED BY (terms)] [WITH (options)] [AS query]
Command ParseCreateTable(TokenStream& tokens, std::string_view text) {
  tokens.Accept({"if", "not", "exists"});
  do {
    tokens.TakeName();
  } while (tokens.Accept({"."}));
  TableOptions options;
  const size_t columns_start = tokens.Peek().position;
  const bool lists_columns = ParseColumns(tokens, options);
  const size_t own_start = lists_columns ? tokens.Peek().position : columns_start;

  // They may come in either order.
  const bool options_first = tokens.Accept({"with"});
  if (options_first) ParseTableOptions(tokens, options);
  if (tokens.Accept({"partitioned", "by"})) options.partition_by = ParsePartitionTerms(tokens);
  if (!options_first && tokens.Accept({"with"})) ParseTableOptions(tokens, options);
  const size_t own_size = tokens.Peek().position - own_start;
  const bool has_query = tokens.Peek().Is("as");
  if (!has_query) tokens.ExpectEnd();

  options.has_columns = lists_columns || has_query;
  std::string rewritten(text);
  if (options.has_columns) {
    rewritten.replace(own_start, own_size, own_size, ' ');
  } else {
    rewritten.replace(columns_start, std::string::npos, "\n(stand_in BOOLEAN)");
  }
  return command::ForDuckDb{rewritten, options};
}

// ns.name, ... as they are written, each after `prefix` as a statement of its own.
std::vector<std::string> OneForEachName(TokenStream& tokens, std::string_view text,
                                        std::string_view prefix) {
  std::vector<std::string> statements;
  do {
    const size_t start = tokens.Peek().position;
    tokens.Accept({"only"});
    do {
      tokens.TakeValue();
    } while (tokens.Accept({"."}));
    tokens.Accept({"*"});
    statements.push_back(
        fmt::format("{} {}\n", prefix, text.substr(start, tokens.Peek().position - start)));
  } while (tokens.Accept({","}));
  return statements;
}

}  // namespace

size_t SkipParentheses(TokenStream& tokens) {
  tokens.Expect({"("});
  for (size_t depth = 1;;) {
    if (tokens.AtEnd()) throw tokens.Unexpected("\")\"");
    const Token token = tokens.Take();
    if (token.Is("(")) ++depth;
    if (token.Is(")") && --depth == 0) return token.position;
  }
}

std::vector<std::string> ParseNameList(TokenStream& tokens) {
  std::vector<std::string> names;
  tokens.Expect({"("});
  do {
    names.push_back(tokens.TakeName());
  } while (tokens.Accept({","}));
  tokens.Expect({")"});
  return names;
}

void ParseTableOptions(TokenStream& tokens, TableOptions& options) {
  tokens.Expect({"("});
  do {
    const bool quoted = tokens.Peek().kind == TokenKind::kString;
    const std::string name = FoldCase(quoted ? tokens.TakeValue() : tokens.TakeName());
    tokens.Expect({"="});
    options.Set(name, tokens.Accept({"interval"}) ? TakeIntervalText(tokens) : tokens.TakeValue());
  } while (tokens.Accept({","}));
  tokens.Expect({")"});
}

std::vector<PartitionTerm> ParsePartitionTerms(TokenStream& tokens) {
  std::vector<PartitionTerm> terms;
  tokens.Expect({"("});
  do {
    terms.push_back(ParsePartitionTerm(tokens));
  } while (tokens.Accept({","}));
  tokens.Expect({")"});
  return terms;
}

std::chrono::microseconds ParseInterval(TokenStream& tokens) {
  tokens.Expect({"interval"});
  return ParseDuration(TakeIntervalText(tokens));
}

std::vector<std::string> SplitByTable(std::string_view text) {
  TokenStream tokens(text);
  if (tokens.Accept({"truncate"})) {
    tokens.Accept({"table"});
    std::vector<std::string> statements = OneForEachName(tokens, text, "TRUNCATE TABLE");
    // There are neither identity columns nor foreign keys for these to reach.
    tokens.Accept({"restart", "identity"}) || tokens.Accept({"continue", "identity"});
    tokens.Accept({"cascade"}) || tokens.Accept({"restrict"});
    tokens.ExpectEnd();
    return statements;
  }
  if (!tokens.Accept({"drop", "table"}) && !tokens.Accept({"drop", "view"})) return {};
  tokens.Accept({"if", "exists"});
  std::vector<std::string> statements =
      OneForEachName(tokens, text, text.substr(0, tokens.Peek().position));
  if (statements.size() == 1) return {};
  for (std::string& statement : statements) statement += text.substr(tokens.Peek().position);
  return statements;
}

std::optional<Command> ParseCreate(TokenStream& tokens, std::string_view text) {
  tokens.Accept({"or", "replace"});
  if (tokens.Accept({"table"})) return ParseCreateTable(tokens, text);
  if (tokens.Accept({"source"})) throw NotSupported("CREATE SOURCE");
  if (tokens.Accept({"unlogged"})) throw NotSupported("UNLOGGED");

  // DuckDB reads the options of a temporary table and then ignores them.
  tokens.Accept({"local"}) || tokens.Accept({"global"});
  if (tokens.Accept({"temp", "table"}) || tokens.Accept({"temporary", "table"})) {
    while (!tokens.AtEnd() && !tokens.Peek().Is("as")) {
      if (tokens.Accept({"with", "("})) throw NotSupported("WITH on a temporary table");
      tokens.Take();
    }
  }
  return std::nullopt;
}

std::optional<Command> ParseAlter(TokenStream& tokens) {
  using Task = command::Maintain::Task;
  if (!tokens.Accept({"table"}) || tokens.Peek().Is("if")) return std::nullopt;
  command::Maintain maintain{.table = tokens.TakeTableName()};
  if (tokens.Accept({"flush"})) {
    maintain.task = Task::kFlush;
  } else if (tokens.Accept({"optimize"})) {
    maintain.task = Task::kOptimize;
  } else if (tokens.Accept({"expire"})) {
    tokens.Expect({"snapshots", "older", "than"});
    maintain.task = Task::kExpireSnapshots;
    maintain.older_than = ParseInterval(tokens);
  } else {
    return std::nullopt;
  }
  tokens.ExpectEnd();
  return maintain;
}

// name [FROM BEGINNING]
Command ParseTail(TokenStream& tokens) {
  command::Tail tail{.table = tokens.TakeTableName()};
  tail.from_beginning = tokens.Accept({"from"});
  if (tail.from_beginning) tokens.Expect({"beginning"});
  tokens.ExpectEnd();
  return tail;
}

}  // namespace weir::sql
