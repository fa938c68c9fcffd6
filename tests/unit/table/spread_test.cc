// A busy topic on three nodes, which decode and write their own partitions.
#include "table/spread/spread.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <thread>

#include "base/metrics.h"
#include "support/test_cluster.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using test::Records;

const TableName kSpreadTable{"main", "t"};
constexpr int kSpreadPartitions = 6;

// A topic is then busy from 4 KiB on.
constexpr size_t kTailBytes = 256_KiB;

// Of all nodes together.
class Counted {
 public:
  explicit Counted(std::string name) : name_(std::move(name)), start_(Read()) {}
  int64_t since() const { return Read() - start_; }

 private:
  int64_t Read() const {
    const std::string text = metrics::Render({});
    const size_t line = text.find("\n" + name_ + " ");
    return line == std::string::npos
               ? 0
               : std::llround(std::stod(text.substr(line + name_.size() + 2)));
  }

  const std::string name_;
  const int64_t start_;
};

TableDefinition Declared() {
  return {.name = kSpreadTable,
          .partitions = kSpreadPartitions,
          .format = codec::Format::kJson,
          .declared = Schema::Declare({{.name = "n", .type = {TypeKind::kLong}},
                                       {.name = "at", .type = {TypeKind::kTimestampTz}},
                                       {.name = "x", .type = {TypeKind::kDouble}}}),
          .watermark = {.column = "at", .idle = std::chrono::seconds(2)}};
}

// The cluster, and what its topic should hold.
class BusyTopic {
 public:
  explicit BusyTopic(const TableDefinition& definition, uint64_t seed = 0,
                     StoreOptions options = {.tail_bytes = kTailBytes, .background_work = false})
      : nodes(3, std::move(options)), random_(seed) {
    Transaction create(nodes[0]);
    create.CreateTable(definition);
    create.Commit();
    watermark.Follow(definition.watermark, definition.partitions, nodes.clock.Now());
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  TablePtr On(size_t node) const { return nodes[node].definitions()->FindTable(kSpreadTable); }
  Records ReadOn(size_t node) const {
    const TablePtr table = On(node);
    return test::RecordsAt(nodes[node].PinLatest(), table);
  }

  // Some records fit nowhere, and the rest are printed in several styles.
  void Produce(size_t node, int partition, int count = 100) {
    std::vector<std::string> values;
    std::optional<int> latest;
    while (std::ssize(values) < count) {
      const int n = ++records_made_;
      const int second = (n / 50) + Below(30);
      if (Below(25) == 0) {
        values.push_back(fmt::format(R"({{"n":"misfit {}"}})", n));
        continue;
      }
      values.push_back(fmt::format(R"({{"n": {},"at":"1970-01-01T{:02}:{:02}:{:02}Z","x":{}}})", n,
                                   second / 3600, second / 60 % 60, second % 60,
                                   std::array{"1.5", "1.50", "2", "1e3"}.at(Below(4))));
      latest = std::max(latest.value_or(0), second);
    }
    const log::AppendOutcome outcome = Produce(node, partition, values);
    if (!latest || partition >= std::ssize(watermark.partitions())) return;
    watermark.Observe(PartitionId(partition), FromMillis(*latest * 1000), outcome.version,
                      outcome.time);
  }

  log::AppendOutcome Produce(size_t node, int partition, const std::vector<std::string>& values) {
    const PartitionId id(partition);
    log::AppendOutcome outcome =
        nodes[node].Commit({RecordsEntry(On(node)->id(), id, {test::BatchOf(values)})});
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      model[MakeRowId(id, outcome.first_offset + i)] = values[i];
    }
    return outcome;
  }

  // 600 records.
  void ProduceToAll(size_t node = 0) {
    for (int partition = 0; partition < kSpreadPartitions; ++partition) Produce(node, partition);
  }

