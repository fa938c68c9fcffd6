#include "table/lake/lake_table.h"

#include <algorithm>

#include "base/logging.h"
#include "table/changes.h"
#include "table/context.h"
#include "table/duties.h"
#include "table/files/flusher.h"
#include "table/lake/lake_rows.h"
#include "table/lake/locations.h"
#include "table/locks.h"
#include "table/peers.h"
#include "table/stored_state.h"

namespace weir::table {

LakeTable::LakeTable(Context& context, Table& table, const HeldVersions& holds,
                     std::string_view progress)
    : context_(context),
      table_(table),
      holds_(holds),
      snapshots_(context.files, context.options.warehouse),
      last_use_(context.clock.Now()),
      standing_{.history = std::make_shared<const LakeHistory>(
                    progress.empty()
                        ? LakeHistory()
                        : LakeHistory::Parse(Progress::Parse(progress).decoder_state))},
      published_(standing_.history->version()) {}

std::shared_ptr<const LakeHistory> LakeTable::history() const {
  const std::scoped_lock lock(mutex_);
  return standing_.history;
}

std::string LakeTable::LocationOf(const LakeHistory& history) const {
  return ToLocation(context_.options.warehouse + "/" + history.path());
}

void LakeTable::NoteUse() { last_use_ = context_.clock.Now(); }

void LakeTable::Apply(Version version, Timestamp time, const log::Entry& entry) {
  auto next = std::make_shared<LakeHistory>(*history());
  if (version <= next->version()) return;
  next->Apply(version, time, entry.payload.view());
  const auto* state = std::any_cast<LakeStatePtr>(&entry.attachment);
  const std::scoped_lock lock(mutex_);
  standing_ = {state != nullptr ? *state : nullptr, std::move(next)};
}

void LakeTable::NotePublished(Version version) {
  const std::scoped_lock lock(mutex_);
  published_ = std::max(published_.load(), version);
}

cluster::Cluster::Hold LakeTable::LockCommits() {
  return context_.cluster.Lock(EngineLockOf(table_.id()), context_.give_up);
}

log::Entry LakeTable::EntryFor(const LakeState* base, const LakeStatePtr& next) const {
  const std::string path = PathInWarehouse(context_.options.warehouse, next->location);
  return {.kind = log::EntryKind::kLakeCommit,
          .table = table_.id(),
          .payload =
              Buffer(history()->Describe(base ? &base->metadata : nullptr, next->metadata, path)),
          .attachment = next};
}

log::Entry LakeTable::EntryToSucceed(LakeTable& other) const {
  const Standing standing = other.Load();
  return {.kind = log::EntryKind::kLakeCommit,
          .table = table_.id(),
          .payload = Buffer(standing.history->Bequeath()),
          .attachment = standing.state};
}

LakeTable::Standing LakeTable::Load() {
  while (true) {
    std::unique_lock lock(mutex_);
    Standing standing = standing_;
    if (standing.state) return standing;
    lock.unlock();
    try {
      standing.state = LakeState::Load(context_.files, LocationOf(*standing.history));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      // Another node may have removed the file after a later commit.
      context_.cluster.CatchUp();
      if (history() == standing.history) throw;
      continue;
    }
    lock.lock();
    // Another node's commit comes without its state, so an empty place may be a newer one's.
    if (standing_.history != standing.history) return standing;
    if (!standing_.state) standing_ = standing;
    return standing_;
  }
}

LakeStatePtr LakeTable::Current() { return Load().state; }

LakeTable::Standing LakeTable::LoadFrom(Version version) {
  Standing standing = Load();
  if (version >= standing.history->start()) return standing;
  throw Error(ErrorKind::kNotFound,
              "the history of {} starts at version {}, so version {} can no longer be read: its "
              "snapshot has expired",
              table_.name(), standing.history->start(), version);
}

SnapshotFilesPtr LakeTable::FilesAt(const LakeState& state, const LakeHistory::Step& step) {
  const StoredSnapshot* snapshot =
      step.snapshot_id ? state.metadata.FindSnapshot(*step.snapshot_id) : nullptr;
  if (step.snapshot_id && snapshot == nullptr) {
    throw Error(ErrorKind::kCorrupt, "{} lacks snapshot {}", state.location, *step.snapshot_id);
  }
  return snapshots_.Get(state, snapshot);
}

std::optional<int64_t> LakeTable::SnapshotAt(Version version) {
  return LoadFrom(version).history->Between(version, version).front().snapshot_id;
}

codec::Layout LakeTable::CurrentLayout(Side side) {
  if (side == Side::kErrors) return codec::ErrorsLayout();
  codec::Layout rows{codec::Format::kJson, Schema::Declare({})};
  try {
    rows = Current()->layout;
  } catch (const Error& error) {
    // Listings show it with no columns, and a read says why.
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  return side == Side::kRows ? rows : ChangesLayout(rows);
}

Scan LakeTable::Read(const Pin& pin, Side side) {
  if (side != Side::kRows) return {CurrentLayout(side)};
  const Version version = pin.version();
  std::shared_ptr<void> hold = table_.HoldHistory(version);
  const auto [state, history] = LoadFrom(version);
  return LakeRows(context_.files, table_.name(), state, std::move(hold))
      .All(*FilesAt(*state, history->Between(version, version).front()));
}

// The runs of commits between `replace` snapshots are compared one by one, so that merging files
// costs a reader nothing.
Delta LakeTable::Changes(Version from, const Pin& to) {
  std::shared_ptr<void> hold = table_.HoldHistory(from);
  const auto [state, history] = LoadFrom(from);
  const LakeRows rows(context_.files, table_.name(), state, std::move(hold));
  const auto steps = history->Between(from, to.version());

  Delta delta{rows.None(), rows.None()};
  bool may_remove_added_rows = false;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::ranges::find(first + 1, steps.end(), true, &LakeHistory::Step::same_rows);
    if (end - first > 1) {
      const bool had_added = !delta.added.sources.empty();
      const size_t removed = delta.removed.sources.size();
      const SnapshotFilesPtr before = FilesAt(*state, *first);
      rows.Compare(*before, *FilesAt(*state, *(end - 1)), delta);
      may_remove_added_rows |= had_added && delta.removed.sources.size() > removed;
    }
    first = end;
  }
  if (CancelEqualRows(delta) || !may_remove_added_rows) return delta;

  delta = {rows.None(), rows.None()};
  rows.Compare(*FilesAt(*state, steps.front()), *FilesAt(*state, steps.back()), delta);
  return delta;
}

Scan LakeTable::ChangeLog(Version from, const Pin& to) {
  std::shared_ptr<void> hold = table_.HoldHistory(from);
  const auto [state, history] = LoadFrom(from);
  const LakeRows rows(context_.files, table_.name(), state, std::move(hold));
  const auto steps = history->Between(from, to.version());

  Scan log{ChangesLayout(state->layout)};
  for (size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].same_rows) continue;
    Delta delta{rows.None(), rows.None()};
    const SnapshotFilesPtr before = FilesAt(*state, steps[i - 1]);
    rows.Compare(*before, *FilesAt(*state, steps[i]), delta);
    CancelEqualRows(delta);
    AppendAsChanges(delta, steps[i].version, steps[i].time, log);
  }
  return log;
}

