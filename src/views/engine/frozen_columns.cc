#include "views/engine/frozen_columns.h"

#include <algorithm>
#include <sstream>

#include "table/table.h"
#include "table/transaction.h"

namespace weir::views {
namespace {

constexpr std::string_view kLastIds = "last-ids";

std::map<TableId, size_t> NumbersIn(std::string_view frozen) {
  if (frozen.starts_with(kLastIds)) frozen.remove_prefix(kLastIds.size());
  std::map<TableId, size_t> numbers;
  std::istringstream in{std::string(frozen)};
  int64_t table = 0;
  for (size_t number = 0; in >> table >> number;) numbers[TableId(table)] = number;
  return numbers;
}

// Columns are added at the end, and one whose type changes keeps its place.
size_t CountThrough(const Schema& schema, FieldId last_id) {
  const auto was_there = [&](const Field& column) {
    return (column.former_ids.empty() ? column.id : column.former_ids.front()) <= last_id;
  };
  const std::vector<Field>& columns = schema.columns();
  return columns.rend() - std::find_if(columns.rbegin(), columns.rend(), was_there);
}

}  // namespace

std::string FreezeColumns(std::span<const table::TablePtr> tables) {
  std::string frozen(kLastIds);
  for (const table::TablePtr& table : tables) {
    frozen += fmt::format(" {} {}", table->id(),
                          table->CurrentLayout(table::Side::kRows).schema->last_id());
  }
  return frozen;
}

bool Freezes(std::string_view frozen, TableId table) { return NumbersIn(frozen).contains(table); }

std::map<TableId, size_t> ColumnCountsIn(std::string_view frozen,
                                         const table::Transaction& reader) {
  if (!frozen.starts_with(kLastIds)) return NumbersIn(frozen);
  std::map<TableId, size_t> counts;
  for (const auto& [id, last_id] : NumbersIn(frozen)) {
    const table::TablePtr table = reader.definitions()->FindTable(id);
    if (table == nullptr) continue;
    SchemaPtr schema = reader.SupposedColumns(id);
    if (schema == nullptr) schema = table->CurrentLayout(table::Side::kRows).schema;
    counts[id] = CountThrough(*schema, FieldId(static_cast<int32_t>(last_id)));
  }
  return counts;
}

}  // namespace weir::views
