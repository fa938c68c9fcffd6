// Commits one table's contents to the lake: flushes, merges and expiry.
//
// All its Iceberg tables, and the version that they cover, move in one catalog transaction. Files
// are written from an immutable state, so decoding and reading go on meanwhile. Any node may
// commit: it takes the table's lake lock, and first adopts the last commit. Thread-safe.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/contents.h"
#include "table/context.h"
#include "table/files/lake_side.h"
#include "table/files/side_names.h"
#include "table/files/sweeper.h"
#include "table/lake/append_entry.h"
#include "table/stored_state.h"

namespace weir::table {

class Activity;

// The rows of all commits after the last flush and up to `version`, which only add some.
struct ReadyFiles {
  Version version;
  std::shared_ptr<const Decoding> decoding;
  PerSide<Pieces> files;
};

class Flusher {
 public:
  // What one commit left in the catalog.
  struct StoredLake {
    Progress progress;
    std::shared_ptr<const Decoding> decoding;
    PerSide<LakeSide> lakes;
    PerSide<Pieces> pieces;
  };

  // Those of the table's Adopter.
  struct Adoption {
    std::function<void(Progress)> announce;
    std::function<void()> adopt;
  };

  // Loads the lake that `progress` names, if it is not empty.
  Flusher(Context& context, const TableDefinition& definition, std::string_view progress,
          Activity& activity, Adoption adoption);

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

  // Commits the files that `gather` gives, if any, and returns their version. It runs once it is
  // this caller's turn, and is told of the last flush. The contents need not have those rows: they
  // adopt the commit as they would another node's.
  std::optional<Version> FlushReady(
      Side must_exist,
      const std::function<std::optional<ReadyFiles>(Version, const Decoding&)>& gather);

  // These are as Table describes them.
  std::optional<iceberg::Table> Lake(Side side) const;
  void ExpireSnapshots(Timestamp time);
  bool RemoveUnusedFiles(std::chrono::microseconds grace);
  bool Merge(Side side, const std::vector<std::string>& locations,
             WriteOptions options = {.ordering = Ordering::kWithinWindows});

  // Commits what `plan` plans, if anything, for a side that exists. It must change no row.
  void ChangeMetadata(Side side, const std::function<void(LakeSide&)>& plan);

  TaggedRows ReadTag(const std::string& name) const;

  // Drops the files of kChanges that hold nothing after `version`, unless other nodes need them.
  void ExpireHistory(Version version);

  // Of the commit on which the contents rest.
  int64_t commit_number() const { return commit_number_; }

  // These two are for the Adopter. If the commit is ahead of the contents, `skip` must run what it
  // is given, which moves them to its version.
  StoredLake Load(const Progress& progress) const;
  void Adopt(StoredLake stored, Version history_start,
             const std::function<void(const std::function<void()>&)>& skip);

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
    Version expired;  // The last change that it or an earlier one drops.
    Side must_exist = Side::kRows;
    std::optional<Timestamp> expire_through;
  };

  // While it lives no other commit is made, here or on another node, and none waits to be adopted.
  struct Turn {
    std::unique_lock<std::mutex> queue;
    std::shared_ptr<void> lake_lock;
    std::unique_lock<std::mutex> commit;
  };
  Turn TakeTurn() { return TakeTurn(std::unique_lock(queue_mutex_)); }
  Turn TakeTurn(std::unique_lock<std::mutex> queue);

  Rewrite RewritePieces(const codec::Layout& layout, Side side, Pieces inputs,
                        const WriteOptions& options = {});
  void CountMerge(const Rewrite& rewrite, bool sorted);

  // These need `commit_mutex_`. A draft starts as one that changes nothing.
  Draft StartDraft() const;
  void PlanFlush(const State& frozen, Side side, Draft& draft);
  void PlanArrangement(const Arrangement& arrangement, Draft& draft) const;
  void Commit(Draft draft);
  Progress Publish(Draft& draft);  // The lake's part of a commit.
  Progress CommitToCatalog(const Draft& draft);
  void RestOn(StoredLake stored);

  Context& context_;
  Activity& activity_;
  const Adoption adoption_;
  const TableId id_;
  const TableName name_;
  const std::string location_;
  PerSide<DataFiles> data_files_;
  const std::string progress_key_;
  std::unique_ptr<Contents> contents_;
  Receipts receipts_;
  std::atomic<bool> dropped_ = false;
  std::atomic<bool> in_doubt_ = false;

  // So that those who wait for one flush do not each ask the cluster for the lock.
  std::mutex queue_mutex_;

  // Held from planning a commit until the contents have it.
  std::mutex commit_mutex_;
  std::shared_ptr<const Decoding> flushed_decoding_;
  Version flushed_history_start_;
  Version flushed_expired_;
  std::atomic<int64_t> commit_number_ = 0;

  // Changing them takes both mutexes, and reading them either.
  mutable std::mutex lakes_mutex_;
  PerSide<LakeSide> lakes_;
  std::shared_ptr<const Arrangement> flushed_arrangement_;  // Null if the lake has another.

  Sweeper sweeper_;
};

}  // namespace weir::table
