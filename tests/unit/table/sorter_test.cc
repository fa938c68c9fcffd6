#include "table/files/sorter.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <random>

#include "base/units.h"
#include "base/unwrap.h"
#include "support/sim_file_system.h"
#include "table/batches.h"
#include "table/files/own_files.h"

namespace weir::table {
namespace {

// std::optional puts nothing first, as the order does.
using TextAndNumber = std::pair<std::optional<std::string>, int64_t>;

std::vector<TextAndNumber> RandomPairs(std::mt19937_64& random, size_t count) {
  std::vector<TextAndNumber> pairs(count);
  for (auto& [text, number] : pairs) {
    number = static_cast<int64_t>(random()) >> (random() % 64);
    if (random() % 8 == 0) continue;
    text.emplace(random() % 2 * 9, 'x');
    for (size_t size = random() % 3; size > 0; --size) *text += "\0\1a\xff"[random() % 4];
  }
  return pairs;
}

BatchStream StreamOfPairs(std::span<const TextAndNumber> pairs) {
  return [pairs]() mutable -> Batch {
    if (pairs.empty()) return nullptr;
    arrow::BinaryBuilder texts;
    arrow::Int64Builder numbers;
    for (; !pairs.empty() && numbers.length() < 100; pairs = pairs.subspan(1)) {
      Unwrap(pairs[0].first ? texts.Append(*pairs[0].first) : texts.AppendNull());
      Unwrap(numbers.Append(pairs[0].second));
    }
    const int64_t count = numbers.length();
    return arrow::RecordBatch::Make(arrow::schema({{"t", arrow::binary()}, {"n", arrow::int64()}}),
                                    count, {Unwrap(texts.Finish()), Unwrap(numbers.Finish())});
  };
}

std::vector<TextAndNumber> PairsOf(const BatchStream& next) {
  std::vector<TextAndNumber> pairs;
  while (const Batch rows = next()) {
    const arrow::BinaryArray texts(rows->column_data(0));
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      pairs.emplace_back(std::nullopt, Int64Column(*rows, 1)[row]);
      if (texts.IsValid(row)) pairs.back().first = texts.GetString(row);
    }
  }
  return pairs;
}

TEST(Sorter, AgreesWithSortingInMemoryHoweverManyRunsThereAre) {
  const SortKeys keys({0, 1});
  for (const size_t count : {0, 1, 2'000, 20'000}) {
    for (const size_t memory_bytes : {128_KiB, 1_GiB}) {
      std::mt19937_64 random(count);
      std::vector<TextAndNumber> pairs = RandomPairs(random, count);
      test::SimFileSystem files;
      const auto sorted =
          PairsOf(SortOnDisk(files, StreamOfPairs(pairs), keys, {"/sort", memory_bytes}));
      std::ranges::sort(pairs);
      EXPECT_EQ(sorted, pairs) << count << " rows in " << memory_bytes;
      EXPECT_TRUE(files.List("/sort").empty());
    }
  }
}

TEST(Sorter, MergesInSeveralPassesWhenThereAreTooManyRuns) {
  std::mt19937_64 random(1);
  std::vector<TextAndNumber> pairs = RandomPairs(random, 6'600);
  test::SimFileSystem files;
  const SortKeys keys({0, 1});
  const auto sorted = PairsOf(SortOnDisk(files, StreamOfPairs(pairs), keys, {"/sort", 2_KiB}));
  std::ranges::sort(pairs);
  EXPECT_EQ(sorted, pairs);
}

TEST(OwnFiles, AreToldFromThoseOfEngines) {
  const std::string uuid = "0f0e0d0c-0b0a-4908-8706-050403020100";
  for (const std::string& name :
       {uuid + ".parquet", uuid + ".s37.parquet", uuid + "-w1f2e3d4c.s37.parquet",
        uuid + "-deletes.parquet", "00012-" + uuid + ".metadata.json", std::string("77-m12.avro"),
        std::string("snap-77.avro")}) {
    EXPECT_TRUE(IsOwnFileName(name)) << name;
  }
  for (const std::string& name : {"00000-0-" + uuid + ".parquet", uuid + "-m0.avro",
                                  "snap-77-1-" + uuid + ".avro", uuid, std::string()}) {
    EXPECT_FALSE(IsOwnFileName(name)) << name;
  }
}

}  // namespace
}  // namespace weir::table
