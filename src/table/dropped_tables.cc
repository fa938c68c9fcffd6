#include "table/dropped_tables.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/logging.h"
#include "kv/database.h"
#include "table/duties.h"
#include "table/files/flusher.h"
#include "table/files/upkeep_calls.h"
#include "table/keyed/key_index.h"
#include "table/lake/locations.h"
#include "table/lake/orphans.h"
#include "table/ledger.h"
#include "table/locks.h"
#include "table/table.h"

namespace weir::table {
namespace {

// The node with the last reader removes the files itself, so asking again is for when it has died.
constexpr std::chrono::minutes kReadersAskedEvery{1};

DroppedTable::Stage StageFor(bool keep) {
  return keep ? DroppedTable::Stage::kUnlisted : DroppedTable::Stage::kGivenUp;
}

}  // namespace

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
    const bool is_remote =
        context_.cluster.is_shared() || !context_.options.warehouse.starts_with('/');
    if (error.kind() == ErrorKind::kUnavailable && is_remote) {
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
  const auto lock = context_.cluster.Lock(kDroppedTablesLock, context_.give_up);
  const std::optional<DroppedTable> dropped = ledger_.FindDropped(table);
  const std::optional<KeptTable> kept = dropped ? Find(dropped->definition) : std::nullopt;
  // A commit that was under way at the drop ends first, or only its own node would know of it.
  if (kept) context_.cluster.Lock(LakeLockOf(kept->definition.name), context_.give_up).reset();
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
  if (context_.cluster.is_shared()) {
    // The others open the table from this, on the log's thread, which cannot ask the catalog.
    entries.insert(entries.begin(), StateEntry(KeyOf(kProgressKeys, table), progress));
  }
  for (PartitionId partition; const Offset end : kept->end_offsets) {
    entries.push_back(SkipEntry(table, partition, end));
    ++partition;
  }
  const auto definitions_lock = context_.cluster.Lock(kDefinitionsLock, context_.give_up);
  hooks_.define(opened, std::move(entries));
  return opened;
}

void DroppedTables::Purge(TableId table) {
  const std::scoped_lock lock(mutex_);
  const auto dropped_lock = context_.cluster.Lock(kDroppedTablesLock, context_.give_up);
  if (const auto dropped = ledger_.FindDropped(table)) Sweep(*dropped, false);
}

bool DroppedTables::LetGo(TableId table) {
  const std::optional<DroppedTable> dropped = ledger_.FindDropped(table);
  if (!dropped) return true;
  if (!dropped->table.expired()) return false;
  if (!dropped->definition.key) return true;
  // The index has whole rows, and a purge that a reader outlasted has scrubbed too early.
  const std::string index = KeyIndex::NameOf(table);
  CanKeep(dropped->definition) ? context_.state.Erase(index) : context_.state.Remove(index);
  return true;
}

// So that a sweep with nothing to do takes no lock.
bool DroppedTables::IsDue(const DroppedTable& dropped, bool may_keep) const {
  const bool keep = may_keep && Find(dropped.definition);
  if (dropped.stage < StageFor(keep)) return true;
  if (keep || !dropped.table.expired()) return false;
  const auto asked = read_elsewhere_.find(dropped.definition.id);
  return asked == read_elsewhere_.end() ||
         std::chrono::abs(context_.clock.Now() - asked->second) >= kReadersAskedEvery;
}

void DroppedTables::Sweep(bool short_of_space) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(read_elsewhere_, [&](const auto& asked) { return !Contains(asked.first); });
  cluster::Cluster::Hold dropped_lock;
  for (const DroppedTable& dropped : ledger_.DroppedTables()) {
    if (!IsDue(dropped, !short_of_space) || context_.cluster.Trouble()) continue;
    try {
      if (!dropped_lock) dropped_lock = context_.cluster.Lock(kDroppedTablesLock, context_.give_up);
      // Another node may have removed it meanwhile, or brought it back.
      if (const auto still = ledger_.FindDropped(dropped.definition.id)) {
        Sweep(*still, !short_of_space);
      }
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
  const TableDefinition& definition = dropped.definition;
  const bool keep = may_keep && Find(definition);
  // A server on its own needs no record of these steps, and its disk may be too full for one.
  const bool tells_others = context_.cluster.is_shared();
  if (const auto stage = StageFor(keep); dropped.stage < stage) {
    const std::string kept_key = KeyOf(kKeptKeys, definition.id);
    if (tells_others && !keep && ledger_.GetState(kept_key)) {
      hooks_.commit({StateEntry(kept_key, std::nullopt)});
    }
    if (!Unlist(definition, keep)) return;
    ledger_.MarkDropped(definition.id, stage);
  }
  if (keep || !dropped.table.expired()) return;
  if (!OthersLetGo(context_.cluster, definition.id)) {
    read_elsewhere_[definition.id] = context_.clock.Now();
    return;
  }
  RemoveFiles(definition);
  if (!definition.is_lake() && !tells_others) return ledger_.ForgetDropped(definition.id);
  // Another table may now take a lake table's directory, so a recovery must not find it again.
  hooks_.commit({StateEntry(KeyOf(kDroppedKeys, definition.id), std::nullopt)});
}

void DroppedTables::RemoveFiles(const TableDefinition& definition) {
  if (!ledger_.GetState(KeyOf(kLeftKeys, definition.id))) {
    const std::string directory = DirectoryOf(context_.options, definition);
    context_.files.Remove(directory);
    ForgetRemovedElsewhere(context_.cluster, directory);
  }
  LetGo(definition.id);
}

// The lock waits for a flush that began before the drop, and keeps out a successor's.
bool DroppedTables::Unlist(const TableDefinition& definition, bool keep_progress) {
  const auto lock = context_.cluster.Lock(LakeLockOf(definition.name), context_.give_up);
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
  if (change.pointers.empty() && change.state.empty()) return true;
  return context_.catalog.Commit(change) == catalog::CommitOutcome::kCommitted;
}

}  // namespace weir::table