std::vector<LakeFile> LakeTable::Files() {
  const LakeStatePtr state = Current();
  const SnapshotFilesPtr snapshot = snapshots_.Get(*state, state->metadata.current_snapshot());
  std::vector<LakeFile> files;
  for (const LiveFile& file : snapshot->data) {
    files.push_back({{file.item, &file.item->described}, file.deleted_count()});
  }
  return files;
}

TableStats LakeTable::Stats() {
  TableStats stats{.flushed_version = published_};
  try {
    for (const LakeFile& file : Files()) {
      stats.rows += file.file->record_count - file.deleted_rows;
      ++stats.files;
      stats.file_bytes += file.file->size_bytes;
    }
  } catch (const Error& error) {
    LogDebug("{} cannot be counted: {}", table_.name(), error.what());
  }
  return stats;
}

std::set<int64_t> LakeTable::PinnedHere() const {
  return SnapshotsFrom(std::min(context_.timeline.Horizon(), holds_.Oldest()));
}

std::set<int64_t> LakeTable::PinnedAnywhere() const {
  const Needs needs = NeedsOfAllNodes(context_, table_);
  return SnapshotsFrom(std::min(needs.pin, needs.hold));
}

std::set<int64_t> LakeTable::SnapshotsFrom(Version version) const {
  const auto known = history();
  std::set<int64_t> ids;
  for (const auto& step : known->Between(std::max(version, known->start()), Version::Max())) {
    if (step.snapshot_id) ids.insert(*step.snapshot_id);
  }
  return ids;
}

void LakeTable::Publish() {
  std::shared_ptr<const LakeHistory> newest;
  std::string location;
  std::optional<std::string> pointer;
  const auto is_published = [&] {
    if (table_.flusher().dropped()) {
      throw Error(ErrorKind::kNotFound, "the table {} has been dropped", table_.name());
    }
    newest = history();
    location = LocationOf(*newest);
    pointer = context_.catalog.MetadataLocation(table_.name());
    return newest->version() == published_ && pointer == location;
  };
  if (history()->version() == published_ && is_published()) return;
  // This catches up, so the pointer never goes back to before what another node has published.
  const auto lock = context_.cluster.Lock(LakeLockOf(table_.name()), context_.give_up);
  if (is_published()) return;

  Progress progress{.version = newest->version(), .decoder_state = newest->Serialize()};
  progress.metadata_locations[Side::kRows] = location;
  catalog::Change change{.pointers = {{table_.name(), pointer, location}},
                         .state = {{KeyOf(kProgressKeys, table_.id()), progress.Serialize()}}};
  // In a cluster only checkpoints write the namespaces, since this node may not know the newest.
  std::unique_lock namespaces_lock(context_.pointer_mutex, std::defer_lock);
  if (!context_.cluster.is_shared()) {
    namespaces_lock.lock();
    change.namespaces = context_.timeline.definitions()->Namespaces();
  }
  if (context_.catalog.Commit(change) != catalog::CommitOutcome::kCommitted) {
    throw catalog::Refused(fmt::format("another program changed {} in the catalog", table_.name()));
  }
  NotePublished(newest->version());
}

void CommitLakeState(Store& store, const Table& table, const LakeState& base,
                     iceberg::TableMetadata next) {
  const LakeStatePtr written = LakeState::Write(store.files(), std::move(next), &base);
  store.Commit({table.lake()->EntryFor(&base, written)});
  TryToPublish(table);
}

void TryToPublish(const Table& table) {
  try {
    table.lake()->Publish();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) return;
    LogWarning("the catalog does not have the last commit of {} yet: {}", table.name(),
               error.what());
  }
}

}  // namespace weir::table
