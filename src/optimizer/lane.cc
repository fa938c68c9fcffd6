#include "optimizer/lane.h"

#include <algorithm>

#include "table/files/upkeep.h"
#include "table/store.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;
using table::Side;

// A change outlives `history_retention` by up to one of these parts of it, for sharing a file.
constexpr int kPeriodsPerRetention = 8;

// More than commits leave by themselves, which is about eight each of data and delete files.
constexpr size_t kSpareManifests = 20;

// Whether a keyed table has many deleted rows, and has had a twentieth of its rows written within
// two minutes. At that pace a rewrite would soon have to be done again.
bool IsChurning(table::Store& store, const std::vector<SurveyedFile>& files) {
  const Version recently = store.VersionAt(store.clock().Now() - 2min);
  int64_t rows = 0;
  int64_t deleted_rows = 0;
  int64_t recent_rows = 0;
  for (const SurveyedFile& file : files) {
    rows += file.shape.rows - file.shape.deleted_rows;
    deleted_rows += file.shape.deleted_rows;
    if (Version(VersionsOf(file).min) > recently) recent_rows += file.shape.rows;
  }
  return deleted_rows * 20 > rows && recent_rows * 20 > rows;
}

}  // namespace

bool Lane::Work(table::Table& table) {
  Meter meter(budget_, kind_ == Kind::kQuick ? 1s : 0s, stop_);
  if (kind_ == Kind::kQuick) table::PublishArrangement(table);
  bool again = false;
  for (const Side side : kLastingSides) {
    std::vector<SurveyedFile> files = surveyor_.Survey(table, side, Effort::kWorthwhile);
    const bool churning = table.key() != nullptr && IsChurning(store_, files);
    again = again || churning;
    const std::vector<Job> jobs =
        PlanByPartition(std::exchange(files, {}), churning ? PlanUpkeepUnderChurn : PlanUpkeep);
    RunSome(table, side, jobs, meter);
    if (kind_ == Kind::kQuick) table::RewriteManifests(table, side, kSpareManifests);
  }
  const std::vector<Job> jobs = PlanChanges(table);
  RunSome(table, Side::kChanges, jobs, meter);
  return again;
}

// Periods are counted from the epoch, so that they stay the same from one call to the next.
std::vector<Job> Lane::PlanChanges(table::Table& table) {
  const auto files = surveyor_.Survey(table, Side::kChanges, Effort::kWorthwhile);
  if (files.size() < 2) return {};
  const auto period = std::max<std::chrono::microseconds>(
      table.definition()->history_retention / kPeriodsPerRetention, 1s);
  const Timestamp now = store_.clock().Now();
  std::vector<Version> period_ends;
  for (int ago = kPeriodsPerRetention; ago >= 0; --ago) {
    period_ends.push_back(store_.VersionAt(now - now.time_since_epoch() % period - ago * period));
  }
  return PlanByPeriod(files, period_ends, PlanSmallFiles);
}

// Takes about a second's work or one merge. A merge changes the table, and so does whatever makes
// one fail, which brings the chore back for the rest.
void Lane::RunSome(table::Table& table, Side side, const std::vector<Job>& jobs, Meter& meter) {
  int64_t merged_bytes = 0;
  for (const Job& job : jobs) {
    if ((job.size_bytes <= kQuickJobBytes) != (kind_ == Kind::kQuick)) continue;
    if (!Run(job, table, side, meter)) break;
    merged_bytes += std::max<int64_t>(job.size_bytes, kQuickJobBytes / 32);
    if (merged_bytes >= kQuickJobBytes) break;
  }
}

}  // namespace weir::optimizer
