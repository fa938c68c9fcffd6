#include "sql/duck/past.h"

#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/operator/logical_order.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <fmt/ranges.h>

#include <array>

#include "base/text.h"
#include "schema/type_map.h"
#include "sql/duck/alter.h"
#include "sql/duck/entries.h"
#include "sql/duck/failures.h"
#include "sql/duck/reading.h"
#include "sql/duck/types.h"
#include "sql/names.h"
#include "sql/token_stream.h"
#include "table/changes.h"

namespace weir::sql::duck {
namespace {

using duckdb::BoundColumnRefExpression;
using duckdb::column_t;
using duckdb::ColumnBinding;
using duckdb::LogicalGet;
using duckdb::TableFunctionBindInput;
using BoundData = duckdb::unique_ptr<duckdb::FunctionData>;
using Names = duckdb::vector<std::string>;
using Plan = duckdb::unique_ptr<duckdb::LogicalOperator>;
using Types = duckdb::vector<LogicalType>;

// The first of the system columns, which are those that history() has.
constexpr std::array kHistoryColumns = {SystemColumn::kPartition, SystemColumn::kOffset,
                                        SystemColumn::kVersion, SystemColumn::kTimestamp};

// Finds the first argument as FROM would.
const TableEntry& TableNamedIn(const TableFunctionBindInput& input) {
  const std::string& function = input.table_function.name;
  if (input.inputs[0].IsNull()) {
    throw Failure(kInvalidParameterValue, "{}() needs the name of a table", function);
  }
  TokenStream tokens(duckdb::StringValue::Get(input.inputs[0]));
  const QualifiedName name = tokens.TakeTableName();
  tokens.ExpectEnd();
  const auto entry = input.binder.get_mutable()->EntryRetriever().GetEntry(
      INVALID_CATALOG, name.ns, {CatalogType::TABLE_ENTRY, name.name});
  const auto* table = dynamic_cast<const TableEntry*>(entry.get());
  if (table == nullptr || table->side() != table::Side::kRows) {
    throw Failure(kWrongObjectType, "{}() takes a stored table, and \"{}\" is not one", function,
                  name.name);
  }
  return *table;
}

// Of the view that the call is in, if that is read with AT (...).
std::optional<Version> VersionAround(ClientContext& context, const TableFunctionBindInput& input) {
  return VersionOf(context, input.binder.get_mutable()->EntryRetriever().GetAtClause());
}

BoundData BindChanges(ClientContext& context, TableFunctionBindInput& input, Types& types,
                      Names& names) {
  Origin origin{TableNamedIn(input).table(), table::Side::kChanges};
  Scope::Of(context).Require(access::Action::kSelect, access::Object::Of(*origin.table));
  if (input.inputs.size() > 1) origin.after = VersionOf(context, input.inputs[1]);
  if (input.inputs.size() > 2) origin.at = VersionOf(context, input.inputs[2]);
  if (!origin.at) origin.at = VersionAround(context, input);

  auto binding = make_uniq<ScanBinding>(ReadOrigin(Scope::Of(context), origin));
  if (auto supposed = SupposedRows(Scope::Of(context), origin)) binding->scan = std::move(supposed);
  binding->needs_sorting = true;
  const SchemaPtr shown = ShownColumns(Scope::Of(context), origin, binding->scan->layout.schema);
  const std::vector<Field>& columns = shown->columns();
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (i != table::kOpColumn && i < table::kChangeColumnCount) continue;
    binding->fields.push_back(i);
    types.push_back(DeclaredType(columns[i].type));
    names.push_back(columns[i].name);
  }
  return binding;
}

// Each row that there ever was is either live or was removed, and one that was removed in the
// version that wrote it is not the last of that version. Nor is a delete that an insert follows.
std::string HistoryQuery(const TableEntry& entry, std::optional<Version> at) {
  const table::Table& table = *entry.table();
  const std::vector<std::string> key = table.key() ? table.key()->columns : Names();
  const SchemaPtr changes = table::ChangesLayout({.schema = entry.table_schema()}).schema;
  Names of_rows, of_changes, of_deletes, of_key;
  for (const Field& column : entry.table_schema()->columns()) {
    const size_t place = table::kChangeColumnCount + of_rows.size();
    const bool in_key = std::ranges::count(key, FoldCase(column.name), FoldCase) > 0;
    of_rows.push_back(QuoteIdentifier(column.name));
    of_changes.push_back(QuoteIdentifier(changes->columns()[place].name));
    of_deletes.push_back(in_key ? of_changes.back() : "NULL");
    if (in_key) of_key.push_back(of_changes.back());
  }
  const auto from = [&](std::string_view suffix) {
    return fmt::format("FROM {}.{}.{}{}", kCatalogName, QuoteIdentifier(table.name().ns),
                       QuoteIdentifier(table.name().name + std::string(suffix)),
                       at ? fmt::format(" AT (VERSION => {})", at->value()) : "");
  };
  std::string query = fmt::format(
      "SELECT {}, __partition, __offset, __version, __timestamp {} UNION ALL "
      "SELECT {}, __partition, __row_offset, __row_version, __row_timestamp {} "
      "WHERE __op IN ('{}', '{}') AND __row_version < __version",
      fmt::join(of_rows, ", "), from(""), fmt::join(of_changes, ", "), from("$changes"),
      table::kUpdatedFrom, table::kDeleted);
  if (of_key.empty()) return query;
  return fmt::format(
      "{0} UNION ALL SELECT {1}, __partition, __offset, __version, __timestamp {2} "
      "WHERE __op IN ('{4}', '{5}') QUALIFY __op = '{5}' "
      "AND row_number() OVER (PARTITION BY {3}, __version ORDER BY __offset DESC) = 1",
      query, fmt::join(of_deletes, ", "), from("$changes"), fmt::join(of_key, ", "),
      table::kInserted, table::kDeleted);
}

struct HistoryBinding final : duckdb::TableFunctionData {
  bool SupportStatementCache() const override { return false; }