  void DecodeAhead() const {
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (nodes.is_running(node)) On(node)->spread().DecodeAhead();
    }
  }

  // As another engine finds it.
  Records Lake() {
    const auto catalog = nodes.journal.OpenCatalog(nodes[Running()].cluster().id());
    return test::RecordsInLake(nodes.files, *catalog, kSpreadTable);
  }

  size_t Running() {
    while (true) {
      if (const size_t node = Below(3); nodes.is_running(node)) return node;
    }
  }

  test::TestCluster nodes;
  Records model;
  Watermark watermark;

 private:
  std::mt19937_64 random_;
  int records_made_ = 0;
};

class SpreadTest : public testing::Test {
 protected:
  const Counted in_order_{"weir_decoded_records_total"};
  const Counted in_shares_{"weir_share_decoded_records_total"};
  const Counted spread_flushes_{"weir_spread_flushes_total"};
};

TEST_F(SpreadTest, DecodesEachRecordOnceAndCommitsAllSharesInOneSnapshot) {
  BusyTopic topic(Declared());
  topic.ProduceToAll();
  topic.DecodeAhead();
  EXPECT_EQ(in_shares_.since(), 600);
  for (size_t node = 0; node < 3; ++node) EXPECT_GT(topic.On(node)->spread().memory_bytes(), 0);
  topic.ProduceToAll(1);
  EXPECT_EQ(topic.On(0)->Stats().rows, 1200);

  topic.On(2)->Flush();

  EXPECT_EQ(in_shares_.since(), 1200);
  EXPECT_EQ(topic.Lake(), topic.model);
  EXPECT_EQ(topic.On(0)->Lake(Side::kRows)->snapshots().size(), 1);
  EXPECT_EQ(topic.On(0)->LakeFiles(Side::kRows).size(), 3);
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_EQ(topic.ReadOn(node), topic.model);
    EXPECT_EQ(topic.On(node)->spread().memory_bytes(), 0);
    EXPECT_EQ(topic.On(node)->CurrentWatermark().Serialize(), topic.watermark.Serialize());
  }
  EXPECT_EQ(in_order_.since(), 0);
}

TEST_F(SpreadTest, LeavesAQuietTopicToOneNode) {
  BusyTopic topic(Declared());
  for (int partition = 0; partition < kSpreadPartitions; ++partition) {
    topic.Produce(0, partition, 20);
    topic.nodes.Advance(2 * spread::Runs::kPeriod);
  }
  topic.DecodeAhead();
  topic.On(1)->Flush();
  EXPECT_EQ(in_shares_.since(), 0);
  EXPECT_EQ(topic.On(1)->LakeFiles(Side::kRows).size(), 1);
}

TEST_F(SpreadTest, SpreadsOnBothSidesOfADelete) {
  BusyTopic topic(Declared());
  topic.ProduceToAll();
  {
    Transaction transaction(topic.nodes[1]);
    const RowId row = topic.model.begin()->first;
    transaction.Delete(topic.On(1), {&row, 1});
    transaction.Commit();
    topic.model.erase(row);
  }
  topic.ProduceToAll();
  topic.DecodeAhead();
  const Counted by_the_flush("weir_decoded_records_total");

  topic.On(2)->Flush();

  EXPECT_EQ(spread_flushes_.since(), 2);
  EXPECT_EQ(by_the_flush.since(), 0);
  EXPECT_EQ(topic.Lake(), topic.model);
}

TEST_F(SpreadTest, GivesTheOthersThePartitionsOfANodeThatHasGone) {
  BusyTopic topic(Declared());
  topic.ProduceToAll();
  topic.DecodeAhead();
  topic.nodes.Kill(0);
  topic.On(1)->Flush();
  EXPECT_EQ(topic.Lake(), topic.model);
  EXPECT_EQ(topic.On(1)->LakeFiles(Side::kRows).size(), 2);

  topic.ProduceToAll(1);
  topic.nodes.Start(0);
  topic.On(0)->Flush();
  EXPECT_EQ(topic.Lake(), topic.model);
  EXPECT_EQ(spread_flushes_.since(), 2);
  EXPECT_EQ(in_order_.since(), 0);
}

