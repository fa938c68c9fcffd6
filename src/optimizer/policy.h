// Decides which data files to rewrite, from their shapes alone.
//
// Only neighbours merge, so each file keeps one range of offsets and times. Small files climb size
// tiers, eight at a time. A file past the last tier is rewritten once more, when it and its
// neighbours add up to the target, and after that only to drop deleted rows or to arrange it.
//
// Every rewrite arranges what it writes as the table wants it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"

namespace weir::optimizer {

inline constexpr int64_t kTargetFileBytes = 128_MiB;

// Where the last tier ends.
inline constexpr int64_t kSmallFileBytes = 4_MiB;

struct FileShape {
  int64_t size_bytes = 0;
  int64_t rows = 0;
  int64_t deleted_rows = 0;
  bool arranged = true;
  int64_t reads = 0;  // By scans that had to pass over its deleted rows.
};

// Files to rewrite as one.
struct Merge {
  size_t first = 0;
  size_t count = 0;

  bool operator==(const Merge&) const = default;
};

// `files` are oldest first. The merges are in that order, and share no file.

// What is worth its cost while files keep coming. A merge of large files stays in the plan as more
// files come, so it can run beside later merges of small ones.
std::vector<Merge> PlanUpkeep(std::span<const FileShape> files);

// The same while rows are being replaced quickly. A rewrite then waits until it drops as many rows
// as it copies, so that all rewrites together cost no more than the writes did.
std::vector<Merge> PlanUpkeepUnderChurn(std::span<const FileShape> files);

// Only the tiers, for files that will not be kept long.
std::vector<Merge> PlanSmallFiles(std::span<const FileShape> files);

// Every file, in merges of bounded size.
std::vector<Merge> PlanEverything(std::span<const FileShape> files);

// What leaves no deleted rows.
std::vector<Merge> PlanPurge(std::span<const FileShape> files);

// What leaves few files, all arranged, and no deleted rows.
std::vector<Merge> PlanFullMerge(std::span<const FileShape> files);

}  // namespace weir::optimizer
