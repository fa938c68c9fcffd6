#include "table/store.h"

#include <algorithm>

#include "base/await.h"
#include "base/disk_full.h"
#include "base/logging.h"
#include "cluster/solo.h"
#include "table/files/upkeep_calls.h"
#include "table/keyed/key_index.h"
#include "table/partition_limit.h"
#include "table/peers.h"
#include "table/spread/spread.h"
#include "table/store_parts.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::table {
namespace {

using namespace std::chrono_literals;

// What the log spends on a record beyond its payloads, roughly.
constexpr uint64_t kRecordOverheadBytes = 100;

// Those of tables that the cluster removed while this node was away.
void RemoveStrayIndexes(Context& context, const Ledger& ledger) {
  std::set<std::string> known;
  for (const TablePtr& table : context.timeline.definitions()->Tables()) {
    known.insert(KeyIndex::NameOf(table->id()));
  }
  for (const DroppedTable& dropped : ledger.DroppedTables()) {
    known.insert(KeyIndex::NameOf(dropped.definition.id));
  }
  try {
    for (const std::string& name : context.state.Names()) {
      if (name.starts_with(KeyIndex::kNames) && !known.contains(name)) context.state.Remove(name);
    }
  } catch (const Error& error) {
    LogWarning("the indexes of removed tables stay until the next start: {}", error.what());
  }
}

}  // namespace

log::AppendOutcome RequireCommitted(log::AppendOutcome outcome) {
  if (outcome.status == log::AppendStatus::kCommitted ||
      outcome.status == log::AppendStatus::kDuplicate) {
    return outcome;
  }
  throw Error(outcome.status == log::AppendStatus::kUnavailable ? ErrorKind::kUnavailable
                                                                : ErrorKind::kConflict,
              "{}", outcome.reason);
}

Store::Parts::Parts(FileSystem& files, Clock& clock, catalog::Catalog& catalog,
                    const StoreOptions& options)
    : solo(options.cluster != nullptr ? nullptr
                                      : cluster::Solo(files, clock, options.directory + "/wal")),
      context{.files = files,
              .clock = clock,
              .catalog = catalog,
              .options = options,
              .state = options.state != nullptr ? *options.state : state_in_memory,
              .cluster = solo ? *solo : *options.cluster,
              .read_payload = [this](const log::Position& at) { return log->Read(at); },
              .on_tail_changed = [this] { pacer.OnTailChanged(); },
              .on_flushed = [this](TableId table,
                                   Version flushed) { pacer.backlog().OnFlushed(table, flushed); }},
      pacer(context, [this] { WakeMaintenance(); }),
      ledger(context, {.on_write = std::bind_front(&Pacer::OnWrite, &pacer),
                       .on_shared_entry = std::bind_front(&Backlog::Add, &pacer.backlog()),
                       .on_drop = [this](const TablePtr& table) { pacer.OnDrop(table); }}),
      dropped_tables(
          context, ledger,
          {std::bind_front(&Parts::EndOffsets, this), std::bind_front(&Parts::Define, this),
           std::bind_front(&Parts::Commit, this)}),
      gates(std::bind_front(&Parts::AppendToLog, this)),
      last_checkpoint_attempt(clock.Now()) {
  log = context.cluster.OpenLog(
      ledger.cut(), {.reader = [this](log::Record& record) { OnRecord(record); },
                     .on_catalog_change = std::bind_front(&Parts::OnCatalogChange, this),
                     .refusal = [this](TableId table) { return pacer.Refusal(table); }});

  // Other nodes' records keep coming meanwhile.
  const auto failure = Await<std::exception_ptr>([this](const auto& done) {
    log->Inspect([this, done](const log::EndOffsets&) {
      try {
        ledger.FinishRecovery();
      } catch (...) {
        return done(std::current_exception());
      }
      done(nullptr);
    });
  });
  if (failure) std::rethrow_exception(failure);
  if (context.cluster.is_shared()) RemoveStrayIndexes(context, ledger);
  services = ServeCheckpoints();
  services.push_back(ServeUpkeep(context, dropped_tables));
  services.push_back(ServePeers(context));
  services.push_back(Spread::Serve(context));
}

void Store::Parts::Stop() {
  context.stopping = true;
  decoding.reset();
  std::unique_lock lock(maintenance_mutex);
  auto stopping = std::move(maintenance);
  lock.unlock();
  stopping.reset();
  services.clear();
  pacer.Stop();
  log.reset();
}

void Store::Parts::OnRecord(const log::Record& record) {
  ledger.Apply(record);
  uint64_t bytes = kRecordOverheadBytes;
  for (const log::Entry& entry : record.entries) bytes += entry.position.size;
  bytes_since_checkpoint += bytes;

  const std::scoped_lock lock(followers_mutex);
  for (const auto& follower : followers) follower(record);
}

void Store::Parts::OnCatalogChange(const cluster::CatalogChange& change) {
  if (const std::optional<Version> checkpoint = ledger.Apply(change)) {
    OnCheckpointElsewhere(*checkpoint);
  }
}

