#include "queue/queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "support/errors.h"
#include "table/transaction.h"
#include "test_queue.h"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;
using test::Produced;
using test::TestQueue;

void Delete(const TestQueue& test, TopicPartition from, const std::vector<int64_t>& offsets) {
  std::vector<table::RowId> rows;
  rows.reserve(offsets.size());
  for (const int64_t offset : offsets)
    rows.push_back(table::MakeRowId(from.partition, Offset(offset)));
  table::Transaction transaction(test.store());
  transaction.Delete(test.TableOf(from), rows);
  transaction.Commit();
}

Produced RandomMessage(std::mt19937& random) {
  const std::vector<std::optional<std::string>> bytes = {std::nullopt, "", "k",
                                                         std::string("\0\xff", 2)};
  const auto some_bytes = [&] { return bytes[random() % bytes.size()]; };
  Produced message{.key = some_bytes(), .timestamp_ms = static_cast<int64_t>(random() % 500)};
  switch (random() % 5) {
    case 0:
      message.value = some_bytes();
      break;
    case 1:
      message.value = fmt::format(R"({{"n": "text", "f{}":1.50}})", random() % 4);
      break;
    default:
      message.value = fmt::format(R"({{"n":{}}})", random() % 1000);
  }
  for (auto left = random() % 3; left > 0; --left) message.headers.emplace_back("h", some_bytes());
  return message;
}

// Compares reads and searches by time with a list of what was produced and not deleted.
void ExpectMatches(const TestQueue& test, TopicPartition id, const test::Messages& model,
                   std::mt19937& random) {
  ASSERT_TRUE(test.ReadAll(id) == model);
  if (model.empty()) return;
  const auto from = model.begin() + static_cast<ptrdiff_t>(random() % model.size());
  ASSERT_TRUE(test.ReadAll(id, Offset(from->first)) == test::Messages(from, model.end()));

  const auto time_of = [](const auto& each) { return each.second.timestamp_ms; };
  const auto first = std::ranges::find_if(
      model, [&](const auto& each) { return time_of(each) >= time_of(*from); });
  EXPECT_EQ(test.queue->FindTime(id, time_of(*from), Isolation::kReadCommitted)->offset.value(),
            first->first);
  EXPECT_EQ(test.queue->FindLatestTime(id, Isolation::kReadCommitted)->offset.value(),
            std::ranges::max_element(model, {}, time_of)->first);
  EXPECT_FALSE(test.queue->FindTime(id, 500, Isolation::kReadCommitted));
}

TEST(Queue, GivesBackWhatWasProducedWhereverItNowLies) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    TestQueue test({.hot_bytes = seed % 3 * 2_KiB, .replay_bytes = seed % 2 * 1_MiB});
    const TableId table = test.Create("t", 3).table;
    std::vector<test::Messages> models(3);
    // The first record makes it a JSON table, so others go to both sides.
    const Produced first{.value = R"({"n":0})", .timestamp_ms = 0};
    models[0] = {{test.Produce({table}, {first}).value(), first}};

    for (int step = 0; step < 40; ++step) {
      const TopicPartition id{table, PartitionId(static_cast<int32_t>(random() % 3))};
      test::Messages& model = models[id.partition.value()];
      const auto choice = random() % 10;
      if (choice == 0) {
        test.store().Checkpoint();
      } else if (choice == 1) {
        test.Restart();
      } else if (choice == 2 && !model.empty()) {
        const auto doomed =
            model.end() - 1 - static_cast<ptrdiff_t>(random() % 2 * (random() % model.size()));
        Delete(test, id, {doomed->first});
        model.erase(doomed);
      } else {
        std::vector<Produced> messages(1 + random() % 8);
        for (Produced& message : messages) message = RandomMessage(random);
        int64_t offset = test.Produce(id, messages).value();
        for (const Produced& message : messages) model.emplace_back(offset++, message);
      }
      ASSERT_NO_FATAL_FAILURE(ExpectMatches(test, id, model, random));
    }
  }
}

