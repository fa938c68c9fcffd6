// What a table costs each node of a cluster, and what one node may not take from another.
#include <gmock/gmock.h>

#include <future>

#include "cluster/join.h"
#include "support/errors.h"
#include "support/test_cluster.h"
#include "table/dropped_tables.h"
#include "table/duties.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/locks.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using namespace std::chrono_literals;
using test::Fails;
using test::Values;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

const std::string kOne = R"({"n":1})";
const std::string kTwo = R"({"n":2})";

struct ManyNodes : testing::Test {
  explicit ManyNodes(StoreOptions options = {.background_work = false})
      : nodes(3, std::move(options)) {
    const auto definition = nodes[0].FindOrCreateTopic("t")->definition();
    while (!IsHome(nodes[home].cluster(), *definition)) ++home;
    away = (home + 1) % 3;
    third = (home + 2) % 3;
  }

  TablePtr On(size_t node) const { return nodes[node].definitions()->FindTopic("t"); }

  size_t TailBytesOn(size_t node) const {
    return On(node)->flusher().contents().Current()->MemoryBytes();
  }

  std::vector<std::string> DataFiles() {
    return nodes.files.List(ToPath(On(home)->flusher().data_files()[Side::kRows].directory()));
  }

  std::vector<std::string> LogObjects() {
    const std::string directory = fmt::format("/warehouse/{}", cluster::kLogDirectory);
    std::vector<std::string> objects;
    for (const std::string& shelf : nodes.files.List(directory)) {
      std::ranges::move(nodes.files.List(fmt::format("{}/{}", directory, shelf)),
                        std::back_inserter(objects));
    }
    return objects;
  }

  void MergeAndSweep(size_t node) {
    std::vector<std::string> all;
    for (const LakeFile& file : On(node)->LakeFiles(Side::kRows))
      all.push_back(file.file->location);
    ASSERT_TRUE(On(node)->MergeFiles(Side::kRows, all));
    On(node)->ExpireSnapshots(nodes.clock.Now());
    On(node)->RemoveUnusedFiles({});
  }

  void RemoveFirst(size_t node,
                   void (Transaction::*remove)(const TablePtr&, std::span<const RowId>)) const {
    Transaction transaction(nodes[node]);
    (transaction.*remove)(On(node), std::array{RowId(0)});
    transaction.Commit();
  }

  test::TestCluster nodes;
  size_t home = 0;
  size_t away = 0;
  size_t third = 0;
};

TEST_F(ManyNodes, OnlyTheHomeKeepsTheMemoryOfAWrite) {
  for (const size_t node : {home, away}) nodes.Produce(node, "t", {kOne});
  EXPECT_GT(nodes[home].ingest_budget().used_bytes(), 0);
  EXPECT_EQ(nodes[away].ingest_budget().used_bytes(), 0);
  EXPECT_EQ(nodes[third].ingest_budget().used_bytes(), 0);
}

TEST_F(ManyNodes, TheHomeFlushesByAgeAndItsHeirTakesOver) {
  nodes.Produce(away, "t", {kOne});
  nodes.Advance(61s);
  for (const size_t node : {away, third}) nodes[node].Maintain();
  EXPECT_THAT(On(third)->LakeFiles(Side::kRows), IsEmpty());

  nodes.Kill(home);
  for (const size_t node : {away, third}) nodes[node].Maintain();
  EXPECT_THAT(On(third)->LakeFiles(Side::kRows), SizeIs(1));
}

TEST_F(ManyNodes, ACheckpointFreesEveryTailAndTheLog) {
  nodes.Produce(away, "t", {kOne});
  EXPECT_THAT(Values(nodes[third], "t"), ElementsAre(kOne));
  EXPECT_GT(TailBytesOn(third), 0);
  EXPECT_THAT(LogObjects(), SizeIs(1));

  nodes[away].Checkpoint();
  EXPECT_THAT(LogObjects(), IsEmpty());
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_EQ(TailBytesOn(node), 0);
    EXPECT_EQ(On(node)->inbox().waiting_bytes(), 0);
    EXPECT_THAT(Values(nodes[node], "t"), ElementsAre(kOne));
  }
}

