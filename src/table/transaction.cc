#include "table/transaction.h"

#include <algorithm>

#include "base/await.h"
#include "codec/text_options.h"
#include "table/evolution.h"
#include "table/locks.h"
#include "table/namespace_properties.h"
#include "table/partition_limit.h"
#include "table/peers.h"
#include "table/pending_write.h"
#include "table/store_parts.h"
#include "table/table.h"

namespace weir::table {
namespace {

// What a transaction may hold of its rows before they go to the log.
constexpr size_t kMaxMemoryBytes = 4_MiB;

// A deleted row is held as an id, here and in the table.
constexpr size_t kBytesPerDeletedRow = 16;

std::string SpelledNamespace(const Definitions& definitions, const std::string& name) {
  const std::string* spelled = definitions.FindNamespace(name);
  return spelled != nullptr ? *spelled : name;
}

log::Entry DefineEntry(const TableDefinition& definition) {
  if (definition.partitions < 1 || definition.partitions > kMaxPartitions) {
    throw Error(definition.partitions < 1 ? ErrorKind::kInvalid : ErrorKind::kOverLimit,
                "a table has 1 to {} partitions, not {}", kMaxPartitions, definition.partitions);
  }
  return {.kind = log::EntryKind::kDefineTable,
          .table = definition.id,
          .count = definition.partitions,
          .payload = Buffer(definition.Serialize())};
}

void RequireSource(const Definitions& definitions, const Table& follower) {
  if (follower.key() == nullptr || !follower.key()->source) return;
  const TablePtr source = definitions.FindTable(*follower.key()->source);
  if (!source) throw Error(ErrorKind::kNotFound, "the source of {} was dropped", follower.name());
  if (source->lake() != nullptr) {
    throw Error(ErrorKind::kInvalid, "{} is a lake table, and has no records to follow",
                source->name());
  }
  if (source->key() == nullptr) return;
  throw Error(ErrorKind::kInvalid, "{} has a key, and only a table without one can be a source",
              source->name());
}

void RequirePartitionsKept(const Table& table, const TableDefinition& altered) {
  const int32_t partitions = table.definition()->partitions;
  if (altered.partitions < partitions) {
    throw Error(ErrorKind::kInvalid, "{} has {} partitions, and cannot lose any", table.name(),
                partitions);
  }
  if (altered.partitions > partitions && table.key() != nullptr) {
    throw Error(ErrorKind::kInvalid,
                "{} is keyed, and keeps its {} partitions so that each key's changes stay in order",
                table.name(), partitions);
  }
}

// A server on its own looks at the holds when it decodes a discard. Nodes that did so could each
// find otherwise, so among them the writer decides.
void SettleDiscards(Context& context, PendingWrite& write) {
  if (!context.cluster.is_shared() || !write.discards()) return;
  if (NeedsOfAllNodes(context, *write.table()).hold != Version::Max()) write.RecordDiscards();
}

}  // namespace

Transaction::Transaction(Store& store) : store_(store) { Refresh(); }

Transaction::~Transaction() = default;

void Transaction::Refresh() {
  const std::scoped_lock lock(mutex_);
  Pin pin = store_.PinLatest();
  if (pin.shared_definitions() != base_) {
    definitions_ = Overlay(pin.shared_definitions());
    base_ = pin.shared_definitions();
  }
  version_ = pin.version();
  pin_ = std::move(pin);
}

void Transaction::Unpin() {
  const std::scoped_lock lock(mutex_);
  pin_.reset();
}

Version Transaction::version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

std::shared_ptr<const Definitions> Transaction::definitions() const {
  const std::scoped_lock lock(mutex_);
  return definitions_;
}

Pin Transaction::pin() const {
  const std::scoped_lock lock(mutex_);
  if (!pin_) throw Error(ErrorKind::kInvalid, "a table is read outside a statement");
  return *pin_;
}

bool Transaction::HasWritten(TableId table) const {
  const std::scoped_lock lock(mutex_);
  return writes_.contains(table);
}

void Transaction::ActAsOwner() {
  const std::scoped_lock lock(mutex_);
  acts_as_owner_ = true;
}

Scan Transaction::Read(const TablePtr& table, Side side) {
  const Pin at = pin();
  const std::scoped_lock lock(mutex_);
  const auto write = writes_.find(table->id());
  return write == writes_.end() ? table->Read(at, side) : write->second->Read(at, side);
}

std::shared_ptr<const Definitions> Transaction::Overlay(
    const std::shared_ptr<const Definitions>& base) const {
  if (redefinitions_.empty()) return base;
  auto changed = std::make_shared<Definitions>(*base);
  try {
    for (const Redefinition& redefinition : redefinitions_) redefinition.apply(*changed);
  } catch (const Error& error) {
    throw Error(ErrorKind::kConflict, "another transaction committed first: {}", error.what());
  }
  return changed;
}

void Transaction::Redefine(Redefinition redefinition) {
  const std::scoped_lock lock(mutex_);
  auto changed = std::make_shared<Definitions>(*definitions_);
  redefinition.apply(*changed);
  definitions_ = std::move(changed);
  redefinitions_.push_back(std::move(redefinition));
}

void Transaction::CreateNamespace(const std::string& name) {
  Redefine({[name](Definitions& definitions) { definitions.AddNamespace(name); },
            StateEntry(NamespaceKey(name), name)});
}

void Transaction::DropNamespace(const std::string& name) {
  Redefine({[name](Definitions& definitions) { definitions.RemoveNamespace(name); },
            StateEntry(NamespaceKey(name), std::nullopt)});
  Add(NamespacePropertiesEntry(name, {}));
}

TablePtr Transaction::CreateTable(TableDefinition definition) {
  if (definition.key) {
    definition.key->Check(definition.declared);
    definition.format = codec::Format::kJson;
  }
  definition.id = TableId(static_cast<int64_t>(RandomBits() >> 1U));
  definition.uuid = Uuid::Random();
  definition.name.ns = SpelledNamespace(*definitions(), definition.name.ns);
  if (definition.topic.empty() && !definition.is_lake()) {
    definition.topic = definition.name.ns == kDefaultNamespace ? definition.name.name
                                                               : fmt::to_string(definition.name);
  }
  codec::AddDefaultTextOptions(definition.format, definition.format_options);
  log::Entry entry = DefineEntry(definition);
  auto table = std::make_shared<Table>(store_.parts_->context, definition);
  entry.attachment = table;
  const auto add = [table](Definitions& definitions) {
    RequireSource(definitions, *table);
    definitions.AddTable(table);
  };
  Redefine({add, std::move(entry)});
  return table;
}

void Transaction::DropTable(const TablePtr& table) {
  Redefine({[id = table->id()](Definitions& definitions) { definitions.RemoveTable(id); },
            {.kind = log::EntryKind::kDropTable, .table = table->id()}});
  const std::scoped_lock lock(mutex_);
  writes_.erase(table->id());
  alterations_.erase(table);
  evolutions_.erase(table->id());
  if (!base_->FindTable(table->id()) || !DroppedTables::CanKeep(*table->definition())) return;
  finishes_.emplace(table->id(), [this, table] {
    if (auto kept = store_.dropped_tables().Keep(*table)) Add(std::move(*kept));
  });
}

void Transaction::CreateView(const ViewDefinition& view) {
  const ViewDefinition spelled{{SpelledNamespace(*definitions(), view.name.ns), view.name.name},
                               view.sql};
  Redefine({[spelled](Definitions& definitions) { definitions.AddView(spelled); },
            StateEntry(ViewKey(spelled.name), Serialize(spelled))});
}

void Transaction::DropView(const TableName& name) {
  Redefine({[name](Definitions& definitions) { definitions.RemoveView(name); },
            StateEntry(ViewKey(name), std::nullopt)});
}

void Transaction::AlterTable(const TablePtr& table, std::function<void(TableDefinition&)> change) {
  const std::scoped_lock lock(mutex_);
  alterations_[table].push_back(std::move(change));
}

Evolution& Transaction::EvolutionOf(const TablePtr& table) {
  // A source that mirrors records as they come leaves their columns to the user.
  const auto definition = table->definition();
  if (definition->is_lake() || (!definition->owner.empty() && definition->declared)) {
    RequireWritable(*table);
  }
  alterations_.try_emplace(table);
  std::unique_ptr<Evolution>& evolution = evolutions_[table->id()];
  if (!evolution) evolution = std::make_unique<Evolution>(store_, table);
  return *evolution;
}

SchemaPtr Transaction::ChangeColumn(const TablePtr& table, const SchemaChange& change) {
  const std::scoped_lock lock(mutex_);
  return EvolutionOf(table).Add(change);
}

SchemaPtr Transaction::ChangeFormat(const TablePtr& table, codec::Format format) {
  const std::scoped_lock lock(mutex_);
  return EvolutionOf(table).Add(format);
}

void Transaction::AddColumns(const TablePtr& table, std::vector<Field> columns) {
  for (Field& column : columns) {
    if (column.required) {
      throw Error(ErrorKind::kInvalid,
                  "column {} cannot be NOT NULL: the rows of {} have no value for it", column.name,
                  table->name());
    }
    ChangeColumn(table, {.path = {column.name}, .type = std::move(column.type)});
  }
}

SchemaPtr Transaction::ColumnsOf(const TablePtr& table) {
  const std::scoped_lock lock(mutex_);
  const auto evolution = evolutions_.find(table->id());
  return evolution != evolutions_.end() ? evolution->second->columns()
                                        : table->CurrentLayout(Side::kRows).schema;
}

void Transaction::SupposeColumns(TableId table, SchemaPtr columns) {
  const std::scoped_lock lock(mutex_);
  supposed_[table] = std::move(columns);
}

SchemaPtr Transaction::SupposedColumns(TableId table) const {
  const std::scoped_lock lock(mutex_);
  const auto found = supposed_.find(table);
  return found != supposed_.end() ? found->second : nullptr;
}

void Transaction::RequireWritable(const Table& table) const {
  if (!acts_as_owner_) table.definition()->RequireWritable();
}

PendingWrite& Transaction::WriteTo(const TablePtr& table) {
  std::unique_ptr<PendingWrite>& write = writes_[table->id()];
  const size_t max_bytes = store_.parts_->context.options.tail_bytes / 2;
  if (!write) write = std::make_unique<PendingWrite>(store_, table, max_bytes);
  return *write;
}

size_t Transaction::MemoryBytes() const {
  size_t bytes = 0;
  for (const auto& [id, write] : writes_) bytes += write->memory_bytes();
  return bytes;
}

void Transaction::SpillIfLarge() {
  if (MemoryBytes() < kMaxMemoryBytes) return;
  // The writers that a commit is holding back may have the memory that it would wait for.
  for (const auto& [id, write] : writes_) write->Spill(!finishing_);
}

void Transaction::Insert(const TablePtr& table, const SchemaPtr& schema, const Batch& rows) {
  const std::scoped_lock lock(mutex_);
  RequireWritable(*table);
  WriteTo(table).Insert(schema, rows);
  SpillIfLarge();
}

void Transaction::InsertRecords(const TablePtr& table, const codec::RecordBatch& records,
                                std::optional<PartitionId> partition) {
  const std::scoped_lock lock(mutex_);
  // A follower takes the records that its source has had so far, in the commit that makes it.
  if (base_->FindTable(table->id())) RequireWritable(*table);
  WriteTo(table).parts().Add(records, partition);
  SpillIfLarge();
}

void Transaction::Reparse(const TablePtr& table, PartitionId partition, Buffer records) {
  const std::scoped_lock lock(mutex_);
  WriteTo(table).reparsed().AddPlaced(std::move(records), partition);
  SpillIfLarge();
}

void Transaction::Change(const TablePtr& table, const codec::Changes& changes, Basis basis) {
  const std::scoped_lock lock(mutex_);
  RequireWritable(*table);
  WriteTo(table).Change(changes, basis == Basis::kRead ? std::optional(version_) : std::nullopt);
  SpillIfLarge();
}

void Transaction::CountDeleted(size_t rows) {
  const size_t limit = store_.parts_->context.options.tail_bytes / kBytesPerDeletedRow;
  deleted_rows_ += rows;
  if (deleted_rows_ <= limit) return;
  throw Error(ErrorKind::kOverLimit,
              "with this server's memory, one transaction may delete at most {} rows; delete "
              "them in parts, or raise --memory",
              limit);
}

void Transaction::Delete(const TablePtr& table, std::span<const RowId> rows) {
  const std::scoped_lock lock(mutex_);
  // Ids name only a keyed table's `t$errors`, which anyone may clear.
  if (table->key() == nullptr) RequireWritable(*table);
  CountDeleted(rows.size());
  WriteTo(table).Delete(rows, version_);
}

void Transaction::Discard(const TablePtr& table, std::span<const RowId> rows) {
  const std::scoped_lock lock(mutex_);
  CountDeleted(rows.size());
  WriteTo(table).Discard(rows);
}

void Transaction::Truncate(const TablePtr& table) {
  const std::scoped_lock lock(mutex_);
  RequireWritable(*table);
  WriteTo(table).Truncate();
}

void Transaction::BeforeCommit(const TablePtr& table, std::function<void()> finish) {
  const std::scoped_lock lock(mutex_);
  finishes_.emplace(table->id(), std::move(finish));
}

void Transaction::Add(log::Entry entry) {
  const std::scoped_lock lock(mutex_);
  WEIR_ASSERT(entry.kind == log::EntryKind::kSetState || entry.kind == log::EntryKind::kLakeCommit);
  state_entries_.push_back(std::move(entry));
}

// Returns how many partitions they add. A change of columns goes to `last`, since the transaction's
// own writes have the columns as they were.
int64_t Transaction::AddAlterations(std::vector<log::Entry>& entries,
                                    std::vector<log::Entry>& last) {
  int64_t grown = 0;
  for (const auto& [table, changes] : alterations_) {
    TableDefinition definition = *table->definition();
    const auto evolution = evolutions_.find(table->id());
    const bool evolves = evolution != evolutions_.end();
    if (evolves)
      last.push_back(evolution->second->Finish(definition, writes_.contains(table->id())));
    for (const auto& change : changes) change(definition);
    RequirePartitionsKept(*table, definition);
    (evolves ? last : entries).push_back(DefineEntry(definition));
    grown += definition.partitions - table->definition()->partitions;
  }
  return grown;
}

std::vector<log::Entry> Transaction::MakeEntries() {
  // The overlay at hand serves while its base stands.
  const auto latest = store_.definitions();
  const auto definitions = latest == base_ ? definitions_ : Overlay(latest);
  const auto require_present = [&](const Table& table) {
    if (definitions->FindTable(table.id())) return;
    throw Error(ErrorKind::kConflict, "another transaction dropped {}", table.name());
  };

  std::vector<log::Entry> entries = std::move(state_entries_);
  std::vector<TableId> dropped;
  bool creates = false;
  for (Redefinition& redefinition : redefinitions_) {
    const log::Entry& entry = entries.emplace_back(std::move(redefinition.entry));
    if (entry.kind == log::EntryKind::kDropTable) dropped.push_back(entry.table);
    creates |= entry.kind == log::EntryKind::kDefineTable;
  }
  if (!dropped.empty()) {
    const std::scoped_lock guards_lock(store_.parts_->definitions_mutex);
    for (const Store::DropGuard& guard : store_.parts_->drop_guards) guard(*definitions, dropped);
  }
  std::vector<log::Entry> last;
  for (const auto& [table, changes] : alterations_) require_present(*table);
  const int64_t grown = AddAlterations(entries, last);
  if (creates || grown > 0) RequirePartitionsFit(*definitions, grown);
  // A new follower takes its source's old records before those of this commit.
  for (const bool keyed : {true, false}) {
    for (const auto& [id, write] : writes_) {
      if ((write->table()->key() != nullptr) != keyed) continue;
      require_present(*write->table());
      write->AddEntries(entries);
    }
  }
  std::ranges::move(last, std::back_inserter(entries));
  // A lake table's first commit follows its definition.
  std::ranges::stable_partition(
      entries, [](const log::Entry& entry) { return entry.kind != log::EntryKind::kLakeCommit; });
  return entries;
}

std::set<TableId> Transaction::TablesToClose() const {
  std::set<TableId> tables;
  bool checks = !finishes_.empty() || !evolutions_.empty();
  for (const auto& [table, changes] : alterations_) {
    tables.insert(table->id());
    if (!evolutions_.contains(table->id())) continue;
    if (table->key() != nullptr && table->key()->source) tables.insert(*table->key()->source);
  }
  for (const auto& [id, finish] : finishes_) tables.insert(id);
  for (const auto& [id, write] : writes_) {
    tables.insert(id);
    checks |= write->needs_validation();
  }
  if (!checks) return {};
  const auto add = [&](const log::Entry& entry) {
    if (log::PassesGate(entry)) tables.insert(entry.table);
  };
  for (const Redefinition& redefinition : redefinitions_) add(redefinition.entry);
  std::ranges::for_each(state_entries_, add);
  return tables;
}

std::optional<Version> Transaction::Commit(OnDeletedRow on_deleted_row) {
  std::unique_lock lock(mutex_);
  Reservation memory;
  if (const size_t bytes = MemoryBytes(); bytes > 0) memory = store_.ingest_budget().Reserve(bytes);

  Context& context = store_.parts_->context;
  for (const auto& [id, write] : writes_) SettleDiscards(context, *write);

  cluster::Cluster::Hold definitions_lock;
  if (!redefinitions_.empty() || !alterations_.empty()) {
    definitions_lock = context.cluster.Lock(kDefinitionsLock, context.give_up);
  }

  std::optional<Gates::Closure> closure;
  if (std::set<TableId> tables = TablesToClose(); !tables.empty()) {
    closure.emplace(store_.parts_->gates, context.cluster, std::move(tables));
    finishing_ = true;
    lock.unlock();
    for (const auto& [id, finish] : finishes_) finish();
    lock.lock();
    for (const auto& [id, write] : writes_) write->Validate(on_deleted_row);
  }

  std::vector<log::Entry> entries = MakeEntries();
  if (entries.empty()) return std::nullopt;
  for (log::Entry& entry : entries) {
    if (entry.kind != log::EntryKind::kWrite && entry.kind != log::EntryKind::kReparse) continue;
    entry.attachment = std::make_shared<Reservation>(memory.Split(entry.payload.size()));
  }
  if (!closure) return store_.Commit(std::move(entries)).version;
  const auto append = [&](auto done) { closure->Append(std::move(entries), std::move(done)); };
  return RequireCommitted(Await<log::AppendOutcome>(append)).version;
}

}  // namespace weir::table
