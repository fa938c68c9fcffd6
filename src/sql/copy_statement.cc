#include "sql/copy_statement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "schema/type_map.h"
#include "sql/errors.h"
#include "sql/names.h"
#include "sql/table_statements.h"

namespace weir::sql {
namespace {

using Kind = CopyFormat::Kind;
using Header = CopyFormat::Header;

// The options as they were written. Each is taken out when it is understood.
class Options {
 public:
  explicit Options(TokenStream& tokens) {
    tokens.Accept({"with"});
    if (tokens.Accept({"("})) {
      do {
        ParseOption(tokens);
      } while (tokens.Accept({","}));
      tokens.Expect({")"});
    } else {
      while (!tokens.AtEnd()) ParseOldOption(tokens);
    }
    tokens.ExpectEnd();
  }

  std::optional<std::string> Take(const std::string& name) {
    auto option = options_.extract(name);
    if (option.empty()) return std::nullopt;
    if (option.mapped().value) return option.mapped().value;
    throw Failure(kSyntaxError, "the COPY option {} takes one value", UpperCase(name));
  }

  std::string TakeWord(const std::string& name, const std::string& otherwise) {
    return FoldCase(Take(name).value_or(otherwise));
  }

  char TakeCharacter(const std::string& name, char otherwise) {
    const std::string value = Take(name).value_or(std::string(1, otherwise));
    if (value.size() == 1 && value != "\n" && value != "\r") return value[0];
    throw Failure(kInvalidParameterValue,
                  "the {} of COPY must be one ASCII character, and not a line ending",
                  UpperCase(name));
  }

  ColumnChoice TakeColumns(const std::string& name) {
    auto option = options_.extract(name);
    if (option.empty()) return {};
    if (!option.mapped().value) return option.mapped().columns;
    throw Failure(kSyntaxError, "the COPY option {} takes (columns) or *", UpperCase(name));
  }

  void RequireAllTaken(std::string_view direction, std::string_view format) const {
    if (options_.empty()) return;
    throw Failure(kFeatureNotSupported, "COPY {} in the format {} has no option {}", direction,
                  format, UpperCase(options_.begin()->first));
  }

 private:
  struct Option {
    std::optional<std::string> value;
    ColumnChoice columns;
  };

  void Add(const std::string& name, Option option) {
    if (options_.emplace(name, std::move(option)).second) return;
    throw Failure(kSyntaxError, "{} is given twice", UpperCase(name));
  }

  // name [value | * | (column, ...)]
  void ParseOption(TokenStream& tokens) {
    const std::string name = FoldCase(tokens.TakeName());
    if (tokens.Accept({"*"})) return Add(name, {.columns = {.all = true}});
    if (tokens.Peek().Is("(")) return Add(name, {.columns = {.names = ParseNameList(tokens)}});
    const bool bare = tokens.Peek().Is(",") || tokens.Peek().Is(")");
    Add(name, {.value = bare ? "true" : tokens.TakeValue()});
  }

  // CSV, HEADER, DELIMITER [AS] ';', FORCE NOT NULL column, ...
  void ParseOldOption(TokenStream& tokens) {
    const std::string name = FoldCase(tokens.TakeName());
    if (name == "csv" || name == "binary") return Add("format", {.value = name});
    if (name == "header" || name == "freeze") return Add(name, {.value = "true"});
    if (name != "force") {
      tokens.Accept({"as"});
      return Add(name, {.value = tokens.TakeValue()});
    }
    const std::string forced = tokens.Accept({"not", "null"}) ? "not_null" : tokens.TakeName();
    ColumnChoice columns{.all = tokens.Accept({"*"})};
    while (!columns.all && (columns.names.empty() || tokens.Accept({","}))) {
      columns.names.push_back(tokens.TakeName());
    }
    Add("force_" + FoldCase(forced), {.columns = columns});
  }

