#include "table/evolution.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/text.h"
#include "codec/evolution.h"
#include "codec/inferred_notes.h"
#include "codec/text_options.h"
#include "codec/widening.h"
#include "schema/type_map.h"
#include "table/event_times.h"
#include "table/files/arrangement.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/pinned_fields.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::table {
namespace {

bool Names(std::string_view name, const Field& column) {
  return FoldCase(name) == FoldCase(column.name);
}

// What a keyed table uses a column for.
struct KeyRole {
  std::string_view option;   // Empty: nothing.
  bool is_compared = false;  // With values in the index and in notes, which no rewrite reaches.
};

KeyRole KeyRoleOf(const KeyDefinition& key, const Field& column) {
  const auto names = [&](const std::string& name) { return Names(name, column); };
  if (std::ranges::any_of(key.columns, names)) return {"PRIMARY KEY", true};
  if (names(key.sequence)) return {"sequence", true};
  for (const SequenceGroup& group : key.sequence_groups) {
    if (names(group.sequence)) return {"sequence_groups", true};
    if (std::ranges::any_of(group.columns, names)) return {"sequence_groups"};
  }
  for (const auto& [name, aggregate] : key.aggregates) {
    if (names(name)) return {"aggregates"};
  }
  return {};
}

// Checks one column's change against the definition, and makes the definition follow it.
void FollowColumn(TableDefinition& definition, const SchemaChange& change, const Field& was,
                  const Field* is) {
  const auto refuse = [&](std::string_view use) {
    return Error(ErrorKind::kInvalid, "cannot {}: the {} of {} uses that column", change.ToSql(),
                 use, definition.name);
  };
  const bool loses_name = is == nullptr || FoldCase(is->name) != FoldCase(was.name);
  const bool loses_id = is == nullptr || is->id != was.id;
  if (const KeyRole role = definition.key ? KeyRoleOf(*definition.key, was) : KeyRole();
      !role.option.empty()) {
    const bool loses_values =
        loses_id || (was.type.kind == TypeKind::kFloat && is->type != was.type);
    const bool frees_key =
        role.option == "PRIMARY KEY" && is != nullptr && is->required != was.required;
    if (loses_name || frees_key || (role.is_compared && loses_values)) throw refuse(role.option);
  }
  if (Names(definition.watermark.column, was) && (loses_name || !HoldsEventTimes(is->type))) {
    throw refuse("watermark");
  }
  if (loses_id) return RequireNotArrangedBy(definition, was);
  if (is->name != was.name) RenameArrangedColumn(definition, was.name, is->name);

  // Manifests hold a partition's values in the column's type.
  if ((is->type.kind != was.type.kind || is->type.precision != was.type.precision) &&
      PartitionSources(definition).contains(was.id)) {
    throw refuse("PARTITIONED BY");
  }
}

codec::DecoderState ApplyOne(codec::DecoderState state, const SchemaChange& change,
                             TableDefinition& definition) {
  const SchemaPtr before = state.layout.schema;
  state = codec::Evolve(std::move(state), change);
  if (const auto column = FindPath(*before, std::span(change.path).first(1)); !column.empty()) {
    FollowColumn(definition, change, *column[0],
                 codec::FindSuccessor(state.layout.schema->columns(), *column[0]));
  }
  if (!definition.declared) return state;
  definition.declared = state.layout.schema;
  if (definition.key) definition.key->Check(definition.declared);
  return state;
}

codec::DecoderState ApplyOne(codec::DecoderState state, codec::Format format,
                             TableDefinition& definition) {
  if (definition.key) {
    throw Error(ErrorKind::kInvalid, "{} is keyed, so its format cannot change", definition.name);
  }
  if (state.layout.format == codec::Format::kRaw) {
    for (const Field& value : state.layout.schema->columns())
      RequireNotArrangedBy(definition, value);
    codec::AddDefaultTextOptions(format, definition.format_options);
  }
  state = codec::Reformat(std::move(state), format);
  definition.format = format;
  if (definition.declared || format == codec::Format::kCsv)
    definition.declared = state.layout.schema;
  return state;
}

// The BIGINT fields that become DOUBLE.
std::set<FieldId> FieldsThatMayRound(const Schema& before, const Schema& after) {
  std::set<FieldId> fields;
  for (const auto& [id, successor] : codec::FindWidened(before, after)) {
    if (successor->type.kind == TypeKind::kDouble) fields.insert(id);
  }
  VisitFields(before.columns(), [&](const Field& field) {
    if (field.type.kind != TypeKind::kLong) fields.erase(field.id);
  });
  return fields;
}

bool BoundsShowExact(const Source& source, FieldId id) {
  constexpr int64_t kLargestExact = int64_t{1} << 53U;
  const auto bounds = source.file ? iceberg::IntegerBoundsOf(*source.file, id) : std::nullopt;
  return bounds && bounds->min >= -kLargestExact && bounds->max <= kLargestExact;
}

void RequireExact(const Scan& rows, const Schema& after) {
  const std::set<FieldId> fields = FieldsThatMayRound(*rows.layout.schema, after);
  const auto refuse = [&](const Field& field) {
    if (!fields.contains(field.id)) return;
    throw Error(ErrorKind::kInvalid,
                "{} has an integer that a DOUBLE would round; use a DECIMAL, such as DECIMAL(38,9)",
                field.name);
  };
  for (const Source& source : rows.sources) {
    if (std::ranges::all_of(fields, std::bind_front(BoundsShowExact, std::cref(source)))) continue;
    const BatchStream next = ReadVisible(source, rows.layout);
    while (const Batch batch = next()) {
      const auto columns = codec::ViewColumns(*rows.layout.schema, *batch);
      for (int64_t row = 0; row < batch->num_rows(); ++row)
        codec::VisitInexact(columns, row, refuse);
    }
  }
}

bool MayRound(const Evolution::Change& change) {
  const auto* of_column = std::get_if<SchemaChange>(&change);
  return of_column != nullptr && of_column->kind == SchemaChange::Kind::kRetype;
}

bool TakesColumnsFromRecords(const TableDefinition& definition) {
  return !definition.declared || definition.format != codec::Format::kJson ||
         codec::TextOptions::Of(definition.format_options).schema_evolution;
}

}  // namespace