TEST_F(ManyNodes, ACheckpointKeepsTheChunksOfAnotherNodesLoad) {
  constexpr int64_t kRows = 1'000'000;
  {
    Transaction creation(nodes[home]);
    creation.CreateTable({.name = {"main", "numbers"},
                          .format = codec::Format::kJson,
                          .declared = test::NumbersSchema()});
    creation.Commit();
  }
  Transaction load(nodes[away]);
  load.Insert(load.definitions()->FindTopic("numbers"), test::NumbersSchema(),
              test::Numbers(0, kRows));
  EXPECT_FALSE(nodes[home].Scrub());
  load.Commit();
  EXPECT_EQ(nodes[third].definitions()->FindTopic("numbers")->Stats().rows, kRows);
}

TEST_F(ManyNodes, StateSurvivesCheckpointsByDifferentNodes) {
  nodes[home].Commit({StateEntry("test/kept", "a"), StateEntry("test/undone", "a")});
  nodes[away].Checkpoint();
  nodes[home].Commit({StateEntry("test/undone", std::nullopt)});
  nodes[third].Checkpoint();
  nodes.Kill(home);
  nodes.Start(home);
  EXPECT_THAT(nodes[home].ListState("test/"), ElementsAre(testing::Pair("test/kept", "a")));
}

TEST_F(ManyNodes, AFileStaysForAsLongAsAnotherNodeReadsIt) {
  for (const std::string& value : {kOne, kTwo}) {
    nodes.Produce(home, "t", {value});
    On(home)->Flush();
  }
  EXPECT_THAT(Values(nodes[third], "t"), SizeIs(2));
  std::optional<Scan> scan = On(away)->Read(nodes[away].PinLatest(), Side::kRows);
  MergeAndSweep(home);
  EXPECT_THAT(DataFiles(), SizeIs(3));
  EXPECT_THAT(test::RecordsOf(*scan), SizeIs(2));

  scan.reset();
  On(home)->RemoveUnusedFiles({});
  EXPECT_THAT(DataFiles(), SizeIs(1));
}

TEST_F(ManyNodes, APinKeepsRowsThatItsNodeHadNeverDecoded) {
  nodes.Produce(home, "t", {kOne, kTwo});
  On(home)->Flush();
  const Pin pin = nodes[away].PinLatest();
  RemoveFirst(home, &Transaction::Discard);
  nodes[home].Checkpoint();
  MergeAndSweep(home);
  EXPECT_THAT(test::RecordsAt(pin, On(away)), SizeIs(2));
  EXPECT_THAT(Values(nodes[away], "t"), ElementsAre(kTwo));
  EXPECT_THAT([&] { On(third)->Read(nodes[third].PinAt(pin.version()), Side::kRows); },
              Fails(ErrorKind::kNotFound, "history starts"));
}

TEST_F(ManyNodes, HistoryExpiresOnlyWhenNoNodeHoldsIt) {
  nodes.Produce(home, "t", {kOne, kTwo});
  const Version before = nodes[away].PinLatest().version();
  std::shared_ptr<void> hold = On(away)->HoldHistory(before, "a view");
  RemoveFirst(home, &Transaction::Delete);
  On(home)->Flush();
  On(home)->ExpireHistory(nodes.clock.Now());
  EXPECT_THAT(test::RecordsAt(nodes[third].PinAt(before), On(third)), SizeIs(2));
  EXPECT_THAT(On(home)->HoldersOfRemovedRows(),
              ElementsAre(testing::Field(&Holder::name, "a view")));

  hold.reset();
  On(home)->ExpireHistory(nodes.clock.Now());
  EXPECT_THAT([&] { test::RecordsAt(nodes[third].PinAt(before), On(third)); },
              Fails(ErrorKind::kNotFound, "history starts"));
}