TEST_F(SpreadTest, WritesTheShareOfANodeThatFailsToAnswer) {
  BusyTopic topic(Declared());
  const auto mute =
      cluster::SharedCluster(topic.nodes.journal.Join({.name = "mute"}), topic.nodes.files,
                             {.warehouse = "/warehouse", .on_expelled = [] { Fatal("put out"); }});
  const auto log = mute->OpenLog({}, {.reader = [](log::Record&) {}});
  mute->SetStage(cluster::Node::Stage::kServing);
  topic.ProduceToAll();

  topic.On(0)->Flush();

  EXPECT_EQ(topic.Lake(), topic.model);
  EXPECT_EQ(topic.On(0)->LakeFiles(Side::kRows).size(), 4);
  EXPECT_EQ(in_shares_.since(), 600);
}

TEST_F(SpreadTest, SpreadsATopicThatItsFirstRecordMadeRaw) {
  BusyTopic topic({.name = kSpreadTable, .partitions = kSpreadPartitions});
  const auto produce = [&] {
    for (int partition = 0; partition < kSpreadPartitions; ++partition) {
      topic.Produce(0, partition, {std::string(5000, static_cast<char>('a' + partition))});
    }
  };
  produce();
  topic.On(0)->Flush();
  EXPECT_EQ(spread_flushes_.since(), 0);
  produce();
  topic.On(0)->Flush();

  // The others have read nothing, and know from that request.
  produce();
  topic.DecodeAhead();
  EXPECT_EQ(in_shares_.since(), 2 * kSpreadPartitions);
  EXPECT_EQ(topic.On(0)->CurrentLayout(Side::kRows).format, codec::Format::kRaw);
  topic.On(0)->Flush();
  EXPECT_EQ(in_order_.since(), kSpreadPartitions);
  EXPECT_EQ(topic.ReadOn(1), topic.model);
}

// The first record of CSV gives each column its place.
TEST_F(SpreadTest, DecodesInOrderARunThatChangesTheDecodersState) {
  BusyTopic topic({.name = kSpreadTable,
                   .partitions = kSpreadPartitions,
                   .format = codec::Format::kCsv,
                   .declared = test::NumbersSchema()});
  for (const int spread_flushes : {0, 1}) {
    for (int partition = 0; partition < kSpreadPartitions; ++partition) {
      topic.Produce(0, partition, std::vector<std::string>(500, "12345"));
    }
    topic.DecodeAhead();
    topic.On(1)->Flush();
    EXPECT_EQ(spread_flushes_.since(), spread_flushes);
    EXPECT_EQ(topic.ReadOn(2), topic.model);
  }
}

TEST_F(SpreadTest, HoldsWritersAndLeavesInTheLogWhatItHasNoRoomFor) {
  BusyTopic topic(Declared());
  for (int round = 0; round < 40; ++round) {
    topic.ProduceToAll();
    topic.DecodeAhead();
  }
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_LT(topic.On(node)->spread().memory_bytes(), kTailBytes * 3 / 2);
    EXPECT_FALSE(topic.nodes[node].ingest_budget().TryReserve(1)) << "writers are not held";
  }
  EXPECT_LT(in_shares_.since(), std::ssize(topic.model));

  // It is no home's turn by age, but a node that is short of memory flushes.
  topic.nodes[1].Maintain();
  EXPECT_EQ(in_shares_.since(), std::ssize(topic.model));
  EXPECT_EQ(topic.Lake(), topic.model);
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_EQ(topic.nodes[node].ingest_budget().used_bytes(), 0);
  }
}

TEST_F(SpreadTest, KeepsItsFilesThroughSweepsWhileFlushesRace) {
  BusyTopic topic(Declared(), 0, {.tail_bytes = kTailBytes});
  {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (size_t node = 0; node < 3; ++node) {
      threads.emplace_back([table = topic.On(node)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          table->Flush();
          table->RemoveUnusedFiles({});
        }
      });
    }
    for (int round = 0; round < 30; ++round) topic.ProduceToAll(round % 3);
  }
  topic.On(0)->Flush();
  EXPECT_GT(spread_flushes_.since(), 0);
  EXPECT_EQ(topic.Lake(), topic.model);
  for (size_t node = 0; node < 3; ++node) EXPECT_EQ(topic.ReadOn(node), topic.model);
}

