#include "optimizer/jobs.h"

#include <algorithm>
#include <map>

#include "table/activity.h"
#include "table/files/upkeep.h"

namespace weir::optimizer {
namespace {

// Each makes a file, and so waits for the disk.
constexpr size_t kMaxMergesPerJob = 256;

std::vector<Job> Plan(const std::vector<SurveyedFile>& files, Policy policy) {
  std::vector<FileShape> shapes;
  shapes.reserve(files.size());
  for (const SurveyedFile& file : files) shapes.push_back(file.shape);
  std::vector<Job> jobs;
  for (const Merge& merge : policy(shapes)) {
    Job& job = jobs.emplace_back();
    job.ordering = files[merge.first].ordering;
    for (const SurveyedFile& input : std::span(files).subspan(merge.first, merge.count)) {
      job.locations.push_back(input.file->location);
      job.size_bytes += input.file->size_bytes;
    }
  }
  return jobs;
}

// No two of `merges` are in one partition, so their rows stay apart when they are written together.
void AppendCombined(const std::vector<Job>& merges, std::vector<Job>& jobs) {
  size_t in_last = kMaxMergesPerJob;
  for (const Job& merge : merges) {
    if (in_last == kMaxMergesPerJob || jobs.back().size_bytes + merge.size_bytes > kQuickJobBytes) {
      jobs.push_back({.ordering = merge.ordering});
      in_last = 0;
    }
    std::ranges::copy(merge.locations, std::back_inserter(jobs.back().locations));
    jobs.back().size_bytes += merge.size_bytes;
    ++in_last;
  }
}

using Partitions = std::map<iceberg::PartitionTuple, std::vector<SurveyedFile>>;

// The files have one spec and one ordering.
void PlanAlike(Partitions& partitions, Policy policy, std::vector<Job>& jobs) {
  std::vector<std::vector<Job>> rounds;  // The first merge of each partition, then the second.
  for (auto& [partition, some] : partitions) {
    // A job's outputs all take the place of its first input, which may be another partition's.
    if (!partition.empty()) {
      std::ranges::stable_sort(some, {},
                               [](const SurveyedFile& file) { return VersionsOf(file).min; });
    }
    std::vector<Job> merges = Plan(some, policy);
    rounds.resize(std::max(rounds.size(), merges.size()));
    for (size_t i = 0; i < merges.size(); ++i) rounds[i].push_back(std::move(merges[i]));
  }
  for (const std::vector<Job>& round : rounds) AppendCombined(round, jobs);
}

}  // namespace

std::vector<Job> PlanByPartition(const std::vector<SurveyedFile>& files, Policy policy) {
  std::map<std::pair<int32_t, table::Ordering>, Partitions> kinds;
  for (const SurveyedFile& file : files) {
    kinds[{file.file->spec_id, file.ordering}][file.file->partition].push_back(file);
  }
  std::vector<Job> jobs;
  for (auto& [kind, partitions] : kinds) PlanAlike(partitions, policy, jobs);
  return jobs;
}

std::vector<Job> PlanByPeriod(const std::vector<SurveyedFile>& files,
                              std::span<const Version> period_ends, Policy policy) {
  std::vector<std::vector<SurveyedFile>> periods(period_ends.size() + 1);
  for (const SurveyedFile& file : files) {
    const auto end = std::ranges::lower_bound(period_ends, Version(VersionsOf(file).max));
    periods[end - period_ends.begin()].push_back(file);
  }
  std::vector<Job> jobs;
  for (const std::vector<SurveyedFile>& period : periods) {
    std::ranges::move(Plan(period, policy), std::back_inserter(jobs));
  }
  return jobs;
}

bool Run(const Job& job, table::Table& table, table::Side side, Meter& meter) {
  const bool done = table::RewriteFiles(table, side, job.locations, job.ordering,
                                        [&](size_t bytes) { meter.Spend(bytes); });
  table.activity().Count(
      [&](table::UpkeepTotals& totals) { totals.cpu_time += meter.TakeCpuTime(); });
  meter.Spend(0);
  return done;
}

iceberg::IntegerBounds VersionsOf(const SurveyedFile& file) {
  return iceberg::IntegerBoundsOf(*file.file, SystemField(SystemColumn::kVersion).id).value();
}

}  // namespace weir::optimizer