TEST_F(ManyNodes, ATableThatOneNodeBringsBackIsBackOnAll) {
  nodes.Produce(home, "t", {kOne});
  const TableId id = On(home)->id();
  {
    Transaction transaction(nodes[away]);
    transaction.DropTable(On(away));
    transaction.Commit();
  }
  nodes[home].Checkpoint();
  nodes[third].dropped_tables().Undrop(id);
  EXPECT_EQ(nodes.Produce(away, "t", {kTwo}), Offset(1));
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_THAT(Values(nodes[node], "t"), ElementsAre(kOne, kTwo));
    nodes[node].Checkpoint();
  }
}

// Lets a test act between a node's last check and its commit.
struct HookedCatalog : catalog::Catalog {
  explicit HookedCatalog(std::unique_ptr<Catalog> real) : real(std::move(real)) {}

  std::optional<std::string> MetadataLocation(const TableName& table) override {
    return real->MetadataLocation(table);
  }
  std::map<std::string, std::string> LoadState() override { return real->LoadState(); }
  catalog::CommitOutcome Commit(const catalog::Change& change) override {
    if (before_commit) std::exchange(before_commit, nullptr)();
    return real->Commit(change);
  }

  const std::unique_ptr<Catalog> real;
  std::function<void()> before_commit;
};

TEST_F(ManyNodes, ATableComesBackWithACommitThatWasUnderWayAtItsDrop) {
  nodes.Produce(home, "t", {kOne});
  On(home)->Flush();
  const auto member =
      cluster::SharedCluster(nodes.journal.Join({.name = "slow"}), nodes.files,
                             {.warehouse = "/warehouse", .on_expelled = [] { Fatal("put out"); }});
  HookedCatalog catalog(nodes.journal.OpenCatalog(member->id()));
  StoreOptions options{.background_work = false};
  options.directory = "/data-slow";
  options.warehouse = "/warehouse";
  options.cluster = member.get();
  const Store slow(nodes.files, nodes.clock, catalog, options);

  const TablePtr table = slow.definitions()->FindTopic("t");
  std::future<TablePtr> undrop;
  std::shared_ptr<void> no_definition;
  catalog.before_commit = [&] {
    {
      Transaction transaction(nodes[away]);
      transaction.DropTable(On(away));
      transaction.Commit();
    }
    no_definition = nodes[home].cluster().Lock(kDefinitionsLock);
    undrop = std::async(std::launch::async,
                        [&] { return nodes[third].dropped_tables().Undrop(table->id()); });
    EXPECT_EQ(undrop.wait_for(300ms), std::future_status::timeout);
  };
  ASSERT_TRUE(table->MergeFiles(Side::kRows, {table->LakeFiles(Side::kRows).at(0).file->location}));
  no_definition.reset();
  undrop.get();
  for (size_t node = 0; node < 3; ++node) {
    EXPECT_EQ(On(node)->Lake(Side::kRows)->metadata_location(),
              table->Lake(Side::kRows)->metadata_location());
  }
}

TEST_F(ManyNodes, ACommitPlannedBeforeATableComesBackRestsOnItsLastFlush) {
  nodes.Produce(home, "t", {kOne});
  On(away)->Flush();
  nodes.Produce(home, "t", {kTwo});
  const TablePtr table = On(away);
  {
    Transaction transaction(nodes[home]);
    transaction.DropTable(On(home));
    transaction.Commit();
  }
  nodes[away].cluster().CatchUp();
  // The table may be back by the time that such a plan is committed.
  table->flusher().ChangeMetadata(
      Side::kRows, [](const LakeSide& lake) { EXPECT_THAT(lake.table()->snapshots(), SizeIs(2)); });
}

