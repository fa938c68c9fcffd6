#include "optimizer/optimizer.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/executor.h"
#include "optimizer/chore.h"
#include "optimizer/policy.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;
using table::LakeFile;
using table::Side;

constexpr std::array kSides = {Side::kRows, Side::kErrors};

// A merge of this much takes about a second.
constexpr int64_t kQuickMergeBytes = 16_MiB;

// Holds no file, so that those it names can be removed once they are merged.
struct Job {
  std::vector<std::string> locations;
  int64_t size_bytes = 0;
};

std::vector<Job> Plan(const std::vector<LakeFile>& files,
                      std::vector<Merge> (*policy)(std::span<const FileShape>)) {
  std::vector<FileShape> shapes;
  shapes.reserve(files.size());
  for (const auto& [file, deleted_rows] : files) {
    shapes.push_back({file->size_bytes, file->record_count, deleted_rows});
  }
  std::vector<Job> jobs;
  for (const Merge& merge : policy(shapes)) {
    Job& job = jobs.emplace_back();
    for (const LakeFile& input : std::span(files).subspan(merge.first, merge.count)) {
      job.locations.push_back(input.file->location);
      job.size_bytes += input.file->size_bytes;
    }
  }
  return jobs;
}

enum class Lane { kQuick, kSlow };

// Takes about a second's work or one merge, so that other tables get their turn. A merge changes
// the table, and so does whatever makes one fail, which brings the chore back for the rest.
void MergeSome(table::Table& table, Lane lane) {
  for (const Side side : kSides) {
    int64_t merged_bytes = 0;
    for (const Job& job : Plan(table.LakeFiles(side), PlanUpkeep)) {
      if ((job.size_bytes <= kQuickMergeBytes) != (lane == Lane::kQuick)) continue;
      if (!table.MergeFiles(side, job.locations)) break;
      merged_bytes += std::max<int64_t>(job.size_bytes, kQuickMergeBytes / 32);
      if (merged_bytes >= kQuickMergeBytes) break;
    }
  }
}

// Whether LakeFiles() may yet change with no new commit to tell of it. It leaves out the deleted
// rows that a pin still sees, and follows each commit by a moment.
bool LagsBehindLake(table::Table& table, Side side) {
  const std::optional<iceberg::Table> lake = table.Lake(side);
  if (!lake) return false;
  int64_t rows = 0;
  for (const auto& file : lake->LiveFiles()) {
    rows += file->content == iceberg::Content::kData ? file->record_count : -file->record_count;
  }
  for (const auto& [file, deleted_rows] : table.LakeFiles(side)) {
    rows -= file->record_count - deleted_rows;
  }
  return rows != 0;
}

// False if another merge took one of the files first.
bool MergeFully(table::Table& table, Side side, bool spare_newest) {
  std::vector<LakeFile> files = table.LakeFiles(side);
  while (spare_newest && !files.empty() && files.back().file->size_bytes < kSmallFileBytes) {
    files.pop_back();
  }
  const std::vector<Job> jobs = Plan(std::exchange(files, {}), PlanFullMerge);
  return std::ranges::all_of(jobs,
                             [&](const Job& job) { return table.MergeFiles(side, job.locations); });
}

}  // namespace

// Each chore has its own thread, so small files do not pile up behind a merge of large ones.
class Optimizer::Impl {
 public:
  Impl(table::Store& store, const OptimizerOptions& options) {
    const auto merge = [](Lane lane) {
      return [lane](table::Table& table) {
        const bool again =
            LagsBehindLake(table, Side::kRows) || LagsBehindLake(table, Side::kErrors);
        MergeSome(table, lane);
        return again;
      };
    };
    Add("merge-small", 500ms, {store, "merge the files", 0s, merge(Lane::kQuick)}, options);
    Add("merge-large", 2s, {store, "merge the files", 0s, merge(Lane::kSlow)}, options);
    Add("remove-unused", 2s,
        {store, "remove the unused files", std::min<std::chrono::seconds>(options.grace, 1min),
         [grace = options.grace](table::Table& table) { return table.RemoveUnusedFiles(grace); }},
        options);
  }

  ~Impl() { stop_.request_stop(); }

  void RunOnce() {
    WEIR_ASSERT(tasks_.empty());
    for (Chore& chore : chores_) chore.RunOnce(stop_.get_token());
  }

 private:
  void Add(const char* thread_name, std::chrono::milliseconds interval, Chore chore,
           const OptimizerOptions& options) {
    Chore& added = chores_.emplace_back(std::move(chore));
    if (!options.background_work) return;
    tasks_.emplace_back(thread_name, interval,
                        [&added, stop = stop_.get_token()] { added.RunOnce(stop); });
  }

  std::stop_source stop_;
  std::list<Chore> chores_;
  std::list<PeriodicTask> tasks_;
};

Optimizer::Optimizer(table::Store& store, const OptimizerOptions& options)
    : impl_(std::make_unique<Impl>(store, options)) {}

Optimizer::~Optimizer() = default;

void Optimizer::RunOnce() { impl_->RunOnce(); }

// On a busy table the newest small files are merged again and again in the background, and a long
// merge that includes them would lose every time. So later attempts leave those out.
void Optimize(table::Table& table) {
  constexpr int kAttempts = 8;
  table.Flush();
  for (const Side side : kSides) {
    for (int attempt = 1; !MergeFully(table, side, attempt > kAttempts / 2); ++attempt) {
      if (attempt < kAttempts) continue;
      throw Error(ErrorKind::kConflict, "other merges keep changing the files of {}; try again",
                  table.name());
    }
  }
}

}  // namespace weir::optimizer
