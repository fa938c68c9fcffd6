#include "optimizer/policy.h"

#include <algorithm>
#include <array>

namespace weir::optimizer {
namespace {

// A tier holds the sizes from the next number up to its own.
constexpr std::array<int64_t, 4> kTierLimits = {kSmallFileBytes, 768_KiB, 128_KiB, 0};
constexpr ptrdiff_t kFilesPerMerge = 8;
constexpr int64_t kLargeEnoughBytes = kTargetFileBytes / 2;

// The more is sorted together, the fewer files a filter reads, and the more a lost race wastes.
constexpr int64_t kBackgroundSortBytes = 2 * kTargetFileBytes;
constexpr int64_t kFullSortBytes = 8 * kTargetFileBytes;

// In units of one scan of the whole file. Estimates: a scan reads a few columns, and a rewrite
// decodes and encodes them all.
constexpr double kRewriteCost = 10;
constexpr double kDeleteFileCost = 0.02;

int64_t LiveBytes(const FileShape& file) {
  if (file.deleted_rows == 0) return file.size_bytes;
  return static_cast<int64_t>(static_cast<double>(file.size_bytes) *
                              static_cast<double>(file.rows - file.deleted_rows) /
                              static_cast<double>(file.rows));
}

bool HasDeletes(const FileShape& file) { return file.deleted_rows > 0; }

// Merge-on-read until scans have wasted what copy-on-write would cost. Whatever scans follow, that
// is at most twice the cost of the better choice. A fifth deleted is rewritten for its space, and
// for other engines, whose scans are not counted.
bool DeletesCostMore(const FileShape& file) {
  if (!HasDeletes(file)) return false;
  const double deleted = static_cast<double>(file.deleted_rows) / static_cast<double>(file.rows);
  const double wasted = static_cast<double>(file.reads) * (deleted + kDeleteFileCost);
  return file.deleted_rows * 5 >= file.rows || wasted >= kRewriteCost * (1 - deleted);
}

// Small files are arranged as they climb the tiers.
bool IsLargeAndUnarranged(const FileShape& file) {
  return !file.arranged && LiveBytes(file) >= kSmallFileBytes;
}

bool IsSmallOrUnarranged(const FileShape& file) {
  return !file.arranged || LiveBytes(file) < kLargeEnoughBytes;
}

bool IsHalfDeleted(const FileShape& file) {
  return HasDeletes(file) && file.deleted_rows * 2 >= file.rows;
}

// Each step takes what it wants of the files that earlier steps left.
class Planner {
 public:
  explicit Planner(std::span<const FileShape> files) : files_(files), taken_(files.size()) {}

  // The newest file of a merge is never small, which leaves the table's end to the tiers.
  void MergeToTarget() {
    for (const Merge& run : RunsBelow(kLargeEnoughBytes)) {
      size_t first = run.first;
      int64_t bytes = 0;
      for (size_t i = first; i < run.first + run.count; ++i) {
        bytes += LiveBytes(files_[i]);
        if (bytes < kTargetFileBytes || LiveBytes(files_[i]) < kSmallFileBytes) continue;
        Take({first, i + 1 - first});
        first = i + 1;
        bytes = 0;
      }
    }
  }

  // Smaller files among those of a tier go along with them. A run that a larger file follows will
  // never grow, so it does not wait to be full.
  void MergeTier(int64_t min_bytes, int64_t limit_bytes) {
    for (const Merge& run : RunsBelow(limit_bytes)) {
      const ptrdiff_t in_tier = std::ranges::count_if(
          files_.subspan(run.first, run.count),
          [&](const FileShape& file) { return LiveBytes(file) >= min_bytes; });
      const bool closed = run.first + run.count < files_.size();
      if (in_tier >= kFilesPerMerge || (closed && run.count > 1)) TakeUpToTarget(run);
    }
  }

  void MergeTiers() {
    for (size_t tier = 0; tier + 1 < kTierLimits.size(); ++tier) {
      MergeTier(kTierLimits[tier + 1], kTierLimits[tier]);
    }
  }