TEST_F(ManyNodes, EveryNodeRejectsByTheNewestOptions) {
  const SchemaPtr pairs = Schema::Declare(
      {{.name = "a", .type = {TypeKind::kLong}}, {.name = "b", .type = {TypeKind::kLong}}});
  Transaction creation(nodes[home]);
  const TablePtr table = creation.CreateTable(
      {.name = {"main", "pairs"}, .format = codec::Format::kCsv, .declared = pairs});
  creation.Commit();
  const auto fits_on = [&](size_t node) {
    return !nodes[node].definitions()->FindTable(table->id())->FindMisfit(test::BatchOf({"1;2"}));
  };
  EXPECT_FALSE(fits_on(away));

  Transaction alteration(nodes[home]);
  alteration.AlterTable(
      table, [](TableDefinition& altered) { altered.format_options["delimiter"] = ";"; });
  alteration.Commit();
  for (size_t node = 0; node < 3; ++node) EXPECT_TRUE(fits_on(node));
}

TEST_F(ManyNodes, PartitionsAreSharedOutEvenly) {
  TableDefinition definition = *On(home)->definition();
  definition.partitions = 6;
  std::map<std::string, int> shares;
  for (PartitionId partition; partition.value() < definition.partitions; ++partition) {
    ++shares[NodeOf(nodes[away].cluster(), definition, partition).value().name];
  }
  EXPECT_THAT(shares, testing::AllOf(SizeIs(3), testing::Each(testing::Pair(testing::_, 2))));
}

struct ManyNodesWithASmallLog : ManyNodes {
  ManyNodesWithASmallLog() : ManyNodes({.max_log_bytes = 64_KiB, .background_work = false}) {}
};

TEST_F(ManyNodesWithASmallLog, AHomeThatLagsStopsWritersOnOtherNodes) {
  const std::vector<std::string> values(20, std::string(1_KiB, 'x'));
  nodes.Produce(away, "t", values);
  EXPECT_THAT([&] { nodes.Produce(third, "t", values); },
              Fails(ErrorKind::kUnavailable, "waiting for this table to be flushed"));
  nodes.Produce(third, "other", {kOne});

  nodes[home].Maintain();
  EXPECT_EQ(nodes.Produce(third, "t", values), Offset(20));
}

TEST_F(ManyNodesWithASmallLog, ManySmallTablesAreFlushedBeforeTheyFillItTogether) {
  // No checkpoint helps. So it is with tiny writes, which count for more than their bytes.
  const auto is_home = [&](const std::string& topic) {
    return IsHome(nodes[away].cluster(), *nodes[away].FindOrCreateTopic(topic)->definition());
  };
  if (nodes[away].cluster().IsMine({.name = "checkpoint"})) std::swap(away, third);
  for (int number = 0, written = 0; written < 20; ++number) {
    const std::string topic = fmt::format("small{}", number);
    if (!is_home(topic)) continue;
    EXPECT_NO_THROW(nodes.Produce(home, topic, {std::string(6_KiB, 'x')})) << written;
    nodes[away].Maintain();
    ++written;
  }
}

TEST_F(ManyNodesWithASmallLog, AMaterializedTableThatLagsStopsNobodyElse) {
  TableDefinition view = DefineTopic("view");
  view.properties["views/definition"] = "";
  Transaction creation(nodes[home]);
  creation.CreateTable(view);
  creation.Commit();
  nodes.Produce(home, "view", std::vector(100, std::string(1_KiB, 'x')));
  EXPECT_EQ(nodes.Produce(away, "t", {kOne}), Offset(0));
}

struct ManyNodesAtWork : ManyNodes {
  ManyNodesAtWork() : ManyNodes({.max_log_bytes = 64_KiB}) {}
};

TEST_F(ManyNodesAtWork, WritersOnOtherNodesWaitUntilTheHomeHasFlushed) {
  std::shared_ptr<void> no_flush = nodes[away].cluster().Lock(LakeLockOf(On(away)->name()));
  nodes.Produce(away, "t", std::vector(20, std::string(1_KiB, 'x')));
  EXPECT_FALSE(nodes[third].ingest_budget().TryReserve(1));

  no_flush.reset();
  const Reservation room = nodes[third].ingest_budget().Reserve(1);
  EXPECT_THAT(On(third)->LakeFiles(Side::kRows), SizeIs(1));
}

}  // namespace
}  // namespace weir::table