void Store::Parts::AppendToLog(std::vector<log::Entry> entries, Gates::OnDone on_done) {
  log->Append(std::move(entries), [this, on_done = std::move(on_done)](log::AppendOutcome outcome) {
    // A checkpoint would not help a shared log, which refuses when its storage is away.
    if (outcome.status == log::AppendStatus::kUnavailable && !context.cluster.is_shared()) {
      short_of_space = true;
      if (SaysDiskIsFull(outcome.reason) &&
          context.options.warehouse == context.options.directory + "/warehouse") {
        warehouse_is_full = true;
      }
    }
    on_done(std::move(outcome));
  });
}

void Store::Parts::WakeMaintenance() {
  const std::scoped_lock lock(maintenance_mutex);
  if (maintenance) maintenance->Wake();
}

log::EndOffsets Store::Parts::EndOffsets() {
  return Await<log::EndOffsets>([&](const auto& done) { log->Inspect(done); });
}

void Store::Parts::Define(const TablePtr& table, std::vector<log::Entry> entries) {
  const std::scoped_lock lock(definitions_mutex);
  Definitions trial = *context.timeline.definitions();
  trial.AddTable(table);
  RequirePartitionsFit(trial, 0);
  Commit(std::move(entries));
}

log::AppendOutcome Store::Parts::Commit(std::vector<log::Entry> entries) {
  return RequireCommitted(Await<log::AppendOutcome>(
      [&](auto done) { gates.Append(std::move(entries), std::move(done)); }));
}

Store::Store(FileSystem& files, Clock& clock, catalog::Catalog& catalog,
             const StoreOptions& options)
    : parts_(std::make_unique<Parts>(files, clock, catalog, options)) {
  if (!parts_->context.options.background_work) return;
  parts_->decoding = std::make_unique<PeriodicTask>(
      "pace", 250ms, [&pacer = parts_->pacer] { pacer.DecodeDue(); });
  const std::scoped_lock lock(parts_->maintenance_mutex);
  parts_->maintenance = std::make_unique<PeriodicTask>("flush", 1s, [this] { Maintain(); });
}

Store::~Store() { parts_->Stop(); }

FileSystem& Store::files() const { return parts_->context.files; }
Clock& Store::clock() const { return parts_->context.clock; }
const StoreOptions& Store::options() const { return parts_->context.options; }
cluster::Cluster& Store::cluster() const { return parts_->context.cluster; }
Pin Store::PinLatest() { return parts_->context.timeline.PinLatest(); }
Pin Store::PinAt(Version version) { return parts_->context.timeline.PinAt(version); }
Version Store::VersionAt(Timestamp time) const { return parts_->context.timeline.VersionAt(time); }
MemoryBudget& Store::ingest_budget() { return parts_->context.ingest_budget; }

std::shared_ptr<const Definitions> Store::definitions() const {
  return parts_->context.timeline.definitions();
}

TablePtr Store::FindOrCreateTopic(std::string_view topic) {
  if (TablePtr table = definitions()->FindTopic(topic)) return table;
  try {
    Transaction transaction(*this);
    TablePtr table = transaction.CreateTable(DefineTopic(topic));
    transaction.Commit();
    return table;
  } catch (const Error&) {
    if (TablePtr table = definitions()->FindTopic(topic))
      return table;  // Another client was first.
    throw;
  }
}

void Store::Append(std::vector<log::Entry> entries,
                   std::function<void(log::AppendOutcome)> on_done) {
  parts_->gates.Append(std::move(entries), std::move(on_done));
}

log::AppendOutcome Store::Commit(std::vector<log::Entry> entries) {
  return parts_->Commit(std::move(entries));
}

Buffer Store::ReadPayload(const log::Position& position) { return parts_->log->Read(position); }

std::optional<std::string> Store::GetState(std::string_view key) const {
  return parts_->ledger.GetState(key);
}

std::map<std::string, std::string> Store::ListState(std::string_view prefix) const {
  return parts_->ledger.ListState(prefix);
}

std::shared_ptr<void> Store::Follow(const std::function<void(const Partitions&)>& start,
                                    std::function<void(const log::Record&)> on_commit) {
  Parts& parts = *parts_;
  const auto follower = Await<decltype(parts.followers)::iterator>([&](const auto& done) {
    parts.log->Inspect([&, done](const log::EndOffsets& ends) {
      start(parts.ledger.Partitions(ends));
      const std::scoped_lock lock(parts.followers_mutex);
      done(parts.followers.insert(parts.followers.end(), std::move(on_commit)));
    });
  });
  return {&*follower, [&parts, follower](void*) {
            const std::scoped_lock lock(parts.followers_mutex);
            parts.followers.erase(follower);
          }};
}

std::shared_ptr<void> Store::GuardDrops(DropGuard guard) {
  Parts& parts = *parts_;
  const std::scoped_lock lock(parts.definitions_mutex);
  const auto added = parts.drop_guards.insert(parts.drop_guards.end(), std::move(guard));
  return {&*added, [&parts, added](void*) {
            const std::scoped_lock erase_lock(parts.definitions_mutex);
            parts.drop_guards.erase(added);
          }};
}

Version Store::SealLog() {
  return Await<log::Cut>([&](const auto& done) { parts_->log->Seal(done); }).version;
}

void Store::Maintain() {
  parts_->pacer.FlushDue();
  if (parts_->CheckpointIsDue()) {
    Checkpoint();
  } else {
    parts_->dropped_tables.Sweep(parts_->warehouse_is_full);
  }
}

DroppedTables& Store::dropped_tables() { return parts_->dropped_tables; }

}  // namespace weir::table
