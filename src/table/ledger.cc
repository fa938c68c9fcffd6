#include "table/ledger.h"

#include <algorithm>

#include "base/text.h"
#include "table/creation.h"
#include "table/duties.h"
#include "table/entries.h"
#include "table/evolution.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/lake/lake_table.h"
#include "table/lake/locations.h"
#include "table/logged_schemas.h"
#include "table/spread/spread.h"
#include "table/table.h"

namespace weir::table {
namespace {

Version FlushedVersion(const Table& table) { return table.flusher().contents().Current()->flushed; }

}  // namespace

Ledger::Ledger(Context& context, Events events) : context_(context), events_(std::move(events)) {
  CommitTimes times;
  for (auto& [key, value] : context.catalog.LoadState()) {
    if (key == kCommitTimesKey) {
      times = CommitTimes::Parse(value);
    } else if (key == kCheckpointKey) {
      CheckpointRecord checkpoint = CheckpointRecord::Parse(value);
      cut_ = std::move(checkpoint.cut);
      open_transactions_ = std::move(checkpoint.open_transactions);
    } else if (key.starts_with(kProgressKeys)) {
      progress_.emplace(key, std::move(value));
    } else {
      state_.emplace(key, std::move(value));
    }
  }
  Restore();
  context_.timeline.Start(cut_.version, std::move(times), definitions_);
}

void Ledger::Restore() {
  context_.schemas = std::make_shared<LoggedSchemas>();
  for (const auto& [key, kept] : ListState(kSchemaKeys)) context_.schemas->Restore(key, kept);
  for (const auto& [key, name] : ListState(kNamespaceKeys)) definitions_->AddNamespace(name);
  for (const auto& [key, text] : ListState(kViewKeys)) definitions_->AddView(ParseView(text));
  for (const auto& [key, text] : ListState(kTableKeys)) {
    definitions_->AddTable(OpenTable(TableDefinition::Parse(text)));
  }
  for (const auto& [key, text] : ListState(kDroppedKeys)) {
    const TableDefinition definition = TableDefinition::Parse(text);
    dropped_[definition.id] = {definition};
  }
}

TablePtr Ledger::OpenTable(const TableDefinition& definition) {
  const auto progress = progress_.find(KeyOf(kProgressKeys, definition.id));
  return std::make_shared<Table>(context_, definition,
                                 progress != progress_.end() ? progress->second : "");
}

// For a table that no transaction here has made. Once recovery has ended, it reads no file.
TablePtr Ledger::ReopenTable(const TableDefinition& definition) {
  if (const auto dropped = FindDropped(definition.id)) {
    if (TablePtr still_read = dropped->table.lock()) return still_read;
  }
  const std::string key = KeyOf(kProgressKeys, definition.id);
  const auto revived = revived_.find(key);
  if (revived == revived_.end()) return OpenTable(definition);
  Progress progress = Progress::Parse(revived->second);
  if (const auto stored = progress_.find(key); stored != progress_.end()) {
    const Progress other = Progress::Parse(stored->second);
    if (other.version >= progress.version && other.number >= progress.number) {
      return OpenTable(definition);
    }
  }
  if (definition.is_lake()) return std::make_shared<Table>(context_, definition, revived->second);
  auto table = std::make_shared<Table>(context_, definition);
  table->adopter().StartFrom(std::move(progress));
  return table;
}

void Ledger::FinishRecovery() {
  const Version latest = context_.timeline.latest();
  for (const auto& [key, text] : progress_) {
    if (text.empty() || Progress::Parse(text).version <= latest) continue;
    throw Error(ErrorKind::kCorrupt,
                "the log in {}/wal ends at version {}, but a table was flushed at {}: files of the "
                "log are missing. Restore the data directory from a copy",
                context_.options.directory, latest, Progress::Parse(text).version);
  }
  // A warehouse elsewhere may hold other files too, so whoever opens one looks there.
  if (latest == Version() &&
      !context_.files.List(context_.options.directory + "/warehouse").empty()) {
    throw Error(
        ErrorKind::kCorrupt,
        "{} holds tables, but its catalog and its log are empty. Restore the data directory "
        "from a copy",
        context_.options.directory);
  }
  // Format 1 kept no times, so all that is known of its last commit is that it has happened.
  if (context_.timeline.VersionAt(Timestamp::max()) < latest) {
    context_.timeline.Advance(latest, context_.clock.Now(), definitions_);
  }
  progress_.clear();
  recovering_ = false;
  definitions_published_ = true;
  for (const TablePtr& table : definitions_->Tables()) {
    if (table->inbox().waiting_bytes() == 0 && !table->flusher().in_doubt()) continue;
    events_.on_write(table, IsHome(context_.cluster, *table->definition()));
  }
}

void Ledger::Apply(const log::Record& record) {
  for (const log::Entry& entry : record.entries) Apply(record, entry);
  context_.timeline.Advance(record.version, record.time, definitions_);
  definitions_published_ = !recovering_;

  // Only now, because the pacer decodes no further than the latest version.
  for (const auto& [table, at_home] : written_) {
    if (definitions_->FindTable(table->id())) events_.on_write(table, at_home);
  }
  written_.clear();
  revived_.clear();
}

std::optional<Version> Ledger::Apply(const cluster::CatalogChange& change) {
  for (const auto& [key, text] : change) {
    if (!key.starts_with(kProgressKeys) || !text) continue;
    const TableId id(ParseInteger(key.substr(kProgressKeys.size())).value());
    const TablePtr table = FindTableEvenIfDropped(id);
    if (!table) continue;
    Progress progress = Progress::Parse(*text);
    const Version flushed = progress.version;
    if (table->lake() != nullptr) {
      table->lake()->NotePublished(flushed);
      continue;
    }
    table->flusher().receipts().Forget(flushed);
    table->adopter().Announce(std::move(progress));
    table->spread().Forget(flushed);
    context_.on_flushed(id, flushed);
  }
  const auto checkpoint = change.find(std::string(kCheckpointKey));
  if (checkpoint == change.end() || !checkpoint->second) return std::nullopt;
  const Version version = CheckpointRecord::Parse(*checkpoint->second).cut.version;
  if (version >= cut_.version) NoteSaved(change);
  ForgetOthersChunks();
  return version;
}

// A flush that was under way may commit just after the drop.
TablePtr Ledger::FindTableEvenIfDropped(TableId id) const {
  if (TablePtr table = definitions_->FindTable(id)) return table;
  const std::optional<DroppedTable> dropped = FindDropped(id);
  return dropped ? dropped->table.lock() : nullptr;
}

Definitions& Ledger::ChangeDefinitions() {
  if (std::exchange(definitions_published_, false)) {
    definitions_ = std::make_shared<Definitions>(*definitions_);
  }
  return *definitions_;
}

void Ledger::Apply(const log::Record& record, const log::Entry& entry) {
  switch (entry.kind) {
    case log::EntryKind::kRecords:
      if (!IsTransactional(entry)) return Deliver(record, entry);
      open_transactions_[{entry.table, entry.partition, entry.producer.id}].push_back(
          WithoutPayload(entry));
      return;
    case log::EntryKind::kEndTransaction:
      return EndTransaction(record, entry);
    case log::EntryKind::kWrite:
    case log::EntryKind::kDelete:
    case log::EntryKind::kDiscard:
    case log::EntryKind::kTruncate:
    case log::EntryKind::kEvolve:
    case log::EntryKind::kReparse:
      return Deliver(record, entry);
    case log::EntryKind::kChunk:
      return NoteChunk(entry);
    case log::EntryKind::kDefineTable:
      return DefineTable(record, entry);
    case log::EntryKind::kDropTable:
      return DropTable(entry.table);
    case log::EntryKind::kAppend:
      definitions_->FindTable(entry.table)->flusher().receipts().Add(record.version, entry.payload);
      return Deliver(record, entry);
    case log::EntryKind::kLakeCommit:
      return definitions_->FindTable(entry.table)
          ->lake()
          ->Apply(record.version, record.time, entry);
    case log::EntryKind::kSkip:
      return;
    case log::EntryKind::kSetState:
      return ChangeState(entry.payload.view(), record.version);
  }
  throw Error(ErrorKind::kCorrupt, "version {} of the log has an entry of the unknown kind {}",
              record.version, static_cast<int>(entry.kind));
}

void Ledger::NoteChunk(const log::Entry& entry) {
  if (const auto* list = std::any_cast<std::shared_ptr<ChunkList>>(&entry.attachment)) {
    if ((*list)->positions.empty()) chunk_lists_.emplace_back(*list);
    (*list)->positions.push_back(entry.position);
    return;
  }
  const std::scoped_lock lock(mutex_);
  segments_of_others_chunks_.insert(entry.position.segment);
}

void Ledger::Deliver(const log::Record& record, const log::Entry& entry) {
  const TablePtr table = definitions_->FindTable(entry.table);
  WEIR_ASSERT(table);
  DeliverTo(table, record, entry);
  if (!log::AddsRows(entry)) return;
  for (const TablePtr& follower : definitions_->FollowersOf(entry.table)) {
    DeliverTo(follower, record, entry);
  }
}

void Ledger::DeliverTo(const TablePtr& table, const log::Record& record, const log::Entry& entry) {
  if (recovering_ && record.version <= FlushedVersion(*table)) return;
  if (!recovering_ && (written_.empty() || written_.back().first != table)) {
    written_.emplace_back(table, IsHome(context_.cluster, *table->definition()));
  }
  table->spread().Note(record.version, record.time, entry);
  const bool keeps_memory = !recovering_ && written_.back().second && !table->spread().has_runs();
  table->inbox().Add(record.version, record.time, keeps_memory ? entry : WithoutPayload(entry));
  // A home's own memory holds its writers back, and a slow refresh must not hold back ingest.
  if (context_.cluster.is_shared() && !IsWrittenAtHome(*table->definition())) {
    events_.on_shared_entry(table->id(), record.version, entry.position.size);
  }
}

void Ledger::EndTransaction(const log::Record& record, const log::Entry& marker) {
  const auto ended =
      open_transactions_.extract({marker.table, marker.partition, marker.producer.id});
  if (!ended || !Commits(marker)) return;
  for (const log::Entry& batch : ended.mapped()) Deliver(record, batch);
}

void Ledger::DefineTable(const log::Record& record, const log::Entry& entry) {
  const TableDefinition definition = TableDefinition::Parse(entry.payload.view());
  if (const TablePtr table = definitions_->FindTable(entry.table)) {
    if (AffectsDecoding(*table->definition(), definition)) DeliverTo(table, record, entry);
    const bool grows = table->definition()->partitions != definition.partitions;
    table->Redefine(definition);
    if (grows) ChangeDefinitions().Recount(table);
  } else {
    // The transaction that made it has handed it out already.
    const auto* made = std::any_cast<TablePtr>(&entry.attachment);
    const TablePtr added = made != nullptr ? *made : ReopenTable(definition);
    ChangeDefinitions().AddTable(added);
    Set(KeyOf(kCreatedKeys, entry.table), std::to_string(record.version.value()));
    if (FindDropped(entry.table)) {
      ForgetDropped(entry.table);
      added->flusher().MarkUndropped();
      if (!recovering_) written_.emplace_back(added, IsHome(context_.cluster, definition));
    }
  }
  Set(KeyOf(kTableKeys, entry.table), entry.payload.view());
}

void Ledger::DropTable(TableId id) {
  const TablePtr table = definitions_->FindTable(id);
  table->flusher().MarkDropped();
  table->spread().Forget(table->inbox().last_write());
  ChangeDefinitions().RemoveTable(id);
  std::erase_if(open_transactions_, [&](const auto& open) { return open.first.table == id; });
  Set(KeyOf(kTableKeys, id), std::nullopt);
  Set(KeyOf(kCreatedKeys, id), std::nullopt);
  Set(KeyOf(kDroppedKeys, id), table->definition()->Serialize());
  {
    const std::scoped_lock lock(mutex_);
    dropped_[id] = {*table->definition(), table};
  }
  if (!recovering_) return events_.on_drop(table);
  context_.on_flushed(id, Version::Max());
}

void Ledger::ChangeState(std::string_view payload, Version version) {
  const auto [key, value] = ParseStateChange(payload);
  if (key.starts_with(kDroppedKeys)) {
    return ForgetDropped(TableId(ParseInteger(key.substr(kDroppedKeys.size())).value()));
  }
  if (key.starts_with(kProgressKeys)) {  // For the definition that follows.
    revived_.emplace(key, value.value());
    return;
  }
  if (key.starts_with(kSchemaKeys)) {
    return Set(key, context_.schemas->Commit(key, value.value(), version));
  }
  if (key.starts_with(kNamespaceKeys)) {
    if (value) {
      ChangeDefinitions().AddNamespace(std::string(*value));
    } else {
      ChangeDefinitions().RemoveNamespace(GetState(key).value());
    }
  } else if (key.starts_with(kViewKeys)) {
    if (value) {
      ChangeDefinitions().AddView(ParseView(*value));
    } else {
      ChangeDefinitions().RemoveView(ParseView(GetState(key).value()).name);
    }
  }
  Set(key, value);
}

void Ledger::Set(std::string_view key, std::optional<std::string_view> value) {
  const std::scoped_lock lock(mutex_);
  const std::string& stored_key = *unsaved_keys_.emplace(key).first;
  if (value) {
    state_[stored_key] = *value;
  } else {
    state_.erase(stored_key);
  }
}

std::set<Version> Ledger::SegmentsOfOwnChunks() {
  std::set<Version> segments;
  std::erase_if(chunk_lists_, [&](const std::weak_ptr<ChunkList>& weak) {
    const auto list = weak.lock();
    if (!list) return true;
    for (const log::Position& chunk : list->positions) segments.insert(chunk.segment);
    return false;
  });
  return segments;
}

void Ledger::ForgetOthersChunks() {
  const std::scoped_lock lock(mutex_);
  segments_of_others_chunks_.clear();
}

CheckpointPlan Ledger::PlanCheckpoint(log::Cut cut) {
  CheckpointPlan plan{.version = cut.version,
                      .definitions = definitions_,
                      .segments_to_keep = SegmentsOfOwnChunks()};
  for (const auto& [key, batches] : open_transactions_) {
    for (const log::Entry& batch : batches) plan.segments_to_keep.insert(batch.position.segment);
  }
  for (const TablePtr& table : definitions_->Tables()) {
    plan.last_writes[table->id()] = table->inbox().last_write();
  }
  plan.state[std::string(kCommitTimesKey)] = context_.timeline.SerializeTimes();
  plan.state[std::string(kCheckpointKey)] =
      CheckpointRecord{std::move(cut), open_transactions_}.Serialize();

  const std::scoped_lock lock(mutex_);
  plan.segments_to_keep.merge(segments_of_others_chunks_);
  for (const std::string& key : unsaved_keys_) {
    const auto found = state_.find(key);
    plan.state[key] = found == state_.end() ? std::nullopt : std::optional(found->second);
  }
  return plan;
}

void Ledger::NoteSaved(const cluster::CatalogChange& saved) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, value] : saved) {
    const auto found = state_.find(key);
    if (found == state_.end() ? !value : value == found->second) unsaved_keys_.erase(key);
  }
}

