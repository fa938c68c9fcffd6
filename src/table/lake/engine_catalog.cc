#include "table/lake/engine_catalog.h"

#include <algorithm>

#include "table/dropped_tables.h"
#include "table/files/flusher.h"
#include "table/lake/admission.h"
#include "table/lake/append_check.h"
#include "table/lake/lake_table.h"
#include "table/lake/orphans.h"
#include "table/lake/plain_append.h"
#include "table/lake/rebase.h"
#include "table/locks.h"
#include "table/stored_state.h"
#include "table/transaction.h"

namespace weir::table {
namespace {

using iceberg::TableChange;
using iceberg::TableMetadata;
using Loaded = EngineCatalog::Loaded;

constexpr std::string_view kStagedKey = "lake/staged";

TablePtr RequireTableNamed(const Definitions& definitions, const TableName& name) {
  if (TablePtr table = definitions.FindTable(name)) return table;
  const size_t dollar = name.name.rfind('$');
  if (dollar != std::string::npos &&
      definitions.FindTable({name.ns, name.name.substr(0, dollar)})) {
    throw Error(ErrorKind::kDenied, "{} is a side table, which only Weir writes", name);
  }
  throw Error(ErrorKind::kNotFound, "there is no table {}", name);
}

TablePtr RequireLakeTable(const Definitions& definitions, const TableName& name,
                          std::string_view verb) {
  TablePtr table = RequireTableNamed(definitions, name);
  if (table->lake() != nullptr) return table;
  throw Error(ErrorKind::kDenied,
              "{} is Weir's own table and a topic, so another engine cannot {} it; only a table "
              "that was made through this catalog allows that",
              table->name(), verb);
}

// Weir looks for orphans in one directory, so a table stays in it.
void RequireSamePlace(const Store& store, const Table& table, const TableMetadata& next) {
  std::string path = ToPath(next.location);
  while (path.ends_with('/')) path.pop_back();
  const std::string directory = DirectoryOf(store.options(), *table.definition());
  if (path == directory) return;
  throw Error(ErrorKind::kInvalid, "the location of {} is {}, and cannot be changed", table.name(),
              ToLocation(directory));
}

// Weir would take what is there for the new table's orphans. After a staged creation, the engine's
// own files are.
void RequireVacant(Store& store, const TableDefinition& table, bool was_staged) {
  const std::string directory = DirectoryOf(store.options(), table);
  for (const FileInfo& file : store.files().ListTree(directory)) {
    if (was_staged && !file.path.ends_with(".metadata.json")) continue;
    throw Error(ErrorKind::kInvalid,
                "the location {} already holds files; register their table, or choose another",
                ToLocation(directory));
  }
}

// Changes to lake tables that commit together.
class LakeTransaction {
 public:
  explicit LakeTransaction(Store& store) : store_(store), transaction_(store) {}

  // The caller has locked the table's commits.
  LakeStatePtr Change(const TablePtr& table, const EngineCatalog::NamedChange& named) {
    const TableChange& change = named.change;
    LakeStatePtr base = table->lake()->Current();
    Locations locations(store_, table->id());
    if (named.own_files_only) locations.AdmitOnlyFrom(*table->definition());
    std::optional<TableChange> rebased;
    BlamingTheRequest([&] { rebased = RebaseOverMerges(store_, locations, *base, change); });
    std::optional<TableMetadata> next = iceberg::Apply(rebased ? *rebased : change, &base->metadata,
                                                       base->location, store_.clock().Now());
    if (!next) return base;
    RequireSamePlace(store_, *table, *next);
    AdmitNewFiles(store_, locations, &base->metadata, *next);
    if (named.append_only) RequireOnlyAppends(store_, base->metadata, *next);
    return Set(table, base.get(), LakeState::Write(store_.files(), std::move(*next), base.get()));
  }

