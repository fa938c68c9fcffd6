#include "sql/duck/writes.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/operator/logical_create_table.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>

#include <bitset>
#include <unordered_map>

#include "sql/duck/arrow_vectors.h"
#include "sql/duck/ddl.h"
#include "sql/duck/entries.h"
#include "sql/duck/failures.h"
#include "sql/duck/types.h"

namespace weir::sql::duck {
namespace {

using duckdb::PhysicalOperator;

class Writer : public duckdb::GlobalSinkState {
 public:
  virtual void Write(DataChunk& rows) = 0;

  int64_t row_count = 0;
};

class Inserter final : public Writer {
 public:
  Inserter(ClientContext& context, table::TablePtr table, SchemaPtr schema)
      : context_(context),
        transaction_(Scope::Of(context).writer()),
        table_(std::move(table)),
        schema_(std::move(schema)),
        arrow_schema_(arrow::schema(ToArrow(schema_->columns()))) {
    duckdb::vector<LogicalType> types;
    for (const Field& column : schema_->columns()) types.push_back(StorageType(column.type));
    stored_.Initialize(context, types);
  }

  void Write(DataChunk& rows) override {
    if (rows.size() == 0) return;
    stored_.Reset();
    for (idx_t i = 0; i < stored_.ColumnCount(); ++i) {
      const Field& column = schema_->columns()[i];
      if (column.required && duckdb::VectorOperations::HasNull(rows.data[i], rows.size())) {
        throw Failure(kNotNullViolation, "column \"{}\" of {} is NOT NULL, but a row has no value",
                      column.name, table_->name());
      }
      Convert(context_, rows.data[i], stored_.data[i], rows.size());
    }
    stored_.SetCardinality(rows.size());
    transaction_.Insert(table_, schema_, ExportChunk(stored_, arrow_schema_));
    row_count += static_cast<int64_t>(rows.size());
  }

 private:
  ClientContext& context_;
  table::Transaction& transaction_;
  const table::TablePtr table_;
  const SchemaPtr schema_;
  const std::shared_ptr<arrow::Schema> arrow_schema_;
  DataChunk stored_;
};

class Deleter final : public Writer {
 public:
  Deleter(ClientContext& context, table::TablePtr table, idx_t id_column)
      : transaction_(Scope::Of(context).writer()),
        table_(std::move(table)),
        id_column_(id_column) {}

  void Write(DataChunk& rows) override {
    rows.data[id_column_].Flatten(rows.size());
    const std::span ids(duckdb::FlatVector::GetData<int64_t>(rows.data[id_column_]), rows.size());
    std::vector<table::RowId> fresh;
    for (const int64_t id : ids) {
      const auto bits = static_cast<uint64_t>(id);
      auto seen = seen_[bits / kRowsPerPage][bits % kRowsPerPage];
      if (!seen) fresh.emplace_back(id);
      seen = true;
    }
    if (!fresh.empty()) transaction_.Delete(table_, fresh);
    row_count += std::ssize(fresh);
  }

 private:
  static constexpr size_t kRowsPerPage = 512;

  table::Transaction& transaction_;
  const table::TablePtr table_;
  const idx_t id_column_;

  // A join can name a row many times, and it counts once.
  std::unordered_map<uint64_t, std::bitset<kRowsPerPage>> seen_;
};

class WriteOperator final : public PhysicalOperator {
 public:
  // Called when the statement runs, which EXPLAIN does not do.
  using Start = std::function<duckdb::unique_ptr<Writer>(ClientContext&)>;

  WriteOperator(duckdb::PhysicalPlan& plan, std::string name, PhysicalOperator& rows, Start start)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalType::BIGINT}, 1),
        name_(std::move(name)),
        start_(std::move(start)) {
    children.push_back(rows);
  }

  std::string GetName() const override { return name_; }
  bool IsSink() const override { return true; }
  bool SinkOrderDependent() const override { return true; }
  bool IsSource() const override { return true; }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    return Raising([&] { return start_(context); });
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override {
    Raising([&] { input.global_state.Cast<Writer>().Write(rows); });
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SourceResultType GetData(duckdb::ExecutionContext&, DataChunk& output,
                                   duckdb::OperatorSourceInput&) const override {
    output.SetValue(0, 0, Value::BIGINT(sink_state->Cast<Writer>().row_count));
    output.SetCardinality(1);
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  const std::string name_;
  const Start start_;
};

const TableEntry& TargetOf(duckdb::TableCatalogEntry& entry, bool returning) {
  const auto* table = dynamic_cast<const TableEntry*>(&entry);
  if (table == nullptr) Raise(Failure(kWrongObjectType, "\"{}\" is read-only", entry.name));
  if (returning) Raise(NotSupported("RETURNING"));
  return *table;
}

}  // namespace

PhysicalOperator& PlanInsert(duckdb::PhysicalPlanGenerator& planner, duckdb::LogicalInsert& insert,
                             PhysicalOperator& rows) {
  const TableEntry& target = TargetOf(insert.table, insert.return_chunk);
  if (target.side() == table::Side::kErrors) {
    Raise(Failure(kWrongObjectType, "rows cannot be inserted into \"{}\"", target.name));
  }
  if (target.table_schema()->columns().empty()) {
    Raise(Failure(kUndefinedColumn, "there is no column to insert into"));
  }
  return planner.Make<WriteOperator>(
      "WEIR_INSERT",
      insert.column_index_map.empty() ? rows : planner.ResolveDefaultsProjection(insert, rows),
      [&target](ClientContext& context) {
        return make_uniq<Inserter>(context, target.table(), target.table_schema());
      });
}

PhysicalOperator& PlanCreateTableAs(duckdb::PhysicalPlanGenerator& planner,
                                    duckdb::LogicalCreateTable& create, PhysicalOperator& rows) {
  const std::shared_ptr<duckdb::BoundCreateTableInfo> info(create.info.release());
  return planner.Make<WriteOperator>("WEIR_CREATE_TABLE_AS", rows, [info](ClientContext& context) {
    Scope& scope = Scope::Of(context);
    const table::TablePtr table = CreateTable(scope, info->schema.name, info->Base());
    if (table == nullptr)
      throw Failure(kDuplicateTable, "\"{}\" already exists", info->Base().table);
    return make_uniq<Inserter>(context, table,
                               scope.reader().Read(table, table::Side::kRows).layout.schema);
  });
}

PhysicalOperator& PlanDelete(duckdb::PhysicalPlanGenerator& planner,
                             duckdb::LogicalDelete& deletion, PhysicalOperator& rows) {
  const TableEntry& target = TargetOf(deletion.table, deletion.return_chunk);
  const idx_t id_column = deletion.expressions[0]->Cast<duckdb::BoundReferenceExpression>().index;
  return planner.Make<WriteOperator>(
      "WEIR_DELETE", rows, [&target, id_column](ClientContext& context) {
        return make_uniq<Deleter>(context, target.table(), id_column);
      });
}

}  // namespace weir::sql::duck
