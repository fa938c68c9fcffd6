#include "sql/duck/writes.h"

#include <duckdb/execution/operator/scan/physical_empty_result.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/operator/logical_create_table.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_update.hpp>

#include "sql/duck/ddl.h"
#include "sql/duck/entries.h"
#include "sql/duck/failures.h"
#include "sql/duck/handover.h"
#include "sql/duck/merger.h"

namespace weir::sql::duck {
namespace {

using duckdb::MergeActionCondition;
using duckdb::MergeActionType;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using Types = duckdb::vector<LogicalType>;
using Verb = MergePlan::Verb;

class WriteOperator final : public PhysicalOperator {
 public:
  // Called when the statement runs, which EXPLAIN does not do.
  using Start = std::function<Target(Scope&)>;

  WriteOperator(duckdb::PhysicalPlan& physical, std::string name, PhysicalOperator& rows,
                MergePlan plan, Start start)
      : PhysicalOperator(
            physical, duckdb::PhysicalOperatorType::EXTENSION,
            plan.returned_types.empty() ? Types{LogicalType::BIGINT} : plan.returned_types, 1),
        name_(std::move(name)),
        plan_(std::move(plan)),
        start_(std::move(start)) {
    children.push_back(rows);
    handover_.Give();
  }

  std::string GetName() const override { return name_; }
  bool IsSink() const override { return true; }
  bool SinkOrderDependent() const override { return true; }
  bool IsSource() const override { return true; }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    handover_.Take();
    return Raising([&] { return make_uniq<Merger>(context, plan_, start_(Scope::Of(context))); });
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override {
    Raising([&] { input.global_state.Cast<Merger>().Add(rows); });
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext&,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    Raising([&] { input.global_state.Cast<Merger>().Finish(); });
    return duckdb::SinkFinalizeType::READY;
  }

  duckdb::SourceResultType GetData(duckdb::ExecutionContext&, DataChunk& output,
                                   duckdb::OperatorSourceInput&) const override {
    return sink_state->Cast<Merger>().Report(output) ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                                     : duckdb::SourceResultType::FINISHED;
  }