  void MergeAll() {
    for (const Merge& run : RunsBelow(kLargeEnoughBytes)) TakeUpToTarget(run);
  }

  // Takes neighbours that `join`, up to `max_bytes` at a time, where one of them is not arranged.
  void Arrange(bool (*joins)(const FileShape&), int64_t max_bytes) {
    for (size_t first = 0, end = 0; first < files_.size(); first = std::max(end, first + 1)) {
      end = first;
      for (int64_t bytes = 0; end < files_.size() && !taken_[end] && joins(files_[end]); ++end) {
        bytes += LiveBytes(files_[end]);
        if (bytes > max_bytes && end > first) break;
      }
      if (std::ranges::all_of(files_.subspan(first, end - first), &FileShape::arranged)) continue;
      Take({first, end - first});
    }
  }

  void RewriteIf(bool (*wanted)(const FileShape&)) {
    for (size_t i = 0; i < files_.size(); ++i) {
      if (!taken_[i] && wanted(files_[i])) Take({i, 1});
    }
  }

  std::vector<Merge> Finish() && {
    std::ranges::sort(merges_, {}, &Merge::first);
    return std::move(merges_);
  }

 private:
  // The longest runs of files that are not taken and each smaller than `limit_bytes`.
  std::vector<Merge> RunsBelow(int64_t limit_bytes) const {
    std::vector<Merge> runs;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (taken_[i] || LiveBytes(files_[i]) >= limit_bytes) continue;
      if (runs.empty() || runs.back().first + runs.back().count != i) runs.push_back({i, 0});
      ++runs.back().count;
    }
    return runs;
  }

  void TakeUpToTarget(const Merge& run) {
    const size_t end = run.first + run.count;
    for (size_t first = run.first, next = first; first < end; first = next) {
      for (int64_t bytes = 0; next < end && bytes + LiveBytes(files_[next]) <= kTargetFileBytes;) {
        bytes += LiveBytes(files_[next++]);
      }
      if (next - first > 1) Take({first, next - first});
    }
  }

  void Take(const Merge& merge) {
    std::fill_n(taken_.begin() + static_cast<ptrdiff_t>(merge.first), merge.count, true);
    merges_.push_back(merge);
  }

  std::span<const FileShape> files_;
  std::vector<bool> taken_;
  std::vector<Merge> merges_;
};

}  // namespace

std::vector<Merge> PlanUpkeep(std::span<const FileShape> files) {
  Planner planner(files);
  planner.MergeToTarget();
  planner.MergeTiers();
  planner.Arrange(IsLargeAndUnarranged, kBackgroundSortBytes);
  planner.RewriteIf(DeletesCostMore);
  return std::move(planner).Finish();
}

// Merging toward the target would copy rows that are about to be replaced.
std::vector<Merge> PlanUpkeepUnderChurn(std::span<const FileShape> files) {
  Planner planner(files);
  planner.MergeTiers();
  planner.RewriteIf(IsHalfDeleted);
  return std::move(planner).Finish();
}

std::vector<Merge> PlanSmallFiles(std::span<const FileShape> files) {
  Planner planner(files);
  planner.MergeTiers();
  return std::move(planner).Finish();
}

std::vector<Merge> PlanEverything(std::span<const FileShape> files) {
  Planner planner(files);
  planner.MergeAll();
  planner.RewriteIf([](const FileShape&) { return true; });
  return std::move(planner).Finish();
}

std::vector<Merge> PlanPurge(std::span<const FileShape> files) {
  Planner planner(files);
  planner.RewriteIf(HasDeletes);
  return std::move(planner).Finish();
}

std::vector<Merge> PlanFullMerge(std::span<const FileShape> files) {
  Planner planner(files);
  planner.Arrange(IsSmallOrUnarranged, kFullSortBytes);
  planner.MergeAll();
  planner.RewriteIf(HasDeletes);
  return std::move(planner).Finish();
}

}  // namespace weir::optimizer
