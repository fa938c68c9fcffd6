// Brings one table up to the commits that other nodes make to its lake.
//
// A commit is announced on the log's thread, and its files are read only when something here needs
// the table. Of several that wait, only the newest is. Thread-safe.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "table/context.h"
#include "table/stored_state.h"

namespace weir::table {

class Flusher;
class Inbox;
class KeyIndex;

class Adopter {
 public:
  // `index` is null for a plain table.
  Adopter(Context& context, Flusher& flusher, Inbox& inbox, KeyIndex* index)
      : context_(context), flusher_(flusher), inbox_(inbox), index_(index) {}

  // Ignores a commit that is not new. Never blocks.
  void Announce(Progress progress);

  // For a table that was just opened empty, and gets no writes from before this commit.
  void StartFrom(Progress progress);

  // Whether there is a commit to adopt.
  bool pending() const { return pending_; }

  // Whether LetGo() has something to do.
  bool has_news() const { return has_news_; }

  // Whether the catalog has the table through that version, adopted or not.
  bool Covers(Version version) const;

  // Returns once the contents rest on the last commit announced before the call. Takes no lock of
  // the cluster, so it may be called under the table's lake lock.
  void Adopt();

  // Gives up the tail and the writes that the last commit has made needless, so that nothing here
  // reads their part of the log again. It reads no file for a table that nothing here has read.
  void LetGo();

 private:
  using ProgressPtr = std::shared_ptr<const Progress>;

  ProgressPtr Newest() const;

  // These need `adopt_mutex_`.
  void PrepareToSkip(const Progress& progress);
  void Take(const Progress& progress);
  void Finish(const ProgressPtr& progress);

  Context& context_;
  Flusher& flusher_;
  Inbox& inbox_;
  KeyIndex* const index_;

  std::mutex adopt_mutex_;
  ProgressPtr base_;  // On which the inbox's writes follow, if the contents lack earlier ones.
  Version history_start_;

  mutable std::mutex mutex_;
  ProgressPtr newest_;  // Null once it is adopted.
  std::atomic<bool> pending_ = false;
  std::atomic<bool> has_news_ = false;
};

}  // namespace weir::table
