#include "sql/lookup.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "sql/key_columns.h"
#include "sql/names.h"
#include "sql/results.h"
#include "sql/table_options.h"
#include "table/batches.h"
#include "table/fixed_columns.h"
#include "table/table.h"

namespace weir::sql {
namespace {

using KeyCondition = LookupQuery::Condition;

bool IsEquality(const KeyCondition& condition) {
  return condition.kind == KeyCondition::Kind::kOneOf && condition.operands.size() == 1;
}

// Null too if a view, or a schema of DuckDB's or of reports, comes first.
table::TablePtr FindUnhiddenTable(const table::Definitions& definitions,
                                  const std::vector<std::string>& search_path,
                                  const QualifiedName& name) {
  if (!name.ns.empty()) return FindTable(definitions, search_path, name);
  for (const std::string& ns : search_path) {
    const TableName full{ns, name.name};
    if (table::TablePtr table = definitions.FindTable(full)) return table;
    const std::string folded = FoldCase(ns);
    if (definitions.FindView(full) || folded == kSystemSchema || folded == "information_schema") {
      return nullptr;
    }
  }
  return FindTable(definitions, {}, name);
}

// Nothing unless a result holds the type just as it is stored.
std::optional<ValueType> ResultType(const Type& type) {
  const bool is_list = type.kind == TypeKind::kList;
  const Type& value = is_list ? type.children[0].type : type;
  if (value.nested()) return std::nullopt;
  const std::string name(MappingOf(value).sql);
  if (name.ends_with("HUGEINT") || name.starts_with("TIMESTAMP_")) return std::nullopt;
  if (name != "DECIMAL") return ValueType{.name = name, .is_list = is_list};
  return ValueType{name, value.precision, value.scale, is_list};
}

std::optional<int> FindField(const Schema& schema, const std::string& name) {
  using enum SystemColumn;
  for (const SystemColumn column : {kPartition, kOffset, kVersion, kTimestamp}) {
    if (name == SystemField(column).name) return schema.IndexOf(column);
  }
  return FindColumn(schema.columns(), name);
}

// Makes each column's values, which are in order, those of all combinations in order.
bool Combine(std::vector<std::vector<KeyValue>>& columns) {
  size_t count = 1;
  for (const std::vector<KeyValue>& values : columns) {
    count *= values.size();
    if (count > kMaxLookupRows) return false;
  }
  size_t run = count;
  for (std::vector<KeyValue>& values : columns) {
    run /= values.size();
    if (values.size() == count) continue;
    const std::vector<KeyValue> distinct = std::exchange(values, {});
    for (size_t row = 0; row < count; ++row)
      values.push_back(distinct[row / run % distinct.size()]);
  }
  return true;
}

Batch Reverse(const Batch& rows) {
  std::vector<int32_t> indexes(rows->num_rows());
  std::iota(indexes.rbegin(), indexes.rend(), 0);
  return table::Take(rows, indexes);
}

// In the columns of DuckDB's own EXPLAIN.
Answer Explain(const table::Table& table, bool is_range) {
  const std::string plan =
      fmt::format("Key {} on {}, without a plan\n", is_range ? "range" : "lookup", table.name());
  return MakeAnswer({{"explain_key"}, {"explain_value"}}, {{"physical_plan", plan}});
}

}  // namespace

std::optional<duck::Description> Lookup::Describe(const table::Transaction& transaction,
                                                  const std::vector<std::string>& search_path,
                                                  const std::vector<ValueType>& types) {
  if (query_.explain || Resolve(transaction, search_path) == nullptr) return std::nullopt;
  duck::Description description{types, route_->columns};
  description.parameters.resize(std::max(types.size(), query_.parameter_count));
  std::vector<bool> seen(description.parameters.size());
  for (const auto& [condition, field, reader] : route_->parts) {
    const bool as_list = condition->kind == KeyCondition::Kind::kAny;
    for (const LookupQuery::Operand& operand : condition->operands) {
      if (operand.kind != LookupQuery::Operand::Kind::kParameter) {
        std::vector<KeyValue> ignored;
        if (!reader.Read({.operands = {operand}}, {}, ignored)) return std::nullopt;
        continue;
      }
      ValueType& type = description.parameters[operand.parameter];
      if (seen[operand.parameter] || !reader.Takes(type, as_list)) return std::nullopt;
      seen[operand.parameter] = true;
      if (!type.name.empty()) continue;
      // Beside other values, DuckDB would widen it to their type.
      if (!IsEquality(*condition)) return std::nullopt;
      type = ResultType(field->type).value();
    }
  }
  return description;
}

std::unique_ptr<Result> Lookup::Run(const table::Transaction& transaction,
                                    const std::vector<std::string>& search_path,
                                    std::span<const Parameter> parameters) {
  if (parameters.size() < query_.parameter_count) return nullptr;
  const table::TablePtr table = Resolve(transaction, search_path);
  if (table == nullptr || transaction.HasWritten(table->id())) return nullptr;
  const arrow::RecordBatch* keys = ReadKeys(parameters);
  if (keys == nullptr) return nullptr;

  const table::Pin pin = transaction.pin();
  Batch rows = route_->is_range
                   ? table->LookupRange(pin, *keys, kMaxLookupRows, *schema_, route_->fields)
                   : table->Lookup(pin, *keys, *schema_, route_->fields);
  if (rows == nullptr) return nullptr;
  if (query_.explain) {
    Answer plan = Explain(*table, route_->is_range);
    return Finished(std::move(plan.columns), std::move(plan.batches), "EXPLAIN");
  }
  if (query_.descending && rows->num_rows() > 1) rows = Reverse(rows);
  if (query_.limit && *query_.limit < rows->num_rows()) rows = rows->Slice(0, *query_.limit);
  std::string tag = "SELECT " + std::to_string(rows->num_rows());
  if (rows->num_rows() == 0) return Finished(route_->columns, {}, std::move(tag));
  return Finished(route_->columns, {std::move(rows)}, std::move(tag));
}

table::TablePtr Lookup::Resolve(const table::Transaction& transaction,
                                const std::vector<std::string>& search_path) {
  if (const auto now = transaction.definitions();
      now != definitions_.lock() || search_path != search_path_) {
    table_ = FindUnhiddenTable(*now, search_path, query_.table);
    definitions_ = now;
    search_path_ = search_path;
  }
  table::TablePtr table = table_.lock();
  if (table == nullptr || table->key() == nullptr) return nullptr;
  if (!rights_.Allows(access::Action::kSelect, access::Object::Of(*table))) return nullptr;
  SchemaPtr schema = table::FixedColumns(*table->definition());
  if (schema == nullptr) schema = table->CurrentLayout(table::Side::kRows).schema;

  if (table->id() != table_id_ || schema != schema_) {
    route_.reset();
    table_id_ = table->id();
    schema_ = std::move(schema);
    const std::vector<int> key = KeyColumns(*table, *schema_);
    if (Route route;
        AddConditions(route, key) && AddOutputs(route) && IsInKeyOrder(route, *table, key)) {
      route_ = std::move(route);
    }
  }
  return route_ ? table : nullptr;
}

bool Lookup::AddOutputs(Route& route) const {
  const auto add = [&](int place, const std::string& alias) {
    const Field& field = schema_->fields()[place];
    std::optional<ValueType> type = ResultType(field.type);
    if (!type || route.fields.size() >= kMaxFields) return false;
    route.fields.push_back(place);
    route.columns.push_back({alias.empty() ? field.name : alias, std::move(*type)});
    return true;
  };
  for (const auto& [column, alias] : query_.outputs) {
    if (!column.empty()) {
      const std::optional<int> place = FindField(*schema_, column);
      if (!place || !add(*place, alias)) return false;
      continue;
    }
    for (int place = 0; place < std::ssize(schema_->columns()); ++place) {
      if (!add(place, alias)) return false;
    }
  }
  return true;
}

// There is one condition on each of the key's first columns, and no other.
bool Lookup::AddConditions(Route& route, std::span<const int> key) const {
  if (query_.conditions.size() > key.size()) return false;
  arrow::FieldVector fields;
  for (const int place : key.first(query_.conditions.size())) {
    const auto condition =
        std::ranges::find_if(query_.conditions, [&](const KeyCondition& candidate) {
          return FindField(*schema_, candidate.column) == place;
        });
    const Field& field = schema_->fields()[place];
    std::optional<KeyReader> reader = KeyReader::For(field.type);
    if (condition == query_.conditions.end() || !reader) return false;
    route.parts.push_back({&*condition, &field, std::move(*reader)});
    fields.push_back(ToArrow(field));
  }
  route.values.resize(fields.size());
  route.arrays.resize(fields.size());
  route.key_schema = arrow::schema(std::move(fields));

  const auto is_between = [](const KeyCondition& of) {
    return of.kind == KeyCondition::Kind::kBetween;
  };
  route.is_range =
      route.parts.size() < key.size() || std::ranges::any_of(query_.conditions, is_between);
  return !route.is_range || std::ranges::all_of(route.parts, [&](const Part& part) {
    return IsEquality(*part.condition) ||
           (&part == &route.parts.back() && is_between(*part.condition));
  });
}

// ORDER BY may leave out the columns that have one value.
bool Lookup::IsInKeyOrder(const Route& route, const table::Table& table,
                          std::span<const int> key) const {
  size_t next = 0;
  for (const std::string& name : query_.order) {
    const std::optional<int> place = FindField(*schema_, name);
    const auto hides = [&](const LookupQuery::Output& output) {
      return FoldCase(output.alias) == FoldCase(name);
    };
    if (!place || std::ranges::any_of(query_.outputs, hides)) return false;
    while (next < route.parts.size() && key[next] != place &&
           IsEquality(*route.parts[next].condition)) {
      ++next;
    }
    if (next == key.size() || key[next] != place) return false;

    // The index has its own idea of where NULL goes, and of the order of other types.
    const bool is_free = next++ >= route.parts.size();
    if (is_free && (table.key()->own || !SortsAsStored(schema_->fields()[*place].type)))
      return false;
  }
  return true;
}

const arrow::RecordBatch* Lookup::ReadKeys(std::span<const Parameter> parameters) {
  std::vector<std::vector<KeyValue>>& columns = route_->values;
  for (size_t i = 0; i < columns.size(); ++i) {
    std::vector<KeyValue>& values = columns[i];
    values.clear();
    const Part& part = route_->parts[i];
    if (!part.reader.Read(*part.condition, parameters, values)) return nullptr;
    if (route_->is_range) {
      if (values.size() == 1) values.push_back(values[0]);
    } else {
      std::ranges::sort(values);
      values.erase(std::unique(values.begin(), values.end()), values.end());
    }
  }
  if (!route_->is_range && !Combine(columns)) return nullptr;

  for (size_t i = 0; i < columns.size(); ++i) {
    if (!route_->parts[i].reader.Store(columns[i], route_->arrays[i])) route_->keys = nullptr;
  }
  if (route_->keys == nullptr) {
    route_->keys =
        arrow::RecordBatch::Make(route_->key_schema, std::ssize(columns[0]), route_->arrays);
  }
  return route_->keys.get();
}

}  // namespace weir::sql
