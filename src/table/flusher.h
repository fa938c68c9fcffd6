// Commits one table's contents to the lake: flushes, merges and expiry.
//
// All its Iceberg tables, and the version that they cover, move in one catalog transaction. Files
// are written from an immutable state, so decoding and reading go on meanwhile. Thread-safe.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/contents.h"
#include "table/context.h"
#include "table/lake/append_entry.h"
#include "table/lake_side.h"
#include "table/side_names.h"
#include "table/sweeper.h"

namespace weir::table {

class Activity;

class Flusher {
 public:
  // Loads the lake that `progress` names, if it is not empty.
  Flusher(Context& context, const TableDefinition& definition, std::string_view progress,
          Activity& activity);

  // The next flush tells the lake, even if no row is new.
  void Redefine(const TableDefinition& definition);
  bool is_rearranged() const;

  Contents& contents() const { return *contents_; }
  Receipts& receipts() { return receipts_; }
  PerSide<DataFiles>& data_files() { return data_files_; }

  // Makes the lake hold all that was decoded before the call. `freeze` runs once it is this
  // caller's turn. It decodes what came while it waited, so that those behind it find no work, and
  // ends with Contents::Freeze().
  void Flush(Side must_exist, const std::function<std::shared_ptr<const State>()>& freeze);

  // These are as Table describes them.
  std::optional<iceberg::Table> Lake(Side side) const;
  void ExpireSnapshots(Timestamp time);
  bool RemoveUnusedFiles(std::chrono::microseconds grace);
  bool Merge(Side side, const std::vector<std::string>& locations,
             WriteOptions options = {.ordering = Ordering::kWithinWindows});

  // Commits what `plan` plans, if anything, for a side that exists. It must change no row.
  void ChangeMetadata(Side side, const std::function<void(LakeSide&)>& plan);

  TaggedRows ReadTag(const std::string& name) const;

  // Drops the files of kChanges that hold nothing after `version`.
  void ExpireHistory(Version version);

  // From now on the table's name in the catalog may be another's.
  void MarkDropped() { dropped_ = true; }

  // The catalog has forgotten the table, so the next flush commits even if nothing is new.
  void MarkUndropped() {
    in_doubt_ = true;
    dropped_ = false;
  }
  bool dropped() const { return dropped_; }

  // Whether the last commit failed, or the directory has moved, so that the catalog may point to
  // something else than Lake().
  bool in_doubt() const { return in_doubt_; }

 private:
  // A commit in the making.
  struct Draft {
    PerSide<LakeSide> lakes;
    PerSide<Pieces> pieces;  // What they will hold.
    Version flushed;
    Version history_start;  // After a restart, when retired rows are gone too.
    std::shared_ptr<const Decoding> decoding;
    std::vector<Rewrite> rewrites;
    Version expired;  // The last change that it drops.
    Side must_exist = Side::kRows;
    std::optional<Timestamp> expire_through;
  };

  Rewrite RewritePieces(const codec::Layout& layout, Side side, Pieces inputs,
                        const WriteOptions& options = {});
  void CountMerge(const Rewrite& rewrite, bool sorted);

  // These need `commit_mutex_`. A draft starts as one that changes nothing.
  Draft StartDraft() const;
  void PlanFlush(const State& frozen, Side side, Draft& draft);
  void PlanArrangement(const Arrangement& arrangement, Draft& draft) const;
  void Commit(Draft draft);
  void CommitToCatalog(const Draft& draft);

  Context& context_;
  Activity& activity_;
  const TableName name_;
  const std::string location_;
  PerSide<DataFiles> data_files_;
  const std::string progress_key_;
  std::unique_ptr<Contents> contents_;
  Receipts receipts_;
  std::atomic<bool> dropped_ = false;
  std::atomic<bool> in_doubt_ = false;

  // Held from planning a commit until the contents have it.
  std::mutex commit_mutex_;
  std::shared_ptr<const Decoding> flushed_decoding_;
  Version flushed_history_start_;

  // Changing them takes both mutexes, and reading them either.
  mutable std::mutex lakes_mutex_;
  PerSide<LakeSide> lakes_;
  std::shared_ptr<const Arrangement> flushed_arrangement_;  // Null if the lake has another.

  Sweeper sweeper_;
};

}  // namespace weir::table