 private:
  const std::string name_;
  const MergePlan plan_;
  const Start start_;
  Handover handover_;
};

bool AddsRows(const Action& action) {
  return action.type == MergeActionType::MERGE_INSERT ||
         action.type == MergeActionType::MERGE_UPDATE;
}

const TableEntry& TargetOf(duckdb::TableCatalogEntry& entry, const MergePlan& plan) {
  const auto* target = dynamic_cast<const TableEntry*>(&entry);
  const bool adds_rows = std::ranges::any_of(plan.actions, AddsRows);
  if (target != nullptr && target->side() == table::Side::kErrors) {
    if (!adds_rows) return *target;
    Raise(Failure(kWrongObjectType, "rows cannot be inserted into \"{}\", or updated", entry.name));
  }
  if (target == nullptr || target->side() != table::Side::kRows) {
    Raise(Failure(kWrongObjectType, "\"{}\" is read-only", entry.name));
  }
  Raising([&] { target->table()->definition()->RequireWritable(); });
  if (adds_rows && plan.row_types.empty()) {
    Raise(Failure(kUndefinedColumn, "there is no column to insert into"));
  }
  return *target;
}

template <typename Logical>
MergePlan PlanOf(Verb verb, Logical& statement) {
  return {.verb = verb,
          .row_types = statement.table.GetTypes(),
          .returned_types = statement.return_chunk ? statement.types : Types()};
}

std::vector<access::Action> PrivilegesFor(const MergePlan& plan) {
  using enum access::Action;
  std::vector<access::Action> needed;
  for (const Action& action : plan.actions) {
    if (action.type == MergeActionType::MERGE_INSERT) needed.push_back(kInsert);
    if (action.type == MergeActionType::MERGE_UPDATE) needed.push_back(kUpdate);
    if (action.type == MergeActionType::MERGE_DELETE) needed.push_back(kDelete);
  }
  return needed;
}

PhysicalOperator& PlanWrite(PhysicalPlanGenerator& planner, const char* name,
                            duckdb::TableCatalogEntry& entry, PhysicalOperator& rows,
                            MergePlan plan) {
  const TableEntry& target = TargetOf(entry, plan);
  const std::vector<access::Action> needed = PrivilegesFor(plan);
  return planner.Make<WriteOperator>(name, rows, std::move(plan), [&target, needed](Scope& scope) {
    for (const auto action : needed) scope.Require(action, access::Object::Of(*target.table()));
    return Target{target.table(), target.table_schema(), target.side()};
  });
}

duckdb::unique_ptr<duckdb::Expression> NullOf(const LogicalType& type) {
  return make_uniq<duckdb::BoundConstantExpression>(Value(type));
}

// The last `count` columns of `rows`.
Expressions LastColumns(const PhysicalOperator& rows, size_t count) {
  Expressions columns;
  for (idx_t i = rows.types.size() - count; i < rows.types.size(); ++i) {
    columns.push_back(make_uniq<duckdb::BoundReferenceExpression>(rows.types[i], i));
  }
  return columns;
}

// `places` has the index in `values` of each of the table's columns, or is empty if they are all
// there in order.
void SetInsertedRow(Action& action, const Types& row_types, Expressions values,
                    const duckdb::physical_index_vector_t<idx_t>& places) {
  for (idx_t i = 0; i < row_types.size(); ++i) {
    const idx_t place = places.empty() ? i : places[duckdb::PhysicalIndex(i)];
    action.given.push_back(place != duckdb::DConstants::INVALID_INDEX);
    action.values.push_back(action.given.back() ? std::move(values[place]) : NullOf(row_types[i]));
  }
}

Expressions UpdatedRow(const PhysicalOperator& rows, const Types& row_types,
                       const duckdb::vector<duckdb::PhysicalIndex>& columns, Expressions values) {
  Expressions row = LastColumns(rows, row_types.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool is_default = values[i]->GetExpressionType() == duckdb::ExpressionType::VALUE_DEFAULT;
    const idx_t column = columns[i].index;
    row[column] = is_default ? NullOf(row_types[column]) : std::move(values[i]);
  }
  return row;
}

Action& AddAction(MergePlan& plan, MergeActionType type) {
  const bool inserts = type == MergeActionType::MERGE_INSERT;
  plan.actions.push_back({.when = inserts ? MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET
                                          : MergeActionCondition::WHEN_MATCHED,
                          .type = type});
  return plan.actions.back();
}

}  // namespace

PhysicalOperator& PlanInsert(PhysicalPlanGenerator& planner, duckdb::LogicalInsert& insert,
                             PhysicalOperator& rows) {
  MergePlan plan = PlanOf(Verb::kInsert, insert);
  SetInsertedRow(AddAction(plan, MergeActionType::MERGE_INSERT), plan.row_types,
                 LastColumns(rows, rows.types.size()), insert.column_index_map);
  return PlanWrite(planner, "WEIR_INSERT", insert.table, rows, std::move(plan));
}

PhysicalOperator& PlanCreateTableAs(PhysicalPlanGenerator& planner,
                                    duckdb::LogicalCreateTable& create, PhysicalOperator& rows) {
  const std::shared_ptr<duckdb::BoundCreateTableInfo> info(create.info.release());
  MergePlan plan{.verb = Verb::kInsert, .row_types = rows.types};
  AddAction(plan, MergeActionType::MERGE_INSERT).values = LastColumns(rows, rows.types.size());
  return planner.Make<WriteOperator>(
      "WEIR_CREATE_TABLE_AS", rows, std::move(plan), [info](Scope& scope) {
        const table::TablePtr table = CreateTable(scope, info->schema.name, info->Base());
        if (table == nullptr) {
          throw Failure(kDuplicateTable, "\"{}\" already exists", info->Base().table);
        }
        table->definition()->RequireWritable();
        return Target{table, scope.reader().Read(table, table::Side::kRows).layout.schema};
      });
}

PhysicalOperator& PlanUpdate(PhysicalPlanGenerator& planner, duckdb::LogicalUpdate& update,
                             PhysicalOperator& rows) {
  MergePlan plan = PlanOf(Verb::kUpdateOrDelete, update);
  AddAction(plan, MergeActionType::MERGE_UPDATE).values =
      UpdatedRow(rows, plan.row_types, update.columns, std::move(update.expressions));
  return PlanWrite(planner, "WEIR_UPDATE", update.table, rows, std::move(plan));
}

PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                             duckdb::LogicalDelete& deletion, PhysicalOperator& rows) {
  MergePlan plan = PlanOf(Verb::kUpdateOrDelete, deletion);
  AddAction(plan, MergeActionType::MERGE_DELETE);
  const TableEntry& target = TargetOf(deletion.table, plan);
  if (Scope::Of(context).write_form != WriteForm::kTruncate ||
      target.side() != table::Side::kRows) {
    return PlanWrite(planner, "WEIR_DELETE", deletion.table, rows, std::move(plan));
  }
  return planner.Make<WriteOperator>(
      "WEIR_TRUNCATE", planner.Make<duckdb::PhysicalEmptyResult>(rows.types, 0), std::move(plan),
      [&target](Scope& scope) {
        scope.Require(access::Action::kDelete, access::Object::Of(*target.table()));
        scope.writer().Truncate(target.table());
        return Target{target.table(), target.table_schema()};
      });
}

PhysicalOperator& PlanMerge(PhysicalPlanGenerator& planner, duckdb::LogicalMergeInto& merge,
                            PhysicalOperator& rows) {
  MergePlan plan = PlanOf(Verb::kMerge, merge);
  if (merge.source_marker.IsValid()) plan.source_marker = merge.source_marker.GetIndex();
  for (auto& [when, clauses] : merge.actions) {
    for (auto& clause : clauses) {
      Action action{
          .when = when, .type = clause->action_type, .condition = std::move(clause->condition)};
      Expressions values = std::move(clause->expressions);
      if (action.type == MergeActionType::MERGE_INSERT) {
        SetInsertedRow(action, plan.row_types, std::move(values), clause->column_index_map);
      } else if (action.type == MergeActionType::MERGE_UPDATE) {
        action.values = UpdatedRow(rows, plan.row_types, clause->columns, std::move(values));
      } else {
        action.values = std::move(values);
      }
      plan.actions.push_back(std::move(action));
    }
  }
  return PlanWrite(planner, "WEIR_MERGE", merge.table, rows, std::move(plan));
}

}  // namespace weir::sql::duck
