#include "sql/duck/merger.h"

#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/storage/buffer_manager.hpp>

#include <utility>

#include "sql/errors.h"
#include "table/table.h"

namespace weir::sql::duck {
namespace {

using duckdb::MergeActionCondition;
using duckdb::MergeActionType;
using duckdb::sel_t;
using duckdb::SelectionVector;
using Verb = MergePlan::Verb;

// Some rows of a chunk. It copies no values, and must not outlive `rows`.
class Subset : public DataChunk {
 public:
  Subset(DataChunk& chunk, std::vector<sel_t>& rows) {
    InitializeEmpty(chunk.GetTypes());
    Slice(chunk, SelectionVector(rows.data()), rows.size());
  }
};

// Some columns of a chunk, likewise.
class Columns : public DataChunk {
 public:
  Columns(DataChunk& chunk, idx_t first, idx_t number) {
    for (idx_t i = first; i < first + number; ++i) data.emplace_back(chunk.data[i]);
    SetCardinality(chunk.size());
  }
};

// Moves those of `rows` for which `condition` is true to the result.
std::vector<sel_t> TakeWhere(duckdb::ExpressionExecutor& condition, DataChunk& input,
                             std::vector<sel_t>& rows) {
  SelectionVector passed(rows.size());
  idx_t count = 0;
  {
    Subset candidates(input, rows);
    count = condition.SelectExpression(candidates, passed);
  }
  std::vector<bool> passes(rows.size());
  for (idx_t i = 0; i < count; ++i) passes[passed.get_index(i)] = true;
  std::vector<sel_t> taken;
  std::vector<sel_t> left;
  for (size_t i = 0; i < rows.size(); ++i) (passes[i] ? taken : left).push_back(rows[i]);
  rows = std::move(left);
  return taken;
}

std::vector<bool> FindMoved(DataChunk& old_rows, DataChunk& new_rows,
                            const std::vector<idx_t>& key) {
  std::vector<bool> moved(new_rows.size());
  SelectionVector differing(new_rows.size());
  for (const idx_t column : key) {
    const idx_t count =
        duckdb::VectorOperations::DistinctFrom(old_rows.data[column], new_rows.data[column],
                                               nullptr, new_rows.size(), &differing, nullptr);
    for (idx_t i = 0; i < count; ++i) moved[differing.get_index(i)] = true;
  }
  return moved;
}

[[noreturn]] void FailAsAsked(const Action& action, duckdb::ExpressionExecutor& message,
                              DataChunk& input) {
  std::string text = duckdb::MergeIntoStatement::ActionConditionToString(action.when);
  if (!action.values.empty()) {
    Vector messages(LogicalType::VARCHAR);
    message.ExecuteExpression(input, messages);
    text += ": " + messages.GetValue(0).ToString();
  }
  throw Failure(kIntegrityConstraintViolation, "MERGE came to the ERROR under {}", text);
}

const char* KeywordOf(MergeActionType type) {
  if (type == MergeActionType::MERGE_INSERT) return "INSERT";
  return type == MergeActionType::MERGE_UPDATE ? "UPDATE" : "DELETE";
}

}  // namespace

Merger::Merger(ClientContext& context, const MergePlan& plan, const Target& target)
    : context_(context), plan_(plan), writer_(context, target) {
  for (const Action& action : plan_.actions) steps_.emplace_back(context, action);
  if (!plan_.row_types.empty()) new_rows_.Initialize(context, plan_.row_types);
  if (!plan_.returned_types.empty()) {
    returned_.emplace(duckdb::BufferManager::GetBufferManager(context), plan_.returned_types);
  }
}

Merger::Step::Step(ClientContext& context, const Action& planned)
    : action(planned), condition(context), values(context) {
  if (action.condition) condition.AddExpression(*action.condition);
  for (const auto& value : action.values) values.AddExpression(*value);
}

void Merger::Add(DataChunk& input) {
  if (input.size() == 0) return;
  if (plan_.verb == Verb::kInsert) return Apply(steps_.front(), input);
  std::optional<MergeActionCondition> kind;
  Rows left;
  for (Step& step : steps_) {
    if (std::exchange(kind, step.action.when) != step.action.when) left = RowsOfKind(input, *kind);
    if (left.empty()) continue;
    Rows taken =
        step.action.condition ? TakeWhere(step.condition, input, left) : std::exchange(left, {});
    if (step.action.type == MergeActionType::MERGE_UPDATE ||
        step.action.type == MergeActionType::MERGE_DELETE) {
      DropRepeats(input, taken);
    }
    if (taken.empty()) continue;
    Subset rows(input, taken);
    Apply(step, rows);
  }
}

idx_t Merger::RowIdColumn(const DataChunk& input) const {
  return input.ColumnCount() - plan_.row_types.size() - kEnvelope.size() - 1;
}

Merger::Rows Merger::RowsOfKind(DataChunk& input, MergeActionCondition when) const {
  const idx_t id_column = RowIdColumn(input);
  duckdb::UnifiedVectorFormat ids;
  duckdb::UnifiedVectorFormat markers;
  input.data[id_column].ToUnifiedFormat(input.size(), ids);
  if (plan_.source_marker) input.data[*plan_.source_marker].ToUnifiedFormat(input.size(), markers);
  const auto kind_of = [&](idx_t row) {
    if (plan_.source_marker && !markers.validity.RowIsValid(markers.sel->get_index(row))) {
      return MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE;
    }
    return ids.validity.RowIsValid(ids.sel->get_index(row))
               ? MergeActionCondition::WHEN_MATCHED
               : MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET;
  };
  Rows rows;
  for (sel_t row = 0; row < input.size(); ++row) {
    if (kind_of(row) == when) rows.push_back(row);
  }
  return rows;
}

// As in PostgreSQL: UPDATE and DELETE take one of a row's matches, and MERGE refuses a second.
void Merger::DropRepeats(DataChunk& input, Rows& rows) {
  duckdb::UnifiedVectorFormat ids;
  input.data[RowIdColumn(input)].ToUnifiedFormat(input.size(), ids);
  Rows first;
  for (const sel_t row : rows) {
    const auto id = static_cast<uint64_t>(
        duckdb::UnifiedVectorFormat::GetData<int64_t>(ids)[ids.sel->get_index(row)]);
    auto changed = changed_[id / kRowsPerPage][id % kRowsPerPage];
    if (!changed) first.push_back(row);
    changed = true;
  }
  if (first.size() < rows.size() && plan_.verb == Verb::kMerge) {
    throw Failure(kCardinalityViolation,
                  "MERGE cannot change a row of {} twice, but several source rows match it",
                  writer_.table().name());
  }
  rows = std::move(first);
}

void Merger::Apply(Step& step, DataChunk& input) {
  const MergeActionType type = step.action.type;
  if (type == MergeActionType::MERGE_DO_NOTHING) return;
  if (type == MergeActionType::MERGE_ERROR) FailAsAsked(step.action, step.values, input);
  if (type != MergeActionType::MERGE_DELETE) {
    new_rows_.Reset();
    step.values.Execute(input, new_rows_);
    Record(step.action, new_rows_);
  }
  if (type == MergeActionType::MERGE_INSERT) return Insert(step, new_rows_);

  const idx_t id_column = RowIdColumn(input);
  Vector& row_ids = input.data[id_column];
  Columns old_rows(input, id_column + 1 + kEnvelope.size(), plan_.row_types.size());
  if (type == MergeActionType::MERGE_DELETE) {
    Record(step.action, old_rows);
    writer_.Remove(old_rows, row_ids);
  } else if (writer_.keyed()) {
    UpdateByKey(step, old_rows, row_ids);
  } else {
    Columns envelopes(input, id_column + 1, kEnvelope.size());
    writer_.Remove(old_rows, row_ids);
    writer_.Append(new_rows_, envelopes);
  }
}

void Merger::Insert(Step& step, DataChunk& rows) {
  if (writer_.keyed() && steps_.size() > 1) return Postpone(step, rows);
  // Under MERGE, a row is inserted because its key was found free.
  const bool blind = plan_.verb == Verb::kInsert;
  writer_.Insert(rows, step.action.given, blind ? table::Basis::kBlind : table::Basis::kRead);
}

void Merger::UpdateByKey(Step& step, DataChunk& old_rows, Vector& row_ids) {
  const std::vector<bool> moves = FindMoved(old_rows, new_rows_, writer_.key());
  Rows staying;
  Rows moving;
  for (sel_t row = 0; row < moves.size(); ++row) (moves[row] ? moving : staying).push_back(row);
  if (!staying.empty()) {
    Subset rows(new_rows_, staying);
    writer_.Put(rows);
  }
  if (moving.empty()) return;
  Subset from(old_rows, moving);
  Subset to(new_rows_, moving);
  writer_.Remove(from, row_ids);
  Postpone(step, to);
}

void Merger::Postpone(Step& step, DataChunk& rows) {
  if (!step.waiting) {
    step.waiting.emplace(duckdb::BufferManager::GetBufferManager(context_), plan_.row_types);
  }
  step.waiting->Append(rows);
}

void Merger::Record(const Action& action, DataChunk& rows) {
  row_count_ += static_cast<int64_t>(rows.size());
  if (!returned_) return;
  Columns returned(rows, 0, rows.ColumnCount());
  if (plan_.verb == Verb::kMerge) returned.data.emplace_back(Value(KeywordOf(action.type)));
  returned_->Append(returned);
}

void Merger::Finish() {
  for (Step& step : steps_) {
    if (step.waiting && step.action.type == MergeActionType::MERGE_UPDATE) {
      TakeMovedKeys(*step.waiting);
    }
  }
  for (Step& step : steps_) {
    if (!step.waiting || step.action.type != MergeActionType::MERGE_INSERT) continue;
    for (DataChunk& rows : step.waiting->Chunks()) {
      writer_.Insert(rows, step.action.given, table::Basis::kRead);
    }
  }
  if (returned_) returned_->InitializeScan(returned_position_);
}

// Each of them must add a row. One that does not has replaced a row that the statement never chose.
void Merger::TakeMovedKeys(duckdb::ColumnDataCollection& rows) {
  const int64_t expected = writer_.CountRows() + static_cast<int64_t>(rows.Count());
  for (DataChunk& chunk : rows.Chunks()) writer_.Put(chunk);
  if (writer_.CountRows() == expected) return;
  throw Failure(kUniqueViolation, "the update would give two rows of {} the same primary key",
                writer_.table().name());
}

bool Merger::Report(DataChunk& output) {
  if (returned_) return returned_->Scan(returned_position_, output);
  output.SetValue(0, 0, Value::BIGINT(row_count_));
  output.SetCardinality(1);
  return false;
}

}  // namespace weir::sql::duck