  // Gives the table's columns, and then kHistoryColumns.
  duckdb::BoundStatement query;
};

BoundData BindHistory(ClientContext& context, TableFunctionBindInput& input, Types& types,
                      Names& names) {
  const TableEntry& entry = TableNamedIn(input);
  if (entry.table()->lake() != nullptr) throw NotSupported("history() of a lake table");
  if (entry.table_schema()->columns().empty()) {
    throw Failure(kUndefinedColumn, "history() needs a table with columns");
  }
  std::optional<Version> at = VersionAround(context, input);
  const table::Transaction& transaction = Scope::Of(context).reader();
  if (!at && transaction.HasWritten(entry.table()->id())) at = transaction.version();

  duckdb::Parser parser;
  parser.ParseQuery(HistoryQuery(entry, at));
  auto binding = make_uniq<HistoryBinding>();
  binding->query =
      duckdb::Binder::CreateBinder(context, input.binder, duckdb::BinderType::VIEW_BINDER)
          ->Bind(*parser.statements.at(0));
  types.assign(binding->query.types.begin(), binding->query.types.end() - kHistoryColumns.size());
  for (const Field& column : entry.table_schema()->columns()) names.push_back(column.name);
  return binding;
}

// Takes the table index of `get`, so that the operators above find its columns where they were.
Plan ExpandHistory(const LogicalGet& get, duckdb::BoundStatement& query) {
  const duckdb::vector<ColumnBinding> columns = query.plan->GetColumnBindings();
  const size_t first_hidden = columns.size() - kHistoryColumns.size();
  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> picked;
  for (const duckdb::ColumnIndex& column : get.GetColumnIds()) {
    column_t place = column.GetPrimaryIndex();
    if (column.IsVirtualColumn()) place += first_hidden - HiddenColumn(kHistoryColumns[0]);
    picked.push_back(make_uniq<BoundColumnRefExpression>(get.GetColumnName(column),
                                                         query.types[place], columns[place]));
  }
  if (picked.empty()) picked.push_back(make_uniq<duckdb::BoundConstantExpression>(Value(0)));
  auto projection = make_uniq<duckdb::LogicalProjection>(get.table_index, std::move(picked));
  projection->AddChild(std::move(query.plan));
  return projection;
}

// A plain table's removals have the offsets of their rows, which say nothing of when they went.
Plan SortChanges(Plan plan) {
  auto& get = plan->Cast<LogicalGet>();
  std::vector<column_t> columns = {HiddenColumn(SystemColumn::kVersion),
                                   HiddenColumn(SystemColumn::kPartition),
                                   HiddenColumn(SystemColumn::kOffset)};
  columns.insert(OriginOf(get)->table->key() ? columns.end() : columns.begin() + 1,
                 table::kOpColumn);
  duckdb::vector<duckdb::BoundOrderByNode> orders;
  for (const column_t column : columns) {
    const auto& ids = get.GetColumnIds();
    const idx_t place =
        std::ranges::find(ids, column, &duckdb::ColumnIndex::GetPrimaryIndex) - ids.begin();
    if (place == ids.size()) get.AddColumnId(column);

    // "-" is the greater byte, and removals go first.
    using enum duckdb::OrderType;
    orders.emplace_back(column == table::kOpColumn ? DESCENDING : ASCENDING,
                        duckdb::OrderByNullType::NULLS_LAST,
                        make_uniq<BoundColumnRefExpression>(get.GetColumnName(ids[place]),
                                                            get.GetColumnType(ids[place]),
                                                            ColumnBinding(get.table_index, place)));
  }
  auto sorted = make_uniq<duckdb::LogicalOrder>(std::move(orders));
  sorted->AddChild(std::move(plan));
  return sorted;
}

template <auto Bind>
BoundData RaisingBind(ClientContext& context, TableFunctionBindInput& input, Types& types,
                      Names& names) {
  return Raising([&] { return Bind(context, input, types, names); });
}

}  // namespace

