#include "sql/arrangement_options.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "iceberg/bloom_filters.h"
#include "schema/type_map.h"
#include "sql/errors.h"
#include "sql/table_statements.h"
#include "table/files/sort_keys.h"
#include "table/tags.h"

namespace weir::sql {
namespace {

constexpr size_t kMaxListedColumns = 16;

// column, ...   or, where `zorder` is given,   zorder(column, ...)
std::vector<std::string> ParseColumnList(std::string_view option, std::string_view value,
                                         bool* zorder) {
  std::vector<std::string> columns;
  try {
    TokenStream tokens(value);
    if (tokens.AtEnd()) return columns;
    const bool wrapped = zorder != nullptr && (*zorder = tokens.Accept({"zorder", "("}));
    do {
      columns.push_back(tokens.TakeName());
    } while (tokens.Accept({","}) && columns.size() <= kMaxListedColumns);
    if (columns.size() > kMaxListedColumns) return columns;
    if (wrapped) tokens.Expect({")"});
    tokens.ExpectEnd();
  } catch (const SqlError& error) {
    throw Failure(kInvalidParameterValue, "{} must be like 'a, b'{}: {}", option,
                  zorder != nullptr ? " or 'zorder(a, b)'" : "", error.what());
  }
  return columns;
}

// A column that is yet to be inferred cannot be checked.
void CheckListedColumns(const table::TableDefinition& definition, std::string_view option,
                        const std::vector<std::string>& names, bool (*suits)(const Field&)) {
  if (names.size() > kMaxListedColumns) {
    throw Failure(kInvalidParameterValue, "{} takes at most {} columns", option, kMaxListedColumns);
  }
  const auto& fields = definition.declared ? definition.declared->fields() : SystemFields();
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(FoldCase(name)).second) {
      throw Failure(kInvalidParameterValue, "{} names \"{}\" twice", option, name);
    }
    const std::optional<size_t> column = FindColumn(fields, name);
    if (!column && definition.declared) {
      throw Failure(kUndefinedColumn, "{} names \"{}\", which is not a column", option, name);
    }
    if (column && !suits(fields[*column])) {
      throw Failure(kInvalidParameterValue, "{} cannot take \"{}\", which is {}", option, name,
                    ToSql(fields[*column].type));
    }
  }
}

table::SortOrder ParseSortBy(const table::TableDefinition& definition, std::string_view value) {
  table::SortOrder order;
  order.columns = ParseColumnList("sort_by", value, &order.zorder);
  CheckListedColumns(definition, "sort_by", order.columns, table::CanSortBy);
  if (order.zorder &&
      (order.columns.size() < 2 || order.columns.size() > table::kMaxZOrderColumns)) {
    throw Failure(kInvalidParameterValue, "zorder takes 2 to {} columns", table::kMaxZOrderColumns);
  }
  return order;
}

std::optional<std::vector<std::string>> ParseBloomFilter(const table::TableDefinition& definition,
                                                         std::string_view value) {
  if (FoldCase(value) == "default") return std::nullopt;
  std::vector<std::string> columns = ParseColumnList("bloom_filter", value, nullptr);
  CheckListedColumns(definition, "bloom_filter", columns,
                     [](const Field& column) { return iceberg::TakesBloomFilter(column.type); });
  return columns;
}

std::optional<std::chrono::microseconds> ParseDailyTags(std::string_view value) {
  if (value.empty()) return std::nullopt;
  const std::chrono::microseconds kept = ParseDuration(value);
  if (kept.count() > 0 && kept < std::chrono::days(table::kMaxTags)) return kept;
  throw Failure(kInvalidParameterValue,
                "daily_tags says how long each is kept, which must be above 0 and under {} days",
                table::kMaxTags);
}

std::string QuoteUnlessPlain(const std::string& name) {
  const bool plain = !name.empty() && (name[0] < '0' || name[0] > '9') &&
                     FoldCase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
                         std::string::npos;
  return plain ? name : QuoteIdentifier(name);
}

}  // namespace

void SetArrangementOptions(table::TableDefinition& definition, const TableOptions& options) {
  table::Arrangement arrangement = table::Arrangement::Of(definition);
  for (const auto& [name, value] : options.arrangement) {
    if (name == "sort_by") arrangement.sort_by = ParseSortBy(definition, value);
    if (name == "bloom_filter") arrangement.bloom_filter = ParseBloomFilter(definition, value);
    if (name == "daily_tags") arrangement.daily_tags = ParseDailyTags(value);
  }
  if (arrangement.daily_tags && definition.watermark.column.empty()) {
    throw Failure(kInvalidParameterValue,
                  "daily_tags needs a watermark, to tell when a day is over");
  }
  if (!options.arrangement.empty()) arrangement.StoreIn(definition);
}

iceberg::PartitionSpec DefinePartitions(const std::vector<PartitionTerm>& terms,
                                        const SchemaPtr& schema) {
  if (terms.empty()) return {};
  const SchemaPtr known =
      schema ? schema : std::make_shared<Schema>(std::vector<Field>(), kLastSystemFieldId);
  iceberg::PartitionSpec spec;
  for (const PartitionTerm& term : terms) {
    const std::optional<size_t> column = FindColumn(known->fields(), term.column);
    if (!column && schema == nullptr) {
      throw Failure(kInvalidParameterValue,
                    "PARTITIONED BY needs a table with declared columns; once \"{}\" has been "
                    "inferred, use ALTER TABLE ... SET PARTITIONED BY",
                    term.column);
    }
    if (!column) {
      throw Failure(kUndefinedColumn, "PARTITIONED BY names \"{}\", which is not a column",
                    term.column);
    }
    spec.push_back({known->fields()[*column].id, term.transform});
  }
  iceberg::CheckPartitionSpec(spec, *known);
  return spec;
}

std::string SortByText(const table::SortOrder& order) {
  std::vector<std::string> names;
  std::ranges::transform(order.columns, std::back_inserter(names), QuoteUnlessPlain);
  const std::string list = fmt::format("{}", fmt::join(names, ", "));
  return order.zorder ? fmt::format("zorder({})", list) : list;
}

}  // namespace weir::sql