bool AffectsDecoding(const TableDefinition& before, const TableDefinition& after) {
  return (before.declared && *before.declared != *after.declared) ||
         before.format_options != after.format_options ||
         PinnedFields(before) != PinnedFields(after) ||
         PartitionSources(before) != PartitionSources(after);
}

codec::DecoderState FollowDefinition(codec::DecoderState state, const TableDefinition& definition) {
  // That is how format 2 logged ADD COLUMN.
  if (definition.declared && definition.declared->last_id() > state.layout.schema->last_id()) {
    state.layout.schema = definition.declared;
  }
  state.options = definition.format_options;
  state.pinned = PinnedFields(definition);

  // Widening would give a column another id, and partition specs name theirs for good.
  if (codec::FirstInferredId(state)) state.unwidenable.merge(PartitionSources(definition));
  return state;
}

Evolution::Evolution(Store& store, TablePtr table)
    : store_(store), table_(std::move(table)), first_read_(store.PinLatest()) {}

codec::DecoderState Evolution::ApplyAll(TableDefinition& definition) const {
  table_->inbox().DecodeThrough(store_.PinLatest().version());
  codec::DecoderState state = table_->flusher().contents().Current()->decoding->decoder;
  for (const Change& change : changes_) {
    std::visit([&](const auto& one) { state = ApplyOne(std::move(state), one, definition); },
               change);
  }
  return state;
}

SchemaPtr Evolution::columns() const {
  TableDefinition trial = *table_->definition();
  return ApplyAll(trial).layout.schema;
}

SchemaPtr Evolution::Add(Change change) {
  changes_.push_back(std::move(change));
  try {
    SchemaPtr after = columns();
    if (MayRound(changes_.back())) RequireExact(table_->Read(first_read_, Side::kRows), *after);
    return after;
  } catch (...) {
    changes_.pop_back();
    throw;
  }
}

log::Entry Evolution::Finish(TableDefinition& definition, bool also_writes) {
  if (also_writes && TakesColumnsFromRecords(definition)) {
    throw Error(ErrorKind::kInvalid,
                "{} takes columns from its records, so one transaction cannot both write to it and "
                "change its columns",
                definition.name);
  }
  const codec::DecoderState state = ApplyAll(definition);
  if (std::ranges::any_of(changes_, MayRound)) {
    RequireExact(table_->Changes(first_read_.version(), store_.PinLatest()).added,
                 *state.layout.schema);
  }
  return {
      .kind = log::EntryKind::kEvolve, .table = table_->id(), .payload = Buffer(state.Serialize())};
}

}  // namespace weir::table