  std::map<std::string, Option> options_;
};

bool ToBoolean(std::string_view name, std::string_view value) {
  if (value == "true" || value == "on" || value == "1") return true;
  if (value == "false" || value == "off" || value == "0") return false;
  throw Failure(kInvalidParameterValue, "the {} of COPY must be true or false, not {}", name,
                value);
}

void TakeTextOptions(Options& options, bool inbound, CopyFormat& format) {
  const bool csv = format.kind == Kind::kCsv;
  format.delimiter = options.TakeCharacter("delimiter", csv ? ',' : '\t');
  format.null = options.Take("null").value_or(csv ? "" : "\\N");
  if (const std::string header = options.TakeWord("header", "false");
      inbound && header == "match") {
    format.header = Header::kMatch;
  } else if (ToBoolean("HEADER", header)) {
    format.header = Header::kPresent;
  }
  const std::string encoding = options.TakeWord("encoding", "utf8");
  if (encoding != "utf8" && encoding != "utf-8") {
    throw Failure(kFeatureNotSupported, "the only ENCODING of COPY is UTF8");
  }
  if (!csv) return;
  format.quote = options.TakeCharacter("quote", '"');
  format.escape = options.TakeCharacter("escape", format.quote);
  if (inbound) {
    format.force_not_null = options.TakeColumns("force_not_null");
    format.force_null = options.TakeColumns("force_null");
  } else {
    format.force_quote = options.TakeColumns("force_quote");
  }
}

// What is written in the format must read back the same.
void RequireUnambiguous(const CopyFormat& format) {
  std::string special = "\\.abcdefghijklmnopqrstuvwxyz0123456789";
  std::string not_in_null{format.delimiter, '\r', '\n'};
  if (format.kind == Kind::kCsv) {
    special = {format.quote};
    not_in_null += format.quote;
  }
  if (special.find(format.delimiter) != std::string::npos) {
    throw Failure(kInvalidParameterValue, "'{}' cannot be the DELIMITER of COPY in this format",
                  format.delimiter);
  }
  if (format.null.find_first_of(not_in_null) != std::string::npos) {
    throw Failure(kInvalidParameterValue,
                  "the NULL of COPY cannot hold its delimiter, its quote or a line ending");
  }
}

CopyFormat TakeFormat(Options& options, const std::string& name, bool inbound) {
  static const std::map<std::string, Kind> kKinds = {
      {"text", Kind::kText}, {"csv", Kind::kCsv}, {"binary", Kind::kBinary}};
  if (!kKinds.contains(name)) {
    throw Failure(kFeatureNotSupported,
                  "the FORMAT of COPY is text, csv or binary, or jsonl from STDIN into all of a "
                  "table's columns");
  }
  CopyFormat format{.kind = kKinds.at(name)};
  // Rows are never frozen later, so both choices hold.
  if (inbound) ToBoolean("FREEZE", options.TakeWord("freeze", "false"));
  if (format.kind != Kind::kBinary) TakeTextOptions(options, inbound, format);
  RequireUnambiguous(format);
  return format;
}

std::string QueryOf(const command::Copy& copy) {
  std::vector<std::string> columns;
  std::ranges::transform(copy.columns, std::back_inserter(columns), QuoteIdentifier);
  if (columns.empty()) columns = {"*"};
  const std::string schema = copy.table.ns.empty() ? "" : QuoteIdentifier(copy.table.ns) + ".";
  return fmt::format("SELECT {} FROM {}{}", fmt::join(columns, ", "), schema,
                     QuoteIdentifier(copy.table.name));
}

SqlError OnlyTheClient(Condition condition) {
  return Failure(condition,
                 "COPY works only FROM STDIN and TO STDOUT: the server's files cannot be read or "
                 "written; psql's \\copy uses the client's");
}

}  // namespace

// {table [(column, ...)] | (query)} {FROM STDIN | TO STDOUT} [[WITH] options]
Command ParseCopy(TokenStream& tokens, std::string_view text) {
  if (tokens.Peek().Is("from")) throw OnlyTheClient(kFeatureNotSupported);
  command::Copy copy;
  if (tokens.Peek().Is("(")) {
    const size_t start = tokens.Peek().position + 1;
    copy.query = text.substr(start, SkipParentheses(tokens) - start);
    if (!tokens.Peek().Is("to")) throw tokens.Unexpected("\"TO\"");
  } else {
    copy.table = tokens.TakeTableName();
    if (tokens.Peek().Is("(")) copy.columns = ParseNameList(tokens);
    copy.query = QueryOf(copy);
  }
  copy.inbound = tokens.Accept({"from", "stdin"});
  if (!copy.inbound && !tokens.Accept({"to", "stdout"}))
    throw OnlyTheClient(kInsufficientPrivilege);

  Options options(tokens);
  const std::string format = options.TakeWord("format", "text");
  const bool loads = format == "jsonl" && copy.inbound && copy.columns.empty();
  if (!loads) copy.format = TakeFormat(options, format, copy.inbound);
  const std::string new_columns = loads ? options.Take("columns").value_or("") : "";
  options.RequireAllTaken(copy.inbound ? "FROM" : "TO", format);
  if (loads) return command::Load{copy.table, new_columns};
  return copy;
}

}  // namespace weir::sql
