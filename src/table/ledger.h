// Applies committed records, in order: hands writes to their tables, and keeps the definitions, the
// open transactions and the other state that is not rows.
//
// Recovery and normal running take this same path.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/context.h"
#include "table/stored_state.h"

namespace weir::table {

// The attachment of a kChunk entry is a std::shared_ptr to one of these. While it lives, the
// segments with its chunks are kept.
struct ChunkList {
  std::vector<log::Position> positions;
};

// What a checkpoint must do to stand for all records up to its cut.
struct CheckpointPlan {
  Version version;
  std::shared_ptr<const Definitions> definitions;
  std::map<std::string, std::optional<std::string>> state;  // What changed since the last.
  std::set<Version> segments_to_keep;
};

struct DroppedTable {
  enum class Stage {
    kListed,
    kUnlisted,  // The catalog no longer names it.
    kGivenUp,   // Nor knows where its files are.
  };

  TableDefinition definition;
  std::weak_ptr<Table> table;
  Stage stage = Stage::kListed;
};

// Apply, PlanCheckpoint and Partitions are for the log's thread. The rest is thread-safe.
class Ledger {
 public:
  struct Events {
    std::function<void(const TablePtr&)> on_write;
    std::function<void(const TablePtr&)> on_drop;
  };

  // Starts from the catalog's checkpoint.
  Ledger(Context& context, Events events);

  // The log resumes from here.
  const log::Cut& cut() const { return cut_; }

  // Until this is called, payloads are left in the log, so that recovery takes little memory.
  // Throws kCorrupt if the log ends before what the lake holds.
  void FinishRecovery();

  void Apply(const log::Record& record);

  CheckpointPlan PlanCheckpoint(log::Cut cut);
  void FinishCheckpoint(const CheckpointPlan& plan);

  Store::Partitions Partitions(const log::EndOffsets& ends) const;

  std::optional<std::string> GetState(std::string_view key) const;
  std::map<std::string, std::string> ListState(std::string_view prefix) const;

  // Those whose files may still be there.
  std::vector<DroppedTable> DroppedTables() const;
  std::optional<DroppedTable> FindDropped(TableId id) const;
  void MarkDropped(TableId id, DroppedTable::Stage stage);
  void ForgetDropped(TableId id);

 private:
  void Restore();
  TablePtr OpenTable(const TableDefinition& definition);
  Definitions& ChangeDefinitions();
  void Apply(const log::Record& record, const log::Entry& entry);
  void Deliver(const log::Record& record, const log::Entry& entry);
  void DeliverTo(const TablePtr& table, const log::Record& record, const log::Entry& entry);
  void EndTransaction(const log::Record& record, const log::Entry& marker);
  void DefineTable(const log::Record& record, const log::Entry& entry);
  void DropTable(TableId id);
  void ChangeState(std::string_view payload, Version version);
  void Set(std::string_view key, std::optional<std::string_view> value);

  Context& context_;
  const Events events_;
  log::Cut cut_;
  bool recovering_ = true;

  // Of each table that the catalog knew at the start, until recovery ends.
  std::map<std::string, std::string> progress_;

  std::shared_ptr<Definitions> definitions_ = std::make_shared<Definitions>();
  bool definitions_published_ = false;
  std::vector<TablePtr> written_;  // By the record being applied.
  OpenTransactions open_transactions_;
  std::vector<std::weak_ptr<ChunkList>> chunk_lists_;

  mutable std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> state_;
  std::set<std::string> unsaved_keys_;
  std::map<TableId, DroppedTable> dropped_;
};

}  // namespace weir::table