Store::Partitions Ledger::Partitions(const log::EndOffsets& ends) const {
  Store::Partitions partitions;
  for (const auto& [table, offsets] : ends) {
    for (const Offset end : offsets) partitions[table].push_back({.end_offset = end});
  }
  for (const auto& [key, batches] : open_transactions_) {
    auto& open = partitions.at(key.table).at(key.partition.value()).open_batches;
    for (const log::Entry& batch : batches) {
      open.push_back({key.producer, batch.first_offset, batch.count, batch.position});
    }
    std::ranges::sort(open, {}, &PartitionState::OpenBatch::first_offset);
  }
  return partitions;
}

std::optional<std::string> Ledger::GetState(std::string_view key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = state_.find(key);
  return found == state_.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, std::string> Ledger::ListState(std::string_view prefix) const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::string> found;
  for (auto at = state_.lower_bound(prefix); at != state_.end() && at->first.starts_with(prefix);
       ++at) {
    found.insert(found.end(), *at);
  }
  return found;
}

std::vector<DroppedTable> Ledger::DroppedTables() const {
  const std::scoped_lock lock(mutex_);
  std::vector<DroppedTable> tables;
  tables.reserve(dropped_.size());
  for (const auto& [id, table] : dropped_) tables.push_back(table);
  return tables;
}

std::optional<DroppedTable> Ledger::FindDropped(TableId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = dropped_.find(id);
  return found == dropped_.end() ? std::nullopt : std::optional(found->second);
}

void Ledger::MarkDropped(TableId id, DroppedTable::Stage stage) {
  if (stage == DroppedTable::Stage::kGivenUp) Set(KeyOf(kKeptKeys, id), std::nullopt);
  const std::scoped_lock lock(mutex_);
  dropped_.at(id).stage = stage;
}

void Ledger::ForgetDropped(TableId id) {
  Set(KeyOf(kDroppedKeys, id), std::nullopt);
  for (const std::string& key : {KeyOf(kKeptKeys, id), KeyOf(kLeftKeys, id)}) {
    if (GetState(key)) Set(key, std::nullopt);
  }
  const std::scoped_lock lock(mutex_);
  dropped_.erase(id);
}

}  // namespace weir::table
