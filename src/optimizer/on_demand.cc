// The work that a statement asks for, done to the end on its own thread.
#include <algorithm>

#include "base/error.h"
#include "optimizer/chore.h"
#include "optimizer/jobs.h"
#include "optimizer/optimizer.h"
#include "table/files/upkeep.h"

namespace weir::optimizer {
namespace {

using table::Side;
using Survey = std::vector<SurveyedFile>;

constexpr int kAttempts = 8;

// On a busy table the newest small files are merged again and again in the background, and a long
// merge that includes them would lose every time. So later attempts leave those out.
std::vector<Merge> PlanFullMergeOfOlder(std::span<const FileShape> files) {
  while (!files.empty() && files.back().size_bytes < kSmallFileBytes) {
    files = files.first(files.size() - 1);
  }
  return PlanFullMerge(files);
}

// Plans again whenever another merge takes one of the files first.
void RunAll(table::Store& store, table::Table& table,
            const std::function<std::vector<Job>(Survey, int attempt)>& plan) {
  Surveyor surveyor(store);
  Meter meter;
  for (const Side side : kLastingSides) {
    const auto run = [&](const Job& job) { return Run(job, table, side, meter); };
    for (int attempt = 1;; ++attempt) {
      const std::vector<Job> jobs = plan(surveyor.Survey(table, side, Effort::kThorough), attempt);
      if (std::ranges::all_of(jobs, run)) break;
      if (attempt < kAttempts) continue;
      throw Error(ErrorKind::kConflict, "other merges keep changing the files of {}; try again",
                  table.name());
    }
  }
}

}  // namespace

void Optimize(table::Store& store, table::Table& table) {
  table.Flush();
  RunAll(store, table, [](Survey files, int) {
    std::erase_if(files, [](const SurveyedFile& file) { return file.has_current_spec; });
    return PlanByPartition(files, PlanEverything);
  });
  RunAll(store, table, [](const Survey& files, int attempt) {
    return PlanByPartition(files, attempt > kAttempts / 2 ? PlanFullMergeOfOlder : PlanFullMerge);
  });
  for (const Side side : kLastingSides) table::RewriteManifests(table, side, 0);
}

void PurgeDeletedRows(table::Store& store, table::Table& table) {
  RunAll(store, table, [](const Survey& files, int) { return PlanByPartition(files, PlanPurge); });
  for (const Side side : kAllSides) table::ForgetRemovedFiles(table, side);
}

}  // namespace weir::optimizer
