// Applies a policy to the files that may be merged with each other, and makes commits of the
// result.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "optimizer/budget.h"
#include "optimizer/survey.h"

namespace weir::optimizer {

// Not the changes, which have no deleted rows and leave by whole files.
inline constexpr std::array kLastingSides = {table::Side::kRows, table::Side::kErrors,
                                             table::Side::kFences};

// A merge of this much takes about a second.
inline constexpr int64_t kQuickJobBytes = 16_MiB;

// For one table::RewriteFiles(). Holds no file, so that those it names can be removed once merged.
struct Job {
  std::vector<std::string> locations;
  int64_t size_bytes = 0;
  table::Ordering ordering = table::Ordering::kWithinWindows;
};

using Policy = std::vector<Merge> (*)(std::span<const FileShape>);

// Each Iceberg partition is planned as if it were a table, and so are its files that consumers no
// longer read. Small merges of different partitions share a job, and stay within kQuickJobBytes,
// since a commit rewrites the manifests that they share.
std::vector<Job> PlanByPartition(const std::vector<SurveyedFile>& files, Policy policy);

// Merges only files whose newest rows lie between the same two of `period_ends`, which rise.
std::vector<Job> PlanByPeriod(const std::vector<SurveyedFile>& files,
                              std::span<const Version> period_ends, Policy policy);

// False, with nothing changed, if one of its files is no longer live.
bool Run(const Job& job, table::Table& table, table::Side side, Meter& meter);

// Of the rows in a file.
iceberg::IntegerBounds VersionsOf(const SurveyedFile& file);

}  // namespace weir::optimizer
