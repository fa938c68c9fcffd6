#include "codec/change_builder.h"

#include <algorithm>

#include "base/text.h"
#include "codec/framed/framed_changes.h"
#include "codec/misfit.h"

namespace weir::codec {

KeyedColumns::KeyedColumns(const DecoderState& state, const ChangeRules& rules)
    : shredder_(state, rules.format == ChangeFormat::kJson && !IsTypedBySchemas(state)
                           ? Purpose::kChanges
                           : Purpose::kTypedChanges),
      sequence_(Fix(rules.sequence)) {
  for (const std::string& name : rules.key) key_.push_back(Fix(name));
}

const FieldNode* KeyedColumns::Fix(std::string_view name) {
  const std::string folded = FoldCase(name);
  for (FieldNode& column : shredder_.columns()) {
    if (FoldCase(column.field->name) != folded) continue;
    column.fixed = true;
    return &column;
  }
  return nullptr;
}

ChangeBuilder::ChangeBuilder(DecoderState& state, const ChangeRules& rules,
                             const std::function<void(Changes)>& sink)
    : state_(state),
      rules_(rules),
      sink_(sink),
      columns_(std::make_unique<KeyedColumns>(state, rules)) {}

std::optional<std::string> ChangeBuilder::Add(std::span<const Edit> edits,
                                              std::span<const Field> typed,
                                              std::optional<DecoderState> grown,
                                              const Record& record, const Origin& origin) {
  if (edits.empty()) return std::nullopt;
  if (edits.size() == 1 && typed.empty() && !grown) {
    const Fit fit = Shred(edits[0], *columns_, state_);
    if (fit == Fit::kMisfit) return reason_;
    if (fit == Fit::kFits) {
      Commit(edits[0].kind, record, origin);
      if (columns_->shredder().rows().full()) Flush();
      return std::nullopt;
    }
  }
  std::optional<Trial> trial;
  if (grown) trial = TrialOf(std::move(*grown));
  if (!Try(edits, typed, trial)) return reason_;
  if (trial) {
    Flush();
    state_ = std::move(trial->state);
    columns_ = std::move(trial->columns);
  }
  for (size_t i = 0; i < edits.size(); ++i) {
    const Fit again = Shred(edits[i], *columns_, state_);
    WEIR_ASSERT(again == Fit::kFits);
    Commit(edits[i].kind, record, origin);

    // A row moves to its new key only within one batch.
    const bool moves = edits[i].kind == ChangeKind::kDelete && i + 1 < edits.size() &&
                       edits[i + 1].kind == ChangeKind::kPatch;
    if (!moves && columns_->shredder().rows().full()) Flush();
  }
  return std::nullopt;
}

// Ends with a pass in which nothing grew, since a row may not fit what a later one widened.
bool ChangeBuilder::Try(std::span<const Edit> edits, std::span<const Field> typed,
                        std::optional<Trial>& trial) {
  if (!typed.empty()) {
    Growth growth(columns_->shredder().field_count());
    for (const Field& column : typed) {
      if (growth.AddColumn(column)) continue;
      reason_ = growth.fault();
      return false;
    }
    Grow(growth, trial);
  }
  for (bool grew = true; std::exchange(grew, false);) {
    for (size_t i = 0; i < edits.size();) {
      KeyedColumns& columns = trial ? *trial->columns : *columns_;
      const Fit fit = Shred(edits[i], columns, trial ? trial->state : state_);
      if (fit == Fit::kMisfit) return false;
      if (fit == Fit::kFits) {
        columns.shredder().rows().Abandon();
        ++i;
      } else {
        Grow(columns.shredder().growth(), trial);
        grew = true;
      }
    }
  }
  return true;
}

void ChangeBuilder::Grow(const Growth& growth, std::optional<Trial>& trial) const {
  trial = TrialOf(growth.ApplyTo(trial ? trial->state : state_));
}

ChangeBuilder::Trial ChangeBuilder::TrialOf(DecoderState state) const {
  auto columns = std::make_unique<KeyedColumns>(state, rules_);
  return {std::move(state), std::move(columns)};
}

Fit ChangeBuilder::Shred(const Edit& edit, KeyedColumns& columns, DecoderState& state) {
  const std::optional<JsonValue> object =
      edit.parsed ? edit.parsed : parser_.ParseObject(edit.row, edit.row.end());
  if (!object) {
    reason_ = parser_.fault();
    return Fit::kMisfit;
  }
  Shredder& shredder = columns.shredder();
  const Fit fit = shredder.Shred(*object, edit.row, state);
  if (fit == Fit::kMisfit) reason_ = shredder.reason();
  if (fit != Fit::kFits || (HasKey(columns) && HasRequired(edit.kind, shredder))) return fit;
  shredder.rows().Abandon();
  return Fit::kMisfit;
}

bool ChangeBuilder::HasKey(KeyedColumns& columns) {
  const size_t slot = columns.shredder().rows().row_count();
  for (size_t i = 0; i < rules_.key.size(); ++i) {
    const FieldNode* column = columns.key()[i];
    if (column == nullptr || !column->column->IsSet(slot)) {
      reason_ = DescribeMissingKey(rules_.key[i]);
      return false;
    }
    if (state_.infers && (column->field->type.nested() || column->kind == TypeKind::kDouble)) {
      reason_ = DescribeUnfitRole(*column, "key");
      return false;
    }
  }
  if (columns.sequence() == nullptr || !columns.sequence()->field->type.nested()) return true;
  reason_ = DescribeUnfitRole(*columns.sequence(), "sequence");
  return false;
}

bool ChangeBuilder::HasRequired(ChangeKind kind, Shredder& shredder) {
  if (kind == ChangeKind::kDelete) return true;
  for (const FieldNode* column : shredder.required()) {
    if (column->column->IsSet(shredder.rows().row_count())) continue;
    if ((kind == ChangeKind::kPatch || rules_.wants_presence) && !shredder.Gave(*column)) continue;
    reason_ = DescribeMissing(*column);
    return false;
  }
  return true;
}

void ChangeBuilder::Commit(ChangeKind kind, const Record& record, const Origin& origin) {
  Shredder& shredder = columns_->shredder();
  if (rules_.wants_presence || kind == ChangeKind::kPatch || !present_.empty()) {
    present_.resize(kinds_.size() * shredder.columns().size(), true);
    const bool tells = rules_.wants_presence || kind == ChangeKind::kPatch;
    for (const FieldNode& column : shredder.columns()) {
      present_.push_back(!tells || shredder.Gave(column));
    }
  }
  kinds_.push_back(kind);
  stripped_.offset_delta = record.offset_delta;
  stripped_.timestamp_ms = record.timestamp_ms;
  stripped_.headers = record.headers;
  shredder.Commit(stripped_, origin);
}

void ChangeBuilder::Flush() {
  if (kinds_.empty()) return;
  RowBuilder& rows = columns_->shredder().rows();
  sink_({.schema = rows.layout().schema,
         .rows = rows.Finish(),
         .kinds = std::exchange(kinds_, {}),
         .present = std::exchange(present_, {})});
}

}  // namespace weir::codec
