#include "sql/lookup_query.h"

#include <algorithm>

#include "base/text.h"
#include "sql/duck/connection.h"
#include "sql/key_columns.h"
#include "sql/token_stream.h"

namespace weir::sql {
namespace {

using KeyCondition = LookupQuery::Condition;
using Operand = LookupQuery::Operand;

// Each step returns whether the text goes on as it should.
class LookupParser {
 public:
  explicit LookupParser(std::string_view text) : tokens_(text) {}

  std::optional<LookupQuery> Parse() {
    query_.explain = tokens_.Accept({"explain"});
    const bool fits = tokens_.Accept({"select"}) && List(",", &LookupParser::TakeOutput) &&
                      tokens_.Accept({"from"}) && TakeTable() && tokens_.Accept({"where"}) &&
                      List("and", &LookupParser::TakeCondition) &&
                      (!tokens_.Accept({"order", "by"}) || List(",", &LookupParser::TakeOrder)) &&
                      (!tokens_.Accept({"limit"}) || TakeLimit()) && tokens_.AtEnd() &&
                      std::ranges::all_of(
                          qualifiers_, [&](const auto& name) { return name == FoldCase(alias_); });
    return fits ? std::optional(std::move(query_)) : std::nullopt;
  }

 private:
  bool List(std::string_view separator, bool (LookupParser::*take)()) {
    for (size_t count = 0; count < kMaxLookupRows && (this->*take)(); ++count) {
      if (!tokens_.Accept({separator})) return true;
    }
    return false;
  }

  bool TakeName(std::string& name) {
    const Token& token = tokens_.Peek();
    const bool is_name = token.kind == TokenKind::kQuotedName ||
                         (token.kind == TokenKind::kWord && duck::IsPlainName(token.text));
    if (is_name) name = tokens_.Take().Value();
    return is_name && !name.empty();
  }

  bool TakeColumn(std::string& name) {
    if (!TakeName(name)) return false;
    if (!tokens_.Accept({"."})) return true;
    qualifiers_.push_back(FoldCase(name));
    return TakeName(name);
  }

  bool TakeOutput() {
    LookupQuery::Output& output = query_.outputs.emplace_back();
    if (tokens_.Accept({"*"})) return true;
    return TakeColumn(output.column) && (!tokens_.Accept({"as"}) || TakeName(output.alias));
  }

  bool TakeTable() {
    if (!TakeName(query_.table.name)) return false;
    if (tokens_.Accept({"."})) {
      query_.table.ns = query_.table.name;
      if (!TakeName(query_.table.name)) return false;
    }
    alias_ = query_.table.name;
    return (!tokens_.Accept({"as"}) && tokens_.Peek().Is("where")) || TakeName(alias_);
  }

  bool TakeCondition() {
    KeyCondition& condition = query_.conditions.emplace_back();
    if (!TakeColumn(condition.column)) return false;
    if (tokens_.Accept({"=", "any", "("})) {
      condition.kind = KeyCondition::Kind::kAny;
      return tokens_.Peek().Is("$") && TakeOperand() && tokens_.Accept({")"});
    }
    if (tokens_.Accept({"between"})) {
      condition.kind = KeyCondition::Kind::kBetween;
      return TakeOperand() && tokens_.Accept({"and"}) && TakeOperand();
    }
    if (tokens_.Accept({"in", "("})) {
      return List(",", &LookupParser::TakeOperand) && tokens_.Accept({")"});
    }
    return tokens_.Accept({"="}) && TakeOperand();
  }

  bool TakeOperand() {
    Operand& operand = query_.conditions.back().operands.emplace_back();
    const Token token = tokens_.Take();
    if (token.kind == TokenKind::kString) {
      operand = {Operand::Kind::kString, token.Value()};
      return token.text.starts_with('\'');
    }
    if (token.Is("$")) return TakeParameter(token, operand);
    const Token digits = token.Is("-") ? tokens_.Take() : token;
    operand.text = std::string(token.Is("-") ? "-" : "").append(digits.text);
    return digits.kind == TokenKind::kNumber;
  }

  bool TakeParameter(const Token& dollar, Operand& operand) {
    const Token digits = tokens_.Take();
    const auto number = static_cast<size_t>(ParseInteger(digits.text).value_or(0));
    if (digits.position != dollar.position + 1 || digits.text.starts_with('0')) return false;
    if (number < 1 || number > kMaxLookupRows) return false;
    operand = {.kind = Operand::Kind::kParameter, .parameter = number - 1};
    query_.parameter_count = std::max(query_.parameter_count, number);
    return true;
  }

  bool TakeOrder() {
    if (!TakeColumn(query_.order.emplace_back())) return false;
    const bool descending = tokens_.Accept({"desc"});
    if (!descending) tokens_.Accept({"asc"});
    if (query_.order.size() == 1) query_.descending = descending;
    return query_.descending == descending;
  }

  // DuckDB refuses a limit that is near the largest integer.
  bool TakeLimit() {
    query_.limit = ParseInteger(tokens_.Take().text);
    return query_.limit && *query_.limit <= INT32_MAX;
  }

  TokenStream tokens_;
  LookupQuery query_;
  std::string alias_;
  std::vector<std::string> qualifiers_;
};

}  // namespace

std::optional<LookupQuery> ParseLookup(std::string_view text) { return LookupParser(text).Parse(); }

}  // namespace weir::sql