TEST(Queue, ServesHotBatchesAsTheyCameUntilTheyAreEvicted) {
  TestQueue test({.hot_bytes = 4_KiB});
  const TopicPartition id = test.Create("t");
  const std::vector<Produced> batch = {{std::string(1_KiB, 'a')}};
  test.Produce(id, batch);
  const ReadRequest first{.partition = id, .max_bytes = 1};
  EXPECT_EQ(test.queue->Read(first, Effort::kHot).value().at(0).wire.view(), test::WireOf(batch));

  for (int i = 0; i < 4; ++i) test.Produce(id, batch);
  EXPECT_FALSE(test.queue->Read(first, Effort::kHot));
  EXPECT_EQ(test.queue->Read(first, Effort::kDecoded).value().at(0).end, Offset(1));
}

TEST(Queue, KeepsFewHotBatchesWhileNobodyReads) {
  for (const bool is_read : {true, false}) {
    TestQueue test({.hot_bytes = 64_MiB});
    const TopicPartition id = test.Create("t");
    const ReadRequest first{.partition = id, .max_bytes = 1};
    for (int i = 0; i < 12; ++i) {
      test.Produce(id, {{std::string(512_KiB, 'a')}});
      if (is_read) test.queue->Read(first, Effort::kHot);
      test.disk.clock.Advance(std::chrono::seconds(5));
    }
    EXPECT_EQ(test.queue->Read(first, Effort::kHot).has_value(), is_read);
  }
}

TEST(Queue, DecodesARowGroupOnceForAllWhoReadIt) {
  TestQueue test({.hot_bytes = 0});
  const TopicPartition id = test.Create("t");
  test.Produce(id, {{"a"}, {"b"}, {"c"}});
  test.store().Checkpoint();
  const ReadRequest last{.partition = id, .from = Offset(2), .max_bytes = 1};

  EXPECT_FALSE(test.queue->Read(last, Effort::kDecoded));
  EXPECT_EQ(test.queue->Read({.partition = id, .max_bytes = 1}, Effort::kAny)->back().end,
            Offset(1));
  EXPECT_EQ(test.queue->Read(last, Effort::kDecoded).value().at(0).base, Offset(2));
}

