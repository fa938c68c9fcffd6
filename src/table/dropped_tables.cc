#include "table/dropped_tables.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/logging.h"
#include "kv/database.h"
#include "table/flusher.h"
#include "table/keyed/key_index.h"
#include "table/lake/locations.h"
#include "table/lake/orphans.h"
#include "table/ledger.h"
#include "table/table.h"

namespace weir::table {

bool DroppedTables::CanKeep(const TableDefinition& definition) {
  const bool follows = definition.key && definition.key->source;
  return definition.history_retention.count() > 0 && definition.owner.empty() && !follows;
}

std::optional<log::Entry> DroppedTables::Keep(Table& table) {
  if (table.lake() != nullptr && !OwnsItsFiles(*table.lake())) {
    return StateEntry(KeyOf(kLeftKeys, table.id()), "");
  }
  try {
    table.Flush();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable && !context_.options.warehouse.starts_with('/')) {
      throw Error(error.kind(),
                  "{} cannot be kept for UNDROP now: {}. Try again, or first set its "
                  "history_retention to '0 seconds'",
                  table.name(), error.what());
    }
    if (error.kind() != ErrorKind::kNotFound) {
      LogWarning("{} is dropped for good, as it cannot be flushed: {}", table.name(), error.what());
    }
    return std::nullopt;
  }
  std::string bytes;
  ByteWriter out(bytes);
  out.ZigZag(context_.timeline.latest().value());
  out.ZigZag(ToMicros(context_.clock.Now()));
  log::EndOffsets ends = hooks_.end_offsets();
  for (const Offset end : ends[table.id()]) out.ZigZag(end.value());
  return StateEntry(KeyOf(kKeptKeys, table.id()), bytes);
}

std::optional<KeptTable> DroppedTables::Find(const TableDefinition& definition) const {
  const std::optional<std::string> bytes = ledger_.GetState(KeyOf(kKeptKeys, definition.id));
  if (!bytes || ledger_.GetState(KeyOf(kLeftKeys, definition.id))) return std::nullopt;
  ByteReader in(*bytes);
  KeptTable kept{definition, Version(in.ZigZag()), FromMicros(in.ZigZag())};
  while (!in.done()) kept.end_offsets.emplace_back(in.ZigZag());
  if (kept.kept_until() <= context_.clock.Now()) return std::nullopt;
  return kept;
}

std::vector<KeptTable> DroppedTables::List() const {
  std::vector<KeptTable> tables;
  for (const DroppedTable& dropped : ledger_.DroppedTables()) {
    if (auto kept = Find(dropped.definition)) tables.push_back(std::move(*kept));
  }
  std::ranges::sort(tables, {}, &KeptTable::version);
  return tables;
}

bool DroppedTables::Contains(TableId table) const {
  return ledger_.GetState(KeyOf(kDroppedKeys, table)).has_value();
}

TablePtr DroppedTables::Undrop(TableId table) {
  const std::scoped_lock lock(mutex_);
  const std::optional<DroppedTable> dropped = ledger_.FindDropped(table);
  const std::optional<KeptTable> kept = dropped ? Find(dropped->definition) : std::nullopt;
  // A purge shows first in the catalog, and after a crash only there.
  const std::string progress = context_.catalog.LoadState()[KeyOf(kProgressKeys, table)];
  if (!kept || progress.empty()) throw Error(ErrorKind::kNotFound, "the table is no longer kept");

  TablePtr opened = dropped->table.lock();
  if (!opened) opened = std::make_shared<Table>(context_, kept->definition, progress);
  std::vector<log::Entry> entries = {StateEntry(KeyOf(kKeptKeys, table), std::nullopt),
                                     {.kind = log::EntryKind::kDefineTable,
                                      .table = table,
                                      .count = kept->definition.partitions,
                                      .payload = Buffer(kept->definition.Serialize()),
                                      .attachment = opened}};
  for (PartitionId partition; const Offset end : kept->end_offsets) {
    entries.push_back(SkipEntry(table, partition, end));
    ++partition;
  }
  hooks_.define(opened, std::move(entries));
  return opened;
}

void DroppedTables::Purge(TableId table) {
  const std::scoped_lock lock(mutex_);
  if (const auto dropped = ledger_.FindDropped(table)) Sweep(*dropped, false);
}

void DroppedTables::Sweep(bool short_of_space) {
  const std::scoped_lock lock(mutex_);
  for (const DroppedTable& dropped : ledger_.DroppedTables()) {
    try {
      Sweep(dropped, !short_of_space);
      unremovable_.erase(dropped.definition.id);
    } catch (const Error& error) {
      // It must not keep the log from being trimmed.
      if (!unremovable_.insert(dropped.definition.id).second) continue;
      LogWarning("the dropped table {} will be removed later: {}", dropped.definition.name,
                 error.what());
    }
  }
}

// The catalog forgets a table before its files go, and those wait for the last reader.
void DroppedTables::Sweep(const DroppedTable& dropped, bool may_keep) {
  using enum DroppedTable::Stage;
  const TableDefinition& definition = dropped.definition;
  const bool keep = may_keep && Find(definition);
  if (const auto stage = keep ? kUnlisted : kGivenUp; dropped.stage < stage) {
    if (!Unlist(definition, keep)) return;
    ledger_.MarkDropped(definition.id, stage);
  }
  if (keep || !dropped.table.expired()) return;
  if (!ledger_.GetState(KeyOf(kLeftKeys, definition.id))) {
    context_.files.Remove(DirectoryOf(context_.options, definition));
  }
  if (definition.key) context_.state.Remove(KeyIndex::NameOf(definition.id));
  if (!definition.is_lake()) return ledger_.ForgetDropped(definition.id);
  // Another table may now take the directory, so a recovery must not find this one again.
  hooks_.commit({StateEntry(KeyOf(kDroppedKeys, definition.id), std::nullopt)});
}

bool DroppedTables::Unlist(const TableDefinition& definition, bool keep_progress) {
  const std::scoped_lock lock(context_.pointer_mutex);
  catalog::Change change;
  if (!keep_progress) change.state[KeyOf(kProgressKeys, definition.id)] = std::nullopt;

  // The name may be a successor's by now. Only the last part of a directory survives a move.
  const std::string directory = DirectoryOf(context_.options, definition);
  const std::string own_part = directory.substr(directory.rfind('/')) + "/";
  for (const Side side : kSides) {
    const TableName name = IcebergName(definition.name, side);
    const auto location = context_.catalog.MetadataLocation(name);
    // A lake table's successor may have its directory too.
    const TablePtr successor = context_.timeline.definitions()->FindTable(definition.name);
    if (location && (definition.is_lake() ? !successor || successor->name() != definition.name
                                          : location->find(own_part) != std::string::npos)) {
      change.pointers.push_back({.table = name, .expected = location});
    }
  }
  return context_.catalog.Commit(change) == catalog::CommitOutcome::kCommitted;
}

}  // namespace weir::table
