#include "table/transaction.h"

#include "table/pending_write.h"
#include "table/store_parts.h"
#include "table/table.h"

namespace weir::table {
namespace {

// What a transaction may hold of its rows before they go to the log.
constexpr size_t kMaxMemoryBytes = 4_MiB;

// A deleted row is held as an id and as a position, here and in the table.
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

Scan Transaction::Read(const TablePtr& table, Side side) {
  const std::scoped_lock lock(mutex_);
  if (!pin_) throw Error(ErrorKind::kInvalid, "{} is read outside a statement", table->name());
  Scan scan = table->Read(*pin_, side);
  if (const auto write = writes_.find(table->id()); write != writes_.end()) {
    write->second->Amend(scan, side);
  }
  return scan;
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
}

TablePtr Transaction::CreateTable(TableDefinition definition) {
  definition.id = TableId(static_cast<int64_t>(RandomBits() >> 1U));
  definition.uuid = Uuid::Random();
  definition.name.ns = SpelledNamespace(*definitions(), definition.name.ns);
  if (definition.topic.empty()) {
    definition.topic = definition.name.ns == kDefaultNamespace ? definition.name.name
                                                               : fmt::to_string(definition.name);
  }
  log::Entry entry = DefineEntry(definition);
  auto table = std::make_shared<Table>(store_.parts_->context, definition);
  entry.attachment = table;
  Redefine({[table](Definitions& definitions) { definitions.AddTable(table); }, std::move(entry)});
  return table;
}

void Transaction::DropTable(const TablePtr& table) {
  Redefine({[id = table->id()](Definitions& definitions) { definitions.RemoveTable(id); },
            {.kind = log::EntryKind::kDropTable, .table = table->id()}});
  const std::scoped_lock lock(mutex_);
  writes_.erase(table->id());
  alterations_.erase(table);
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

PendingWrite& Transaction::WriteTo(const TablePtr& table) {
  std::unique_ptr<PendingWrite>& write = writes_[table->id()];
  if (!write) write = std::make_unique<PendingWrite>(store_, table);
  return *write;
}

size_t Transaction::MemoryBytes() const {
  size_t bytes = 0;
  for (const auto& [id, write] : writes_) bytes += write->memory_bytes();
  return bytes;
}

void Transaction::SpillIfLarge() {
  if (MemoryBytes() < kMaxMemoryBytes) return;
  for (const auto& [id, write] : writes_) write->Spill();
}

void Transaction::Insert(const TablePtr& table, const SchemaPtr& schema, const Batch& rows) {
  const std::scoped_lock lock(mutex_);
  WriteTo(table).Insert(schema, rows);
  SpillIfLarge();
}

void Transaction::InsertRecords(const TablePtr& table, const codec::RecordBatch& records) {
  const std::scoped_lock lock(mutex_);
  WriteTo(table).InsertRecords(records);
  SpillIfLarge();
}

void Transaction::Delete(const TablePtr& table, std::span<const RowId> rows) {
  const std::scoped_lock lock(mutex_);
  const size_t limit = store_.parts_->context.options.tail_bytes / kBytesPerDeletedRow;
  deleted_rows_ += rows.size();
  if (deleted_rows_ > limit) {
    throw Error(ErrorKind::kOverLimit,
                "with this server's memory, one transaction may delete at most {} rows; delete "
                "them in parts, or raise --memory",
                limit);
  }
  WriteTo(table).Delete(rows);
}

void Transaction::Add(log::Entry entry) {
  const std::scoped_lock lock(mutex_);
  WEIR_ASSERT(entry.kind == log::EntryKind::kSetState);
  state_entries_.push_back(std::move(entry));
}

std::vector<log::Entry> Transaction::MakeEntries() {
  const auto definitions = Overlay(store_.definitions());
  const auto require_present = [&](const Table& table) {
    if (definitions->FindTable(table.id())) return;
    throw Error(ErrorKind::kConflict, "another transaction dropped {}", table.name());
  };

  std::vector<log::Entry> entries = std::move(state_entries_);
  for (Redefinition& redefinition : redefinitions_)
    entries.push_back(std::move(redefinition.entry));
  for (const auto& [table, changes] : alterations_) {
    require_present(*table);
    TableDefinition definition = *table->definition();
    for (const auto& change : changes) change(definition);
    if (definition.partitions < table->definition()->partitions) {
      throw Error(ErrorKind::kInvalid, "{} has {} partitions, and cannot lose any", table->name(),
                  table->definition()->partitions);
    }
    entries.push_back(DefineEntry(definition));
  }
  for (const auto& [id, write] : writes_) {
    require_present(*write->table());
    write->AddEntries(entries);
  }
  return entries;
}

std::optional<Version> Transaction::Commit(OnDeletedRow on_deleted_row) {
  const std::scoped_lock lock(mutex_);
  Reservation memory;
  if (const size_t bytes = MemoryBytes(); bytes > 0) memory = store_.ingest_budget().Reserve(bytes);

  std::unique_lock definitions_lock(store_.parts_->definitions_mutex, std::defer_lock);
  if (!redefinitions_.empty() || !alterations_.empty()) definitions_lock.lock();

  std::shared_lock among_deleters(store_.parts_->deletes_mutex, std::defer_lock);
  std::unique_lock only_deleter(store_.parts_->deletes_mutex, std::defer_lock);
  if (deleted_rows_ > 0 && on_deleted_row == OnDeletedRow::kConflict && pin_) {
    only_deleter.lock();
    for (const auto& [id, write] : writes_) write->RequireNotDeletedSince(version_);
  } else if (deleted_rows_ > 0) {
    among_deleters.lock();
  }

  std::vector<log::Entry> entries = MakeEntries();
  if (entries.empty()) return std::nullopt;
  for (log::Entry& entry : entries) {
    if (entry.kind != log::EntryKind::kWrite) continue;
    entry.attachment = std::make_shared<Reservation>(memory.Split(entry.payload.size()));
  }
  return store_.Commit(std::move(entries)).version;
}

}  // namespace weir::table
