#include "optimizer/lake_upkeep.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "optimizer/lake_calls.h"
#include "optimizer/policy.h"
#include "table/activity.h"
#include "table/files/side_names.h"
#include "table/files/upkeep_calls.h"
#include "table/lake/expiry.h"
#include "table/lake/lake_table.h"
#include "table/lake/merge.h"
#include "table/lake/orphans.h"

namespace weir::optimizer {
namespace {

using table::FileGroup;
using table::LiveFile;

// A sweep lists the table's directory and reads all its manifests.
constexpr std::chrono::hours kLakeSweepSpacing{6};

// Each expiry writes the metadata anew.
constexpr std::chrono::minutes kLakeExpirySpacing{1};

// Of one commit, so that little is lost when it has to give way.
constexpr int64_t kLakeCommitBytes = 4 * kTargetFileBytes;

constexpr int kLakeAttempts = 4;

struct LakePolicy {
  std::vector<Merge> (*plan)(std::span<const FileShape>) = nullptr;

  // A file with this many delete files is rewritten, however few of its rows they delete.
  size_t max_deletes = 1;

  bool only_if_crowded = false;
};

std::vector<FileGroup> PlanLakePartition(const FileGroup& files, const LakePolicy& policy) {
  std::vector<FileShape> shapes;
  size_t small_files = 0;
  size_t most_deletes = 0;
  for (const LiveFile* file : files) {
    const iceberg::DataFile& data = file->entry().file;
    shapes.push_back({data.size_bytes, data.record_count, file->deleted_count()});
    small_files += data.size_bytes < kSmallFileBytes ? 1 : 0;
    most_deletes = std::max(most_deletes, file->deletes.size());
  }
  if (policy.only_if_crowded && std::max(small_files, most_deletes) < kCrowdedLakeFiles) return {};

  std::vector<FileGroup> groups;
  std::set<const LiveFile*> planned;
  for (const Merge& merge : policy.plan(shapes)) {
    const auto members = std::span(files).subspan(merge.first, merge.count);
    groups.emplace_back(members.begin(), members.end());
    planned.insert(members.begin(), members.end());
  }
  for (const LiveFile* file : files) {
    if (file->deletes.size() >= policy.max_deletes && !planned.contains(file))
      groups.push_back({file});
  }
  return groups;
}

// Such a branch can be published only while the main one stays where it is.
bool HasBranchAhead(const iceberg::TableMetadata& table) {
  const auto main = table.refs.find(std::string(iceberg::kMainBranch));
  if (main == table.refs.end()) return false;
  std::map<int64_t, int64_t> parents;
  for (const auto& snapshot : table.snapshots) {
    if (snapshot->parent_id) parents[snapshot->id] = *snapshot->parent_id;
  }
  for (const auto& [name, ref] : table.refs) {
    if (!ref.is_branch || name == main->first) continue;
    // Taking each link out ends the walk even if they form a circle.
    for (int64_t at = ref.snapshot_id;;) {
      if (at == main->second.snapshot_id) return true;
      const auto link = parents.extract(at);
      if (!link) break;
      at = link.mapped();
    }
  }
  return false;
}

enum class LakeMerge { kNothingToDo, kCommitted, kGaveWay };

// At most one commit.
LakeMerge MergeSomeLakeFiles(table::Store& store, table::Table& table, const LakePolicy& policy,
                             Meter& meter) {
  table::LakeMerger merger(store, table);
  std::vector<FileGroup> groups;
  int64_t bytes = 0;
  for (const FileGroup& partition : merger.partitions()) {
    for (FileGroup& group : PlanLakePartition(partition, policy)) {
      if (bytes >= kLakeCommitBytes) break;
      for (const LiveFile* file : group) bytes += file->entry().file.size_bytes;
      groups.push_back(std::move(group));
    }
  }
  if (groups.empty()) return LakeMerge::kNothingToDo;
  const auto merged = merger.Merge(groups, [&](size_t spent) { meter.Spend(spent); });
  if (!merged) return LakeMerge::kGaveWay;
  table.activity().Count([&](table::UpkeepTotals& totals) {
    ++totals.rewrites;
    totals.files_read += merged->files_read;
    totals.bytes_read += merged->bytes_read;
    totals.files_written += merged->files_written;
    totals.bytes_written += merged->bytes_written;
    totals.deletes_folded += merged->rows_dropped;
    totals.cpu_time += meter.TakeCpuTime();
    totals.last_rewrite = store.clock().Now();
  });
  return LakeMerge::kCommitted;
}

// Makes no more commits than there were files, so that it ends however fast engines add more.
void MergeAllLakeFiles(table::Store& store, table::Table& table, const LakePolicy& policy) {
  table::RequireRewritable(table);
  Meter meter;
  int attempts = 0;
  for (size_t commits = table.lake()->Files().size(); commits > 0;) {
    const LakeMerge outcome = MergeSomeLakeFiles(store, table, policy, meter);
    if (outcome == LakeMerge::kNothingToDo) return;
    if (outcome == LakeMerge::kCommitted) {
      --commits;
    } else if (++attempts == kLakeAttempts) {
      throw Error(ErrorKind::kConflict, "other engines keep changing the files of {}; try again",
                  table.name());
    }
  }
}

}  // namespace

bool ExpireAndCount(table::Store& store, table::Table& table, std::optional<Timestamp> through) {
  const auto expired = static_cast<int64_t>(table::ExpireLakeSnapshots(store, table, through));
  table.activity().Count([&](table::UpkeepTotals& totals) { totals.snapshots_expired += expired; });
  return expired > 0;
}

bool SweepAndCount(table::Store& store, table::Table& table, std::chrono::microseconds grace) {
  const table::Orphans orphans = table::RemoveOrphans(store, table, grace);
  table.activity().Count(
      [&](table::UpkeepTotals& totals) { totals.files_removed += orphans.removed; });
  return orphans.waiting > 0;
}

void ForgetIdleSnapshots(table::Store& store) {
  for (const table::TablePtr& table : store.definitions()->Tables()) {
    if (table->lake() != nullptr) table->lake()->snapshots().ForgetIfIdle();
  }
}

LakeUpkeep::LakeUpkeep(table::Store& store, std::chrono::seconds grace, bool merges)
    : store_(store), grace_(grace), merges_(merges) {}

LakeUpkeep::Visit& LakeUpkeep::VisitOf(const table::Table& table) {
  if (visits_.size() >= 2 * table::kMaxTables) {
    const auto definitions = store_.definitions();
    std::erase_if(visits_, [&](const auto& visit) { return !definitions->FindTable(visit.first); });
  }
  return visits_.try_emplace(table.id(), Visit{store_.clock().Now() + grace_}).first->second;
}

void LakeUpkeep::MergeIfDue(table::Table& table, Visit& visit, Meter& meter) {
  table::LakeTable& lake = *table.lake();
  const auto is_quiet = [&] {
    return std::chrono::abs(store_.clock().Now() - lake.last_use()) >= kLakeQuietTime;
  };
  const auto state = [&](bool quiet) {
    return fmt::format("{} {}", quiet, lake.Current()->location);
  };
  if (!merges_ || state(is_quiet()) == visit.merged_state) return;
  if (HasBranchAhead(lake.Current()->metadata)) return;
  if (is_quiet()) LearnLastUse(store_, table);
  const LakePolicy policy{PlanUpkeep, kCrowdedLakeFiles, !is_quiet()};
  const std::string seen = state(!policy.only_if_crowded);
  if (MergeSomeLakeFiles(store_, table, policy, meter) == LakeMerge::kNothingToDo) {
    visit.merged_state = seen;
  }
}

void LakeUpkeep::Work(table::Table& table, Meter& meter) {
  Visit& visit = VisitOf(table);
  const Timestamp now = store_.clock().Now();
  if (table::LakeTable* lake = table.lake()) {
    if (!lake->Current()->Allows("weir.optimizer.enabled")) return;
    if (now >= visit.next_expiry && ExpireAndCount(store_, table, std::nullopt)) {
      visit.next_expiry = now + kLakeExpirySpacing;
      visit.next_sweep = std::min(visit.next_sweep, now + grace_);
    }
    MergeIfDue(table, visit, meter);
  }
  if (now < visit.next_sweep) return;
  visit.next_sweep = now + (SweepAndCount(store_, table, grace_) ? grace_ : kLakeSweepSpacing);
}

void OptimizeLake(table::Store& store, table::Table& table) {
  MergeAllLakeFiles(store, table, {PlanFullMerge});
}

void ExpireLake(table::Store& store, table::Table& table, std::chrono::microseconds older_than) {
  if (!table.lake()->Current()->Allows("gc.enabled")) {
    throw Error(ErrorKind::kDenied, "{} has gc.enabled = false, so its snapshots do not expire",
                table.name());
  }
  if (older_than.count() != 0) {
    return ExpireWhereSwept(store, table, store.clock().Now() - older_than);
  }
  const auto has_deleted_rows = [](const table::LakeFile& file) { return file.deleted_rows > 0; };
  if (std::ranges::any_of(table.lake()->Files(), has_deleted_rows)) {
    MergeAllLakeFiles(store, table, {PlanPurge});
  }
  ExpireAndCount(store, table, store.clock().Now());
  SweepAndCount(store, table, {});
  SweepElsewhere(store, table);
  table::ForgetRemovedElsewhere(store.cluster(),
                                table::DirectoryOf(store.options(), *table.definition()));
}

}  // namespace weir::optimizer
