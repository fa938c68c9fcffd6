#include "sql/table_statements.h"

#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "sql/errors.h"

namespace weir::sql {
namespace {

using std::chrono::microseconds;

// Leaves the columns to DuckDB, and returns whether there are any.
bool SkipColumns(TokenStream& tokens) {
  if (tokens.Accept({"(", ")"}) || !tokens.Accept({"("})) return false;
  for (size_t depth = 1; depth > 0;) {
    if (tokens.Accept({"primary", "key"})) throw NotSupported("PRIMARY KEY");
    if (tokens.AtEnd()) throw tokens.Unexpected("\")\"");
    const Token token = tokens.Take();
    if (token.Is("(")) ++depth;
    if (token.Is(")")) --depth;
  }
  return true;
}

// ( name = value, ... )
void ParseTableOptions(TokenStream& tokens, TableOptions& options) {
  std::set<std::string> seen;
  tokens.Expect({"("});
  do {
    const bool quoted = tokens.Peek().kind == TokenKind::kString;
    const std::string name = FoldCase(quoted ? tokens.TakeValue() : tokens.TakeName());
    if (!seen.insert(name).second) throw Failure(kSyntaxError, "{} is given twice", name);
    tokens.Expect({"="});
    options.Set(name, tokens.TakeValue());
  } while (tokens.Accept({","}));
  tokens.Expect({")"});
}

// name [(columns)] [WITH (options)] [AS query]
Command ParseCreateTable(TokenStream& tokens, std::string_view text) {
  tokens.Accept({"if", "not", "exists"});
  do {
    tokens.TakeName();
  } while (tokens.Accept({"."}));
  const size_t columns_start = tokens.Peek().position;
  const bool lists_columns = SkipColumns(tokens);
  const size_t options_start = tokens.Peek().position;

  TableOptions options;
  if (tokens.Accept({"with"})) ParseTableOptions(tokens, options);
  if (tokens.Accept({"partitioned", "by"})) throw NotSupported("PARTITIONED BY");
  const size_t options_size = tokens.Peek().position - options_start;
  const bool has_query = tokens.Peek().Is("as");
  if (!has_query) tokens.ExpectEnd();

  options.has_columns = lists_columns || has_query;
  std::string rewritten(text);
  if (options.has_columns) {
    rewritten.replace(options_start, options_size, options_size, ' ');
  } else {
    rewritten.replace(columns_start, std::string::npos, "\n(stand_in BOOLEAN)");
  }
  return command::ForDuckDb{rewritten, options};
}

std::optional<microseconds> UnitNamed(std::string name) {
  using namespace std::chrono_literals;
  static const std::map<std::string, microseconds> kUnits = {
      {"millisecond", 1ms}, {"second", 1s}, {"minute", 1min},
      {"hour", 1h},         {"day", 24h},   {"week", 7 * 24h}};
  if (name.ends_with('s')) name.pop_back();
  const auto found = kUnits.find(name);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

// INTERVAL '7' DAY, INTERVAL 7 DAYS or INTERVAL '7 days'
microseconds ParseInterval(TokenStream& tokens) {
  constexpr double kMaxMicros = 1e17;  // Some three thousand years.
  tokens.Expect({"interval"});
  std::string text = tokens.TakeValue();
  if (tokens.Peek().kind == TokenKind::kWord) text += " " + tokens.TakeName();

  TokenStream parts(text);
  const Token amount = parts.Take();
  const std::optional<microseconds> unit = UnitNamed(FoldCase(parts.Take().text));
  double count = -1;
  if (amount.kind == TokenKind::kNumber) {
    std::from_chars(amount.text.data(), amount.text.data() + amount.text.size(), count);
  }
  const double micros = unit ? count * static_cast<double>(unit->count()) : -1;
  if (micros < 0 || micros > kMaxMicros || !parts.AtEnd()) {
    throw Failure(kInvalidDatetimeFormat,
                  "\"{}\" is not a number of milliseconds, seconds, minutes, hours, days or weeks",
                  text);
  }
  return microseconds(std::llround(micros));
}

}  // namespace

std::optional<Command> ParseCreate(TokenStream& tokens, std::string_view text) {
  tokens.Accept({"or", "replace"});
  if (tokens.Accept({"table"})) return ParseCreateTable(tokens, text);
  if (tokens.Accept({"materialized"})) throw NotSupported("CREATE MATERIALIZED TABLE");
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
  if (tokens.Accept({"materialized"})) throw NotSupported("ALTER MATERIALIZED TABLE");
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
  } else if (tokens.Accept({"reparse"})) {
    throw NotSupported("ALTER TABLE ... REPARSE");
  } else {
    return std::nullopt;
  }
  tokens.ExpectEnd();
  return maintain;
}

// name FROM STDIN [WITH] (FORMAT jsonl)
Command ParseCopy(TokenStream& tokens) {
  const auto refuse = [](Condition condition) {
    return Failure(condition,
                   "the only form of COPY is COPY table FROM STDIN (FORMAT jsonl); "
                   "the server's files cannot be read or written");
  };
  if (tokens.Peek().Is("(") || tokens.Peek().Is("from")) throw refuse(kFeatureNotSupported);
  command::Load load{tokens.TakeTableName()};
  const bool lists_columns = SkipColumns(tokens);
  if (!tokens.Accept({"from", "stdin"})) {
    throw refuse(tokens.Accept({"to", "stdout"}) ? kFeatureNotSupported : kInsufficientPrivilege);
  }
  tokens.Accept({"with"});
  if (lists_columns || !tokens.Accept({"(", "format"}) || FoldCase(tokens.TakeValue()) != "jsonl" ||
      !tokens.Accept({")"})) {
    throw refuse(kFeatureNotSupported);
  }
  tokens.ExpectEnd();
  return load;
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
