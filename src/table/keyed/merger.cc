#include "table/keyed/merger.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/units.h"

namespace weir::table {
namespace {

using codec::ChangeKind;

// The stamp of a value that was cleared at the row's own sequence.
constexpr Cell kSameAsRow = kTrueCell;

// Each change copies the whole list.
constexpr size_t kMaxCollectedBytes = 4_MiB;

Cell Greater(Cell left, Cell right) { return IsBelow(left, right) ? right : left; }
Cell Lesser(Cell left, Cell right) { return IsBelow(right, left) ? right : left; }

// Most of a row's cells still lie side by side, and are copied together.
void JoinCells(std::span<const Cell> cells, std::string& out) {
  out.clear();
  for (auto cell = cells.begin(); cell != cells.end();) {
    const char* const start = cell->data();
    size_t size = 0;
    for (; cell != cells.end() && cell->data() == start + size; ++cell) size += cell->size();
    out.append(start, size);
  }
}

}  // namespace

Merger::Merger(const KeyDefinition& definition, const Schema& schema)
    : schema_(schema), engine_(definition.engine), columns_(schema.columns().size()) {
  if (!definition.sequence.empty()) sequence_ = FindColumn(schema, definition.sequence);
  for (Column& column : columns_) column.ordered_by = sequence_;
  for (const SequenceGroup& group : definition.sequence_groups) {
    const size_t sequence = FindColumn(schema, group.sequence).value();
    columns_[sequence].ordered_by = sequence;
    for (const std::string& name : group.columns) {
      columns_[FindColumn(schema, name).value()].ordered_by = sequence;
    }
  }
  for (const auto& [name, aggregate] : definition.aggregates) {
    columns_[FindColumn(schema, name).value()].aggregate = aggregate;
  }
  if (sequence_) columns_[*sequence_].aggregate = Aggregate::kMax;
  const KeyMaker keys(definition, schema);
  for (const size_t column : keys.columns()) columns_[column] = {.is_key = true};

  keeps_stamps_ = (engine_ == MergeEngine::kPartialUpdate || engine_ == MergeEngine::kAggregate) &&
                  (sequence_ || !definition.sequence_groups.empty());
}

Merger::Effect Merger::Merge(RowChange& change, const Entry* stored,
                             std::optional<std::string_view> just_deleted) {
  Load(stored);
  switch (change.kind) {
    case ChangeKind::kPatch:
      FillAbsent(change, just_deleted);
      [[fallthrough]];
    case ChangeKind::kUpsert:
      return Upsert(change);
    case ChangeKind::kDelete:
      return Delete(change);
    case ChangeKind::kPut:
      return Replace(change);
    case ChangeKind::kErase:
      fence_ = kNullCell;
      return Remove(change);
  }
  throw Error(ErrorKind::kCorrupt, "a change has the unknown kind {}",
              static_cast<int>(change.kind));
}

void Merger::Load(const Entry* stored) {
  stored_ = stored;
  has_row_ = stored != nullptr && !stored->fence;
  if (!computed_.empty()) computed_.clear();
  SplitCells(has_row_ ? stored->cells : "", columns_.size(), row_);

  SplitCells(stored != nullptr ? stored->note : "", 0, scratch_);
  const auto noted = [&](size_t place, Cell usual) {
    return place < scratch_.size() && scratch_[place] != kUsualStamp ? scratch_[place] : usual;
  };
  fence_ = noted(0, kNullCell);
  lowest_ = noted(1, SequenceOf(row_));
  highest_ = noted(2, SequenceOf(row_));
  if (!keeps_stamps_) return;
  stamps_.resize(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    stamps_[i] = noted(kNoteCellsBeforeStamps + i, UsualStamp(i));
    if (stamps_[i] == kSameAsRow) stamps_[i] = row_[columns_[i].ordered_by.value()];
  }
}

Cell Merger::UsualStamp(size_t column) const {
  const std::optional<size_t>& ordered_by = columns_[column].ordered_by;
  return ordered_by && !IsNull(row_[column]) ? row_[*ordered_by] : kNullCell;
}

void Merger::FillAbsent(RowChange& change, std::optional<std::string_view> just_deleted) {
  // The other engines keep a stored value by themselves.
  if (change.present.empty() || (has_row_ ? engine_ != MergeEngine::kDeduplicate : !just_deleted)) {
    return;
  }
  if (!has_row_) SplitCells(*just_deleted, columns_.size(), scratch_);
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!change.present[i]) change.cells[i] = has_row_ ? row_[i] : scratch_[i];
  }
  change.present.clear();
}