  // With no state yet.
  TablePtr Create(const TableName& name, const TableMetadata& metadata) {
    const std::string directory = Locations(store_, {}).AdmitDirectory(metadata.location);
    for (const std::string& other : directories_) {
      if (!(directory + "/").starts_with(other + "/") && !other.starts_with(directory + "/"))
        continue;
      throw Error(ErrorKind::kInvalid, "two new tables share the location {}", metadata.location);
    }
    directories_.push_back(directory);
    return transaction_.CreateTable({.name = name, .lake_directory = directory});
  }

  LakeStatePtr Set(const TablePtr& table, const LakeState* base, const LakeStatePtr& next) {
    transaction_.Add(table->lake()->EntryFor(base, next));
    changed_.push_back(table);
    return next;
  }

  void Commit() {
    transaction_.Commit();
    for (const TablePtr& table : changed_) {
      table->lake()->NoteUse();
      TryToPublish(*table);
    }
  }

 private:
  Store& store_;
  Transaction transaction_;
  std::vector<std::string> directories_;
  std::vector<TablePtr> changed_;
};

}  // namespace

class EngineCatalog::Impl {
 public:
  explicit Impl(Store& in) : store(in) {}

  TableMetadata Creation(const TableChange& change) const {
    std::optional<TableMetadata> metadata =
        iceberg::Apply(change, nullptr, "", store.clock().Now());
    if (!metadata) throw Error(ErrorKind::kInvalid, "a new table needs a schema and a location");
    return std::move(*metadata);
  }

  // `tables` are null where a change creates one.
  std::vector<Loaded> CommitToLake(const std::vector<NamedChange>& changes,
                                   const std::vector<TablePtr>& tables) const {
    const auto names_lock = std::ranges::count(tables, nullptr) > 0 ? LockNames() : nullptr;
    const auto locks = LockInOrder(tables);

    LakeTransaction transaction(store);
    std::vector<Loaded> results;
    for (size_t i = 0; i < changes.size(); ++i) {
      const LakeStatePtr state =
          tables[i] ? transaction.Change(tables[i], changes[i]) : Create(changes[i], transaction);
      results.push_back({state->location, state->json});
    }
    transaction.Commit();
    return results;
  }

  cluster::Cluster::Hold LockNames() const { return store.cluster().Lock(kLakeNamesLock); }

  Store& store;

 private:
  static std::vector<cluster::Cluster::Hold> LockInOrder(std::vector<TablePtr> tables) {
    std::erase(tables, nullptr);
    std::ranges::sort(tables, {}, &Table::id);
    if (const auto twice = std::ranges::adjacent_find(tables); twice != tables.end()) {
      throw Error(ErrorKind::kInvalid, "the commit names {} twice", (*twice)->name());
    }
    std::vector<cluster::Cluster::Hold> locks;
    locks.reserve(tables.size());
    for (const TablePtr& table : tables) locks.push_back(table->lake()->LockCommits());
    return locks;
  }

