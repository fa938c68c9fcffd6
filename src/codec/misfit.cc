#include "codec/misfit.h"

#include <fmt/format.h>

#include "base/text.h"
#include "codec/json_parser.h"
#include "codec/number_text.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

// A type in full may run to thousands of fields.
std::string WordsFor(const Type& type) {
  if (type.kind == TypeKind::kStruct) return "a STRUCT";
  if (type.kind == TypeKind::kList) return "a LIST";
  if (type.kind == TypeKind::kMap) return "a MAP";
  return Excerpt(ToSql(type));
}

struct Advice {
  std::string obstacle;
  std::string_view type;  // One that holds both the column's values and this one.
};

Advice AdviseOnInferred(const FieldNode& node, std::string_view token, const DecoderState& state) {
  const std::string too_late =
      node.fixed ? ", and in a keyed table this column cannot widen"
      : state.pinned.contains(node.id)
          ? ", and a column that a materialized table reads does not widen"
          : fmt::format(", and a column widens only within a table's first {} records",
                        kWideningRecords);
  const std::optional<NumberToken> number = NumberToken::Parse(token);
  if (number && node.kind == TypeKind::kDouble) {
    return {", which a DOUBLE does not hold exactly", "DECIMAL or VARCHAR"};
  }
  if (number && node.kind == TypeKind::kLong) {
    if (number->fraction.empty() && number->exponent.empty()) {
      return {", which is out of its range", "HUGEINT or VARCHAR"};
    }
    if (node.fixed) return {too_late, "DECIMAL"};
    if (!state.unwidenable.contains(node.id)) return {too_late, "DOUBLE"};
    return {", and widening to DOUBLE would round an earlier value", "DECIMAL"};
  }
  if (token.starts_with('"') && node.kind == TypeKind::kTimestampTz) return {too_late, "VARCHAR"};
  const bool nested = node.field->type.nested() || token.starts_with('{') || token.starts_with('[');
  return {"", nested ? "JSON" : "VARCHAR"};
}

// How the table that is there can take such values. Empty if the column's role may forbid it.
std::string AdviseAlter(const FieldNode& node, const Advice& advice) {
  if (node.fixed) return "";
  std::string_view type = node.field->type.nested() ? "JSON" : "VARCHAR";
  if (advice.type == "DOUBLE") type = "DOUBLE";
  if (advice.type == "DECIMAL") type = "DECIMAL(38,9)";
  if (advice.type.starts_with("HUGEINT")) type = "HUGEINT";
  std::string path = node.Path();
  for (size_t at = 0; (at = path.find("[]", at)) != std::string::npos;) {
    path.replace(at, 2, ".element");
  }
  return fmt::format("; or run ALTER TABLE ... ALTER COLUMN {} TYPE {}, then REPARSE", path, type);
}

}  // namespace

std::string DescribeMisfit(const FieldNode& node, std::string_view token,
                           const DecoderState& state) {
  const std::string problem = fmt::format("column {} is {}, but the value is {}", node.Path(),
                                          WordsFor(node.field->type), Excerpt(token));
  const bool is_timestamp =
      node.kind == TypeKind::kTimestamp || node.kind == TypeKind::kTimestampTz;
  if (!node.inferred && is_timestamp && NumberToken::Parse(token)) {
    return problem +
           "; if it counts from 1970, give the table its epoch_unit: 's', 'ms', 'us' or 'ns'";
  }
  if (!node.inferred) {
    return problem + "; mend the record, or declare the column with a type that holds it";
  }
  const Advice advice = AdviseOnInferred(node, token, state);
  return fmt::format("{}{}; to store such values, declare the table's columns, with {} as {}{}",
                     problem, advice.obstacle, node.Path(), advice.type, AdviseAlter(node, advice));
}

std::string DescribeMissing(const FieldNode& node) {
  return fmt::format(
      "column {} is NOT NULL, but the record has no value for it; mend the record, or declare the "
      "column without NOT NULL",
      node.Path());
}

std::string DescribeMissingKey(std::string_view column) {
  return fmt::format(
      "key column {} is null or missing; give it in the record's value or in its Kafka key",
      column);
}

std::string DescribeUnfitRole(const FieldNode& column, std::string_view role) {
  return fmt::format(
      "column {} would be {}, which a {} cannot be; mend the record, or declare the table's "
      "columns",
      column.Path(), WordsFor(column.field->type), role);
}

std::string DescribeRepeatedKey(const FieldNode& map, std::string_view key) {
  return fmt::format(
      "column {} is a MAP, but the value has the key \"{}\" twice; mend the record, or declare the "
      "column as JSON",
      map.Path(), Excerpt(key));
}

std::string DescribeExpansion(const FieldNode& list, size_t limit_bytes) {
  return fmt::format(
      "column {} has so many elements that the record would take more than {} as columns; send "
      "shorter lists, or declare the table's columns, with {} as JSON",
      list.Path(), FormatBytes(limit_bytes), list.Path());
}

}  // namespace weir::codec