Merger::Effect Merger::Upsert(const RowChange& change) {
  const Cell sequence = SequenceOf(change.cells);
  if (!IsNull(fence_) && !IsBelow(fence_, sequence)) return Effect::kNone;
  lowest_ = has_row_ ? Lesser(lowest_, sequence) : sequence;
  highest_ = Greater(highest_, sequence);
  switch (engine_) {
    case MergeEngine::kDeduplicate:
      return IsBelow(sequence, SequenceOf(row_)) ? Effect::kNone : Replace(change);
    case MergeEngine::kFirstRow:
      if (!has_row_ || IsBelow(sequence, SequenceOf(row_))) row_ = change.cells;
      return Write();
    case MergeEngine::kPartialUpdate:
      return UpdateColumns(change);
    case MergeEngine::kAggregate:
      return AggregateColumns(change);
  }
  return Effect::kNone;
}

// What an UPDATE leaves as it was keeps its place in the order. The rest counts as written at the
// row's sequence.
Merger::Effect Merger::Replace(const RowChange& change) {
  for (size_t i = 0; i < stamps_.size(); ++i) {
    const std::optional<size_t>& ordered_by = columns_[i].ordered_by;
    if (!ordered_by) continue;
    const Cell sequence = change.cells[*ordered_by];
    if (!AreSame(row_[i], change.cells[i]) || IsBelow(sequence, row_[*ordered_by])) {
      stamps_[i] = sequence;
    }
  }
  const Cell sequence = SequenceOf(change.cells);
  if (!has_row_ || sequence != SequenceOf(row_)) {
    lowest_ = has_row_ && engine_ == MergeEngine::kAggregate ? Lesser(lowest_, sequence) : sequence;
    highest_ = sequence;
  }
  // What the fence would refuse, this row's own sequence refuses too, unless UPDATE lowered it.
  if (engine_ == MergeEngine::kDeduplicate || !IsBelow(fence_, sequence)) fence_ = kNullCell;
  row_ = change.cells;
  return Write();
}

Merger::Effect Merger::UpdateColumns(const RowChange& change) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!change.Gives(i) && !columns_[i].is_key) continue;
    if (const std::optional<size_t>& ordered_by = columns_[i].ordered_by) {
      if (IsBelow(change.cells[*ordered_by], stamps_[i])) continue;
      stamps_[i] = change.cells[*ordered_by];
    }
    row_[i] = change.cells[i];
  }
  return Write();
}

Merger::Effect Merger::AggregateColumns(const RowChange& change) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (IsNull(change.cells[i]) || Accumulate(i, change.cells[i], SequenceOf(change.cells)))
      continue;
    const Field& field = schema_.columns()[i];
    return Refuse(columns_[i].aggregate == Aggregate::kCollect
                      ? fmt::format("column {} would collect more than {}", field.name,
                                    FormatBytes(kMaxCollectedBytes))
                      : fmt::format("the sum in column {} would not fit its type, {}", field.name,
                                    ToSql(field.type)));
  }
  return Write();
}

bool Merger::Accumulate(size_t column, Cell value, Cell sequence) {
  Cell& held = row_[column];
  const Aggregate aggregate = columns_[column].aggregate;
  if (aggregate == Aggregate::kCollect) {
    Collect(column, value, sequence);
    return held.size() <= kMaxCollectedBytes;
  }
  if (aggregate == Aggregate::kFirst || aggregate == Aggregate::kLast) {
    const bool earlier = keeps_stamps_ && IsBelow(sequence, stamps_[column]);
    if (!IsNull(held) && earlier == (aggregate == Aggregate::kLast)) return true;
    held = value;
    if (keeps_stamps_) stamps_[column] = sequence;
  } else if (IsNull(held)) {
    held = value;
  } else if (aggregate == Aggregate::kSum) {
    std::string& sum = computed_.emplace_back();
    if (!AppendSum(held, value, schema_.columns()[column].type, sum)) return false;
    held = sum;
  } else {
    const bool least = aggregate == Aggregate::kMin || aggregate == Aggregate::kBoolAnd;
    held = least ? Lesser(held, value) : Greater(held, value);
  }
  return true;
}