duckdb::TableFunctionSet ChangesFunction() {
  duckdb::TableFunction function = ScanFunction();
  function.name = "changes";
  function.bind = RaisingBind<BindChanges>;
  function.get_virtual_columns = [](ClientContext&, optional_ptr<duckdb::FunctionData>) {
    duckdb::virtual_column_map_t columns = HiddenColumns();
    columns.erase(duckdb::COLUMN_IDENTIFIER_ROW_ID);
    return columns;
  };
  duckdb::TableFunctionSet overloads(function.name);
  for (const auto argument : {LogicalType::VARCHAR, LogicalType::ANY, LogicalType::ANY}) {
    function.arguments.emplace_back(argument);
    overloads.AddFunction(function);
  }
  return overloads;
}

duckdb::TableFunctionSet HistoryFunction() {
  duckdb::TableFunction function(
      "history", {LogicalType::VARCHAR},
      [](ClientContext&, duckdb::TableFunctionInput&, DataChunk&) {
        throw duckdb::InternalException("history() was not expanded");
      },
      RaisingBind<BindHistory>);
  function.projection_pushdown = true;
  function.verify_serialization = false;
  function.get_virtual_columns = [](ClientContext&, optional_ptr<duckdb::FunctionData>) {
    duckdb::virtual_column_map_t all = HiddenColumns();
    duckdb::virtual_column_map_t columns;
    for (const auto column : kHistoryColumns) columns.insert(all.extract(HiddenColumn(column)));
    return columns;
  };
  return duckdb::TableFunctionSet(function);
}

void ExpandPastReads(Plan& plan) {
  for (Plan& child : plan->children) ExpandPastReads(child);
  if (plan->type != duckdb::LogicalOperatorType::LOGICAL_GET) return;
  const auto& get = plan->Cast<LogicalGet>();
  if (auto* history = dynamic_cast<HistoryBinding*>(get.bind_data.get())) {
    plan = ExpandHistory(get, history->query);
  } else if (auto* scan = dynamic_cast<ScanBinding*>(get.bind_data.get())) {
    if (std::exchange(scan->needs_sorting, false)) plan = SortChanges(std::move(plan));
  }
}

}  // namespace weir::sql::duck