TEST(Queue, ReadsAcrossRowGroupsAndWindowsWithHiddenRows) {
  TestQueue test({.hot_bytes = 0});
  const TopicPartition id = test.Create("t");
  for (int first = 0; first < 130'000; first += 10'000) {
    std::vector<Produced> messages(10'000);
    for (int i = 0; i < 10'000; ++i) messages[i].value = std::to_string(first + i);
    test.Produce(id, messages);
  }
  test.store().Checkpoint();
  Delete(test, id, {65'535, 65'536, 129'998});

  const test::Messages read = test.ReadAll(id);
  EXPECT_EQ(read.size(), 129'997);
  EXPECT_EQ(read[read.size() - 2].first, 129'997);
  EXPECT_TRUE(std::ranges::all_of(
      read, [](const auto& each) { return each.second.value == std::to_string(each.first); }));
}

TEST(Queue, WakesAWatcherOnceAndOnlyForItsPartitions) {
  TestQueue test;
  const TopicPartition watched = test.Create("t", 2);
  int wakes = 0;
  const Version seen = test.queue->version();
  const auto watch = test.queue->Watch({&watched, 1}, seen, [&] { ++wakes; });

  test.Produce({watched.table, PartitionId(1)}, {{"other"}});
  EXPECT_EQ(wakes, 0);
  test.Produce(watched, {{"a"}});
  test.Produce(watched, {{"b"}});
  EXPECT_EQ(wakes, 1);

  const auto late = test.queue->Watch({&watched, 1}, seen, [&] { ++wakes; });
  EXPECT_EQ(wakes, 2);
}

TEST(Cursor, FollowsNewRecordsAndPartitionsUntilTheTableIsDropped) {
  TestQueue test;
  const TopicPartition id = test.Create("t");
  test.Produce(id, {{"old"}});
  Cursor cursor(*test.queue, id.table, Cursor::Start::kEnd);
  std::vector<std::string> seen;
  const auto add = [&](PartitionId, Offset, const codec::Record& record) {
    seen.emplace_back(*record.value);
  };
  EXPECT_EQ(cursor.Poll(0ms, add), 0);

  GrowTopic(test.store(), test.TableOf(id), 2, false);
  const std::jthread producer([&] { test.Produce({id.table, PartitionId(1)}, {{"new"}}); });
  EXPECT_EQ(cursor.Poll(10min, add), 1);
  EXPECT_THAT(seen, testing::ElementsAre("new"));

  DeleteTopic(test.store(), test.TableOf(id));
  EXPECT_THAT([&] { cursor.Poll(0ms, add); }, test::Fails(ErrorKind::kNotFound, "dropped"));
}

TEST(Cleaner, RetentionHidesOldRecordsAndDeletesOnlyARawTablesRows) {
  TestQueue test;
  const int64_t now_ms = ToMillis(test.disk.clock.Now());
  const TopicPartition json = test.Create("json", 1, {{"retention.ms", "1000"}});
  const TopicPartition raw = test.Create("raw", 1, {{"retention.ms", "1000"}});
  test.Produce(json, {{R"({"n":1})", {}, {}, now_ms - 1001}, {R"({"n":2})", {}, {}, now_ms}});
  test.Produce(raw, {{"a", {}, {}, now_ms - 1001}, {"b", {}, {}, now_ms}});

  test.queue->Maintain();
  test.Restart();
  EXPECT_EQ(test.Show(json), R"(1={"n":2})");
  EXPECT_EQ(test.Show(raw), "1=b");
  const auto rows = [&](TopicPartition id) {
    return test.TableOf(id)->Read(test.store().PinLatest(), table::Side::kRows).VisibleRowCount();
  };
  EXPECT_EQ(rows(json), 2);
  EXPECT_EQ(rows(raw), 1);

  test.disk.clock.Advance(2s);
  test.queue->Maintain();
  EXPECT_EQ(test.queue->ExtentOf(raw)->start, Offset(2));
}

TEST(Cleaner, RetentionBytesKeepsTheNewestRecords) {
  TestQueue test;
  const TopicPartition id = test.Create("t", 1, {{"retention.bytes", "20000"}});
  test.Produce(id, std::vector<Produced>(100, {std::string(1000, 'a')}));
  test.queue->Maintain();
  EXPECT_THAT(test.queue->ExtentOf(id)->start.value(),
              testing::AllOf(testing::Ge(80), testing::Lt(95)));
}

TEST(Cleaner, CompactionKeepsEachKeysLastRecordAndTombstonesForAWhile) {
  TestQueue test;
  const TopicPartition id =
      test.Create("t", 1, {{"cleanup.policy", "compact"}, {"delete.retention.ms", "5000"}});
  test.Produce(id, {{"a", "k1"}, {"b", "k2"}, {"c", "k1"}, {std::nullopt, "k2"}});

  test.queue->Maintain();
  test.disk.clock.Advance(4s);
  test.queue->Maintain();
  EXPECT_EQ(test.Show(id), "2=c 3=null");

  test.disk.clock.Advance(1s);
  test.queue->Maintain();
  EXPECT_EQ(test.Show(id), "2=c");

  test.Produce(id, {{"d", "k1"}});
  test.queue->Maintain();
  EXPECT_EQ(test.Show(id), "4=d");
}

TEST(Cleaner, CompactionWaitsOutTheMinimumLag) {
  TestQueue test;
  const int64_t now_ms = ToMillis(test.disk.clock.Now());
  const TopicPartition id =
      test.Create("t", 1, {{"cleanup.policy", "compact"}, {"min.compaction.lag.ms", "1000"}});
  test.Produce(id, {{"a", "k", {}, now_ms}, {"b", "k", {}, now_ms}});
  test.queue->Maintain();
  EXPECT_EQ(test.Show(id), "0=a 1=b");
  test.disk.clock.Advance(1s);
  test.queue->Maintain();
  EXPECT_EQ(test.Show(id), "1=b");
}

}  // namespace
}  // namespace weir::queue