// Seeded work on any node, against the model.
class Trial {
 public:
  explicit Trial(uint64_t seed) : may_grow_(seed % 2 == 0), topic_(Declared(), seed) {}

  void Step() {
    topic_.nodes.Advance(std::chrono::milliseconds(Below(20) == 0 ? 11'000 : Below(900)));
    const size_t node = topic_.Running();
    const TablePtr table = topic_.On(node);
    const int choice = Below(40);
    if (choice < 20)
      return topic_.Produce(node, Below(table->definition()->partitions), 1 + Below(99));
    if (choice < 26) return table->spread().DecodeAhead();
    if (choice < 29) return Flush(*table);
    if (choice < 30) return topic_.nodes[node].Checkpoint();
    if (choice < 32) return CheckRead(node);
    if (choice < 34) return Change(node, table);
    if (choice < 35) return Tidy(*table);
    if (choice < 37) return topic_.nodes[node].Maintain();
  }

  void KillOrStart() {
    const size_t node = Below(3);
    if (!topic_.nodes.is_running(node)) return topic_.nodes.Start(node);
    if (topic_.nodes.is_running((node + 1) % 3)) topic_.nodes.Kill(node);
  }

  void End() {
    Flush(*topic_.On(topic_.Running()));
    for (size_t node = 0; node < 3; ++node) {
      if (topic_.nodes.is_running(node)) CheckRead(node);
    }
  }

 private:
  int Below(int limit) { return topic_.Below(limit); }

  void Flush(Table& table) {
    table.Flush();
    EXPECT_EQ(topic_.Lake(), topic_.model);
    if (may_grow_) return;
    EXPECT_EQ(table.CurrentWatermark().AtLastCommit(), topic_.watermark.AtLastCommit());
  }

  void CheckRead(size_t node) {
    const TableStats stats = topic_.On(node)->Stats();
    EXPECT_EQ(stats.rows + stats.error_rows, std::ssize(topic_.model));
    EXPECT_EQ(topic_.ReadOn(node), topic_.model);
  }

  void Change(size_t node, const TablePtr& table) {
    Transaction transaction(topic_.nodes[node]);
    const int choice = Below(4);
    if (choice == 0) {
      transaction.AddColumns(table,
                             {{.name = fmt::format("c{}", ++columns_), .type = {TypeKind::kLong}}});
    } else if (choice == 1 && may_grow_) {
      transaction.AlterTable(table, [](TableDefinition& definition) { ++definition.partitions; });
    } else {
      std::erase_if(topic_.model, [&](const auto& record) {
        if (Below(40) != 0) return false;
        transaction.Delete(table, {&record.first, 1});
        return true;
      });
    }
    transaction.Commit();
  }

  void Tidy(Table& table) {
    std::vector<std::string> locations;
    for (const LakeFile& file : table.LakeFiles(Side::kRows)) {
      if (Below(3) > 0) locations.push_back(file.file->location);
    }
    table.MergeFiles(Side::kRows, locations);
    table.ExpireSnapshots(topic_.nodes.clock.Now());
    table.RemoveUnusedFiles({});
  }

  const bool may_grow_;
  BusyTopic topic_;
  int columns_ = 0;
};

TEST_F(SpreadTest, HoldsWhatTheModelDoesThroughChangesAndLostNodes) {
  for (uint64_t seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial trial(seed);
    for (int step = 1; step <= 150 && !HasFailure(); ++step) {
      trial.Step();
      if (step % 20 == 0) trial.KillOrStart();
    }
    trial.End();
  }
  EXPECT_GT(spread_flushes_.since(), 30);
}

}  // namespace
}  // namespace weir::table
