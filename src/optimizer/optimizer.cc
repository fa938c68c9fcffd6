#include "optimizer/optimizer.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/executor.h"
#include "base/priority.h"
#include "optimizer/chore.h"
#include "optimizer/lake_calls.h"
#include "optimizer/lake_upkeep.h"
#include "optimizer/lane.h"
#include "optimizer/shared_activity.h"
#include "table/files/upkeep.h"
#include "table/store.h"
#include "table/table.h"
#include "table/tags.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;

// Returns whether there is history left to expire.
bool ExpireHistory(table::Store& store, table::Table& table) {
  table.ExpireHistory(store.clock().Now() - table.definition()->history_retention);
  return !table.LakeFiles(table::Side::kChanges).empty();
}

}  // namespace

// Each chore has its own thread, so small files do not pile up behind a merge of large ones.
class Optimizer::Impl {
 public:
  Impl(table::Store& store, const OptimizerOptions& options)
      : store_(store), options_(options), budget_(options.cores, options.io_bytes_per_second) {
    store.files().Remove(table::SortDirectoryOf(store.options().directory));
    Add("expire-history", 2s,
        {store, "expire the history and tags", {5s}, [&store](table::Table& table) {
           const bool tags_left = table::ExpireTags(table, store.clock().Now());
           return ExpireHistory(store, table) || tags_left;
         }});
    if (options.cores > 0) {
      AddLane("merge-small", 500ms, "merge the small files", Lane::Kind::kQuick);
      AddLane("merge-large", 2s, "merge the large files", Lane::Kind::kSlow);
    }
    Add("tend-lake", 2s,
        {store, "tend the files of other engines", {.patrol = 10s}, [this](table::Table& table) {
           const bool own_thread = options_.background_work;
           if (own_thread) SetPriority(Priority::kSpare);
           Meter meter(own_thread ? &budget_ : nullptr, {}, stop_.get_token());
           lake_upkeep_.Work(table, meter);
           return false;
         }});
    Add("remove-unused", 2s,
        {store,
         "remove the unused files",
         {std::min<std::chrono::seconds>(options.grace, 1min)},
         [grace = options.grace](table::Table& table) { return table.RemoveUnusedFiles(grace); }});
    if (!options.background_work) return;
    tasks_.emplace_back("forget-idle", kLakeQuietTime, [&store] { ForgetIdleSnapshots(store); });
    if (!store.cluster().is_shared()) return;
    tasks_.emplace_back("pass-on-reads", 5s, [&store] { PassOnReads(store); });
  }

  ~Impl() { stop_.request_stop(); }

  void RunOnce() {
    WEIR_ASSERT(tasks_.empty());
    PassOnReads(store_);
    for (Chore& chore : chores_) chore.RunOnce(stop_.get_token());
  }

 private:
  void AddLane(const char* thread_name, std::chrono::milliseconds interval, const char* description,
               Lane::Kind kind) {
    const bool own_thread = options_.background_work;
    Lane& lane =
        lanes_.emplace_back(store_, kind, own_thread ? &budget_ : nullptr, stop_.get_token());
    const Priority priority = kind == Lane::Kind::kSlow ? Priority::kSpare : Priority::kBulk;
    Add(thread_name, interval,
        {store_, description, {.patrol = 15s}, [&lane, own_thread, priority](table::Table& table) {
           if (own_thread) SetPriority(priority);
           return lane.Work(table);
         }});
  }

  void Add(const char* thread_name, std::chrono::milliseconds interval, Chore chore) {
    Chore& added = chores_.emplace_back(std::move(chore));
    if (!options_.background_work) return;
    tasks_.emplace_back(thread_name, interval,
                        [&added, stop = stop_.get_token()] { added.RunOnce(stop); });
  }

  table::Store& store_;
  const OptimizerOptions options_;
  Budget budget_;
  std::stop_source stop_;
  LakeUpkeep lake_upkeep_{store_, options_.grace, options_.cores > 0};
  std::list<Lane> lanes_;
  std::list<Chore> chores_;
  const std::vector<cluster::Cluster::Hold> activity_calls_ = ServeActivity(store_);
  const std::vector<cluster::Cluster::Hold> lake_calls_ = ServeLakeUpkeep(store_);
  std::list<PeriodicTask> tasks_;
};

Optimizer::Optimizer(table::Store& store, const OptimizerOptions& options)
    : impl_(std::make_unique<Impl>(store, options)) {}

Optimizer::~Optimizer() = default;

void Optimizer::RunOnce() { impl_->RunOnce(); }

}  // namespace weir::optimizer