// The column's stamp is a list of the elements' sequences, or one sequence for them all.
void Merger::Collect(size_t column, Cell list, Cell sequence) {
  Cells elements = ElementsOf(row_[column]);
  const Cells more = ElementsOf(list);
  auto place = std::ssize(elements);
  if (keeps_stamps_) {
    Cell& stamp = stamps_[column];
    Cells sequences =
        TagOf(stamp) == CellTag::kList ? ElementsOf(stamp) : Cells(elements.size(), stamp);
    const auto later = std::ranges::upper_bound(sequences, sequence, IsBelow);
    place = later - sequences.begin();
    sequences.insert(later, more.size(), sequence);
    AppendList(sequences, computed_.emplace_back());
    stamp = computed_.back();
  }
  elements.insert(elements.begin() + place, more.begin(), more.end());
  AppendList(elements, computed_.emplace_back());
  row_[column] = computed_.back();
}

Merger::Effect Merger::Delete(const RowChange& change) {
  const Cell sequence = SequenceOf(change.cells);
  if (IsNull(sequence)) return Remove(change);
  if (!IsBelow(fence_, sequence)) return Effect::kNone;
  fence_ = sequence;
  return has_row_ && IsBelow(sequence, highest_) ? DeleteLate(sequence) : Remove(change);
}

// Some of the row was written after the delete, and only the rest goes.
Merger::Effect Merger::DeleteLate(Cell sequence) {
  if (engine_ == MergeEngine::kDeduplicate) return Effect::kNone;
  if (engine_ == MergeEngine::kPartialUpdate) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (!columns_[i].is_key && !IsBelow(sequence, stamps_[i])) row_[i] = stamps_[i] = kNullCell;
    }
  } else if (!IsBelow(sequence, lowest_)) {
    return Refuse(fmt::format(
        "by {}, this delete lies between records that the merge engine {} has already merged, and "
        "it cannot take them apart",
        schema_.columns()[*sequence_].name, NameOf(engine_)));
  }
  return Write();
}

Merger::Effect Merger::Write() {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (IsNull(row_[i]) && schema_.columns()[i].required) {
      return Refuse(fmt::format("column {} is NOT NULL, but the merged row has no value for it",
                                schema_.columns()[i].name));
    }
  }
  JoinCells(std::span(row_).first(columns_.size()), cells_out_);
  WriteNote();
  if (!has_row_ || note_out_ != stored_->note) return Effect::kWrite;

  // By value: a rebuilt index spells a row under today's schema, and recovery must decide alike.
  std::string_view stored = stored_->cells;
  const auto is_stored = [&](Cell cell) {
    return AreSame(cell, stored.empty() ? kNullCell : TakeCell(stored));
  };
  return std::ranges::all_of(row_, is_stored) ? Effect::kNone : Effect::kWrite;
}

void Merger::WriteNote() {
  note_out_.clear();
  const bool keeps_range = engine_ == MergeEngine::kFirstRow || engine_ == MergeEngine::kAggregate;
  if (IsNull(fence_) && !keeps_range && stamps_.empty()) return;
  size_t needed = 0;
  const auto note = [&](Cell cell, bool usual) {
    note_out_ += usual ? kUsualStamp : cell;
    if (!usual) needed = note_out_.size();
  };
  note(fence_, IsNull(fence_));
  note(lowest_, !keeps_range || lowest_ == SequenceOf(row_));
  note(highest_, !keeps_range || highest_ == SequenceOf(row_));
  for (size_t i = 0; i < stamps_.size(); ++i) {
    const Column& column = columns_[i];
    const bool ordered = column.aggregate == Aggregate::kFirst ||
                         column.aggregate == Aggregate::kLast ||
                         column.aggregate == Aggregate::kCollect;
    const bool usual = !column.ordered_by || !ordered || stamps_[i] == UsualStamp(i);
    note(!usual && stamps_[i] == row_[*column.ordered_by] ? kSameAsRow : stamps_[i], usual);
  }
  note_out_.resize(needed);
}

Merger::Effect Merger::Remove(const RowChange& change) {
  note_out_ = IsNull(fence_) ? "" : fence_;
  if (!has_row_ && note_out_ == (stored_ != nullptr ? stored_->note : "")) return Effect::kNone;
  cells_out_.clear();
  for (size_t i = 0; i < columns_.size(); ++i) {
    cells_out_ += columns_[i].is_key ? change.cells[i] : kNullCell;
  }
  return Effect::kRemove;
}

Merger::Effect Merger::Refuse(std::string reason) {
  reason_ = std::move(reason);
  return Effect::kRefuse;
}

}  // namespace weir::table
