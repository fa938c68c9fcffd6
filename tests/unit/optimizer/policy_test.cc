#include "optimizer/policy.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace weir::optimizer {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Files = std::vector<FileShape>;

// Each pair is a count and a size.
Files FilesOf(std::initializer_list<std::pair<size_t, size_t>> runs) {
  Files files;
  for (const auto& [count, bytes] : runs) {
    files.insert(files.end(), count, {static_cast<int64_t>(bytes), 100});
  }
  return files;
}

// A table whose files take 4 KiB beyond their rows, one byte each.
struct Simulation {
  static constexpr int64_t kFooterBytes = 4_KiB;

  void Flush(int64_t rows) {
    files.push_back({rows + kFooterBytes, rows});
    flushed_rows += rows;
    most_files = std::max(most_files, files.size());
    const std::vector<Merge> merges = PlanUpkeep(files);
    for (auto merge = merges.rbegin(); merge != merges.rend(); ++merge) Apply(*merge);
  }

  void Apply(const Merge& merge) {
    const auto first = files.begin() + static_cast<ptrdiff_t>(merge.first);
    const auto end = first + static_cast<ptrdiff_t>(merge.count);
    int64_t rows = 0;
    for (auto file = first; file != end; ++file) rows += file->rows;
    *first = {rows + kFooterBytes, rows};
    files.erase(first + 1, end);
    rewritten_rows += rows;
  }

  Files files;
  size_t most_files = 0;
  int64_t flushed_rows = 0;
  int64_t rewritten_rows = 0;
};

TEST(Upkeep, WaitsForEightFilesOfATier) {
  EXPECT_THAT(PlanUpkeep({}), IsEmpty());
  EXPECT_THAT(PlanUpkeep(FilesOf({{7, 1_MiB}, {7, 200_KiB}, {7, 5_KiB}})), IsEmpty());
  EXPECT_THAT(PlanUpkeep(FilesOf({{1, 1_MiB}, {8, 5_KiB}})), ElementsAre(Merge{1, 8}));
  EXPECT_THAT(PlanUpkeep(FilesOf({{8, 1_MiB}, {2, 5_KiB}})), ElementsAre(Merge{0, 10}));
}

TEST(Upkeep, CopiesOnWriteOnceMergingOnReadHasCostAsMuch) {
  const auto rewrites = [](int64_t deleted_rows, int64_t reads) {
    return !PlanUpkeep(Files{{100_MiB, 1000, deleted_rows, true, reads}}).empty();
  };
  EXPECT_FALSE(rewrites(100, 70));
  EXPECT_TRUE(rewrites(100, 80));
  EXPECT_FALSE(rewrites(1, 400));
  EXPECT_TRUE(rewrites(1, 500));
  EXPECT_FALSE(rewrites(0, 1'000'000));
  EXPECT_TRUE(rewrites(200, 0));
}

TEST(Upkeep, ArrangesLargeFilesAtOnceAndLeavesSmallOnesToTheTiers) {
  Files files = FilesOf({{4, 100_MiB}, {2, 1_MiB}});
  for (const size_t place : {0, 1, 2, 4}) files[place].arranged = false;
  EXPECT_THAT(PlanUpkeep(files), ElementsAre(Merge{0, 2}, Merge{2, 1}));
  EXPECT_THAT(PlanFullMerge(files), ElementsAre(Merge{0, 3}, Merge{4, 2}));
}

TEST(Upkeep, MergesSmallFilesThatALargerOneHasCutOff) {
  EXPECT_THAT(PlanUpkeep(FilesOf({{2, 5_KiB}, {1, 8_MiB}, {1, 5_KiB}, {1, 8_MiB}, {2, 5_KiB}})),
              ElementsAre(Merge{0, 2}));
}

TEST(Upkeep, LeavesLargeFilesUntilTheyFillTheTarget) {
  EXPECT_THAT(PlanUpkeep(FilesOf({{15, 8_MiB}})), IsEmpty());
  EXPECT_THAT(PlanUpkeep(FilesOf({{5, 64_MiB}})), IsEmpty());
  EXPECT_THAT(PlanUpkeep(FilesOf({{1, 100_MiB}, {17, 8_MiB}, {8, 5_KiB}})),
              ElementsAre(Merge{1, 16}, Merge{18, 8}));
}

TEST(Upkeep, RewritesAFileOnceAFifthOfItIsDeleted) {
  const Files files = {{100_MiB, 100, 19}, {100_MiB, 100, 20}, {100_MiB, 100, 0}, {5_KiB, 1, 1}};
  EXPECT_THAT(PlanUpkeep(files), ElementsAre(Merge{1, 1}, Merge{3, 1}));
}

TEST(Upkeep, KeepsFewFilesWithLittleRewritingUnderFrequentFlushes) {
  for (const int64_t rows : {5'000, 50'000, 400'000}) {
    Simulation table;
    while (table.flushed_rows < static_cast<int64_t>(300_MiB)) table.Flush(rows);
    EXPECT_LT(table.most_files, 42) << rows;
    EXPECT_LT(table.rewritten_rows, 6 * table.flushed_rows) << rows;
  }
}

TEST(Upkeep, RewritesLargeFlushesAtMostOnce) {
  Simulation table;
  for (int i = 0; i < 200; ++i) table.Flush(6_MiB);
  EXPECT_LE(table.rewritten_rows, table.flushed_rows);
  EXPECT_LT(table.files.size(), 30);
}

TEST(Policies, NeverOverlapNorRewriteAFileForNothing) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Files files(random() % 200);
    for (FileShape& file : files) {
      file = {int64_t{1024} << (random() % 18), 100, random() % 9 == 0 ? 50 : 0};
    }
    for (const auto& merges : {PlanUpkeep(files), PlanFullMerge(files)}) {
      size_t free = 0;
      for (const Merge& merge : merges) {
        ASSERT_GE(merge.first, free);
        free = merge.first + merge.count;
        ASSERT_LE(free, files.size());
        ASSERT_TRUE(merge.count > 1 || files[merge.first].deleted_rows > 0);
      }
    }
  }
}

TEST(FullMerge, PacksNeighboursUpToTheTargetAndDropsEveryDeletedRow) {
  EXPECT_THAT(PlanFullMerge(FilesOf({{1, 5_KiB}})), IsEmpty());
  Files files = FilesOf({{2, 5_KiB}, {2, 90_MiB}, {5, 40_MiB}});
  files[3].deleted_rows = 1;
  EXPECT_THAT(PlanFullMerge(files),
              ElementsAre(Merge{0, 2}, Merge{3, 1}, Merge{4, 3}, Merge{7, 2}));
}

}  // namespace
}  // namespace weir::optimizer
