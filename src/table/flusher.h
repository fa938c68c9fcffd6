// Commits one table's contents to the lake: flushes, merges and expiry.
//
// Both Iceberg tables, and the version that they cover, move in one catalog transaction. Files are
// written from an immutable state, so decoding and reading go on meanwhile. Thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/contents.h"
#include "table/context.h"
#include "table/lake_side.h"

namespace weir::table {

// The directory of all the table's files.
std::string DirectoryOf(const StoreOptions& options, const TableDefinition& definition);

// `t` or `t$errors`.
TableName IcebergName(const TableName& table, Side side);

class Flusher {
 public:
  // Loads the lake that `progress` names, if it is not empty.
  Flusher(Context& context, const TableDefinition& definition, std::string_view progress);

  Contents& contents() const { return *contents_; }
  PerSide<DataFiles>& data_files() { return data_files_; }

  // Makes the lake hold all that was decoded before the call. `catch_up` runs once it is this
  // caller's turn, and decodes what came while it waited, so that those behind it find no work.
  void Flush(Side must_exist, const std::function<void()>& catch_up);

  // These are as Table describes them.
  std::optional<iceberg::Table> Lake(Side side) const;
  void ExpireSnapshots(Timestamp time);
  bool RemoveUnusedFiles(std::chrono::microseconds grace);

  // The caller holds a Pin whose writes are decoded. So a deletion that comes during the merge
  // cannot settle, and is carried over.
  bool Merge(Side side, const std::vector<std::string>& locations);

  // From now on the table's name in the catalog may be another's.
  void MarkDropped() { dropped_ = true; }
  bool dropped() const { return dropped_; }

  // Whether the last commit failed, or the directory has moved, so that the catalog may point to
  // something else than Lake().
  bool in_doubt() const { return in_doubt_; }

 private:
  Rewrite RewritePieces(const codec::Layout& layout, Side side, std::vector<Piece> inputs,
                        Version as_of);
  void PlanFlush(const State& frozen, Side side, LakeSide& lake, std::vector<Rewrite>& rewrites);

  // What a commit changes besides the snapshots that were planned.
  struct Outcome {
    Version flushed;
    std::shared_ptr<const codec::DecoderState> decoder;
    std::vector<Rewrite> rewrites;
    Side must_exist = Side::kRows;
    std::optional<Timestamp> expire_through;
  };
  void Commit(PerSide<LakeSide> next, Outcome outcome);
  void CommitToCatalog(const PerSide<LakeSide>& next, const Outcome& outcome);

  Context& context_;
  const TableName name_;
  const std::string location_;
  PerSide<DataFiles> data_files_;
  const std::string progress_key_;
  std::unique_ptr<Contents> contents_;
  std::atomic<bool> dropped_ = false;
  std::atomic<bool> in_doubt_ = false;

  // Held from planning a commit until the contents have it.
  std::mutex commit_mutex_;
  std::shared_ptr<const codec::DecoderState> flushed_decoder_;

  // Changing it takes both mutexes, and reading it either.
  mutable std::mutex lakes_mutex_;
  PerSide<LakeSide> lakes_;

  std::mutex sweep_mutex_;
  std::map<std::string, Timestamp> unused_since_;
  Timestamp last_sweep_;
  std::atomic<int> commits_since_sweep_ = 0;
};

}  // namespace weir::table