  LakeStatePtr Create(const NamedChange& creation, LakeTransaction& transaction) const {
    TableMetadata metadata = Creation(creation.change);
    const TablePtr table = transaction.Create(creation.table, metadata);
    RequireVacant(store, *table->definition(), !metadata.snapshots.empty());
    Locations locations(store, {});
    if (creation.own_files_only) locations.AdmitOnlyFrom(*table->definition());
    AdmitNewFiles(store, locations, nullptr, metadata);
    return transaction.Set(table, nullptr,
                           LakeState::Write(store.files(), std::move(metadata), nullptr));
  }
};

EngineCatalog::EngineCatalog(Store& store) : impl_(std::make_unique<Impl>(store)) {}
EngineCatalog::~EngineCatalog() = default;

std::string EngineCatalog::NewLocation(const TableName& name) const {
  const TableId random(static_cast<int64_t>(RandomBits() >> 1U));
  return ToLocation(DirectoryOf(impl_->store.options(), {.id = random, .name = name}));
}

Loaded EngineCatalog::Stage(const TableName& name, const TableChange& creation) {
  Store& store = impl_->store;
  const TableMetadata metadata = impl_->Creation(creation);
  RequireVacant(store, *LakeTransaction(store).Create(name, metadata)->definition(), false);
  // Files in the warehouse of an empty log would look like a lost log at the next start.
  if (store.PinLatest().version() == Version())
    store.Commit({StateEntry(kStagedKey, std::nullopt)});
  return {.metadata_json = metadata.ToJson()};
}

std::vector<Loaded> EngineCatalog::Commit(const std::vector<NamedChange>& changes) {
  const auto definitions = impl_->store.definitions();
  std::vector<TablePtr> tables;
  for (const auto& [name, change, own_files_only, append_only] : changes) {
    const TablePtr& table =
        tables.emplace_back(change.Creates() ? nullptr : RequireTableNamed(*definitions, name));
    if (!table || table->lake() != nullptr) continue;
    if (changes.size() > 1) {
      throw Error(ErrorKind::kDenied,
                  "{} is not a lake table, so a commit to it must be to it alone", table->name());
    }
    AppendToPlainTable(impl_->store, *table, change, own_files_only);
    const iceberg::Table lake = table->Lake(Side::kRows).value();
    return {{lake.metadata_location(), lake.metadata_json()}};
  }
  return impl_->CommitToLake(changes, tables);
}

Loaded EngineCatalog::Load(const Table& table) {
  table.lake()->NoteUse();
  const LakeStatePtr state = table.lake()->Current();
  return {state->location, state->json};
}

Loaded EngineCatalog::Register(const TableName& name, const std::string& metadata_location,
                               bool overwrite) {
  Store& store = impl_->store;
  const auto names_lock = impl_->LockNames();
  const auto definitions = store.definitions();
  TablePtr table = definitions->FindTable(name);
  if (table && !overwrite)
    throw Error(ErrorKind::kConflict, "the table {} already exists", table->name());
  const auto commit_lock =
      table ? RequireLakeTable(*definitions, name, "overwrite")->lake()->LockCommits() : nullptr;

  const Locations locations(store, table ? std::optional(table->id()) : std::nullopt);
  const std::string path = store.options().warehouse + "/" + locations.Admit(metadata_location);
  store.files().SyncDirectory(weir::DirectoryOf(path));
  LakeStatePtr state;
  BlamingTheRequest([&] { state = LakeState::Load(store.files(), ToLocation(path)); });

  LakeTransaction transaction(store);
  if (!table) table = transaction.Create(name, state->metadata);
  RequireSamePlace(store, *table, state->metadata);
  AdmitNewFiles(store, locations, nullptr, state->metadata);
  transaction.Set(table, nullptr, state);
  transaction.Commit();
  return {state->location, state->json};
}

// A table's name never changes, so a new table takes over the files and the history.
void EngineCatalog::Rename(const TableName& from, const TableName& to) {
  Store& store = impl_->store;
  const auto names_lock = impl_->LockNames();
  const TablePtr table = RequireLakeTable(*store.definitions(), from, "rename");
  if (to == table->name()) throw Error(ErrorKind::kConflict, "the table {} already exists", to);
  const auto commit_lock = table->lake()->LockCommits();

  Transaction transaction(store);
  transaction.DropTable(table);
  transaction.Add(StateEntry(KeyOf(kLeftKeys, table->id()), ""));
  const TablePtr renamed =
      transaction.CreateTable({.name = to, .lake_directory = table->definition()->lake_directory});
  transaction.Add(renamed->lake()->EntryToSucceed(*table->lake()));
  transaction.Commit();
  TryToPublish(*renamed);
  store.dropped_tables().Purge(table->id());
}

void EngineCatalog::Drop(const TableName& name, bool purge) {
  Store& store = impl_->store;
  const auto names_lock = impl_->LockNames();
  TableId id;
  {
    const TablePtr table = RequireLakeTable(*store.definitions(), name, "drop");
    const auto commit_lock = table->lake()->LockCommits();
    id = table->id();
    Transaction transaction(store);
    transaction.DropTable(table);
    if (!purge || !OwnsItsFiles(*table->lake()))
      transaction.Add(StateEntry(KeyOf(kLeftKeys, id), ""));
    transaction.Commit();
  }
  // Its files wait until nothing holds the table.
  store.dropped_tables().Purge(id);
}

}  // namespace weir::table
