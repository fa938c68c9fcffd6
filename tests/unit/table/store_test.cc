#include "table/store.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/test_store.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using test::Fails;
using test::TestStore;
using test::Values;
using testing::ElementsAre;
using testing::IsEmpty;
using namespace std::chrono_literals;

TablePtr Topic(const TestStore& test, std::string_view topic = "t") {
  return test.store->definitions()->FindTopic(topic);
}

std::vector<std::string> Operations(Table& table) {
  std::vector<std::string> operations;
  const iceberg::Table lake = table.Lake(Side::kRows).value();
  for (const auto& snapshot : lake.snapshots()) {
    operations.push_back(snapshot->summary.at("operation"));
  }
  return operations;
}

void DeleteOffset(const TestStore& test, int64_t offset) {
  Transaction transaction(*test.store);
  const RowId row = MakeRowId(PartitionId(0), Offset(offset));
  transaction.Delete(Topic(test), {&row, 1});
  transaction.Commit();
}

void MergeAll(Table& table) {
  std::vector<std::string> all;
  for (const LakeFile& file : table.LakeFiles(Side::kRows)) all.push_back(file.file->location);
  ASSERT_TRUE(table.MergeFiles(Side::kRows, all));
}

TEST(Store, NamesATopicsTableAndRefusesAClash) {
  const TestStore test;
  const TablePtr table = test.store->FindOrCreateTopic("shop.orders-v2");
  EXPECT_EQ(table->name(), (TableName{"main", "shop_orders_v2"}));
  EXPECT_EQ(test.store->FindOrCreateTopic("shop.orders-v2"), table);
  for (const char* clash : {"shop_orders_v2", "Shop.Orders-V2"}) {
    EXPECT_THAT([&] { test.store->FindOrCreateTopic(clash); },
                Fails(ErrorKind::kConflict, "shop.orders-v2"));
  }
  EXPECT_THAT([&] { test.store->FindOrCreateTopic("../x"); }, Fails(ErrorKind::kInvalid, "../x"));
}

TEST(Store, CheckpointEmptiesTheLogAndKeepsOffsetsAndState) {
  TestStore test;
  test.Produce("t", {R"({"a":1})", "bad"});
  test.store->Commit({StateEntry("x/kept", "1"), StateEntry("x/erased", "2")});
  test.store->Checkpoint();
  EXPECT_THAT(test.files.List("/data/wal"), IsEmpty());
  test.store->Commit({StateEntry("x/erased", std::nullopt)});
  test.store->Checkpoint();

  test.Restart();
  EXPECT_THAT(test.store->ListState("x/"), ElementsAre(testing::Pair("x/kept", "1")));
  EXPECT_EQ(test.Produce("t", {R"({"a":2})"}), Offset(2));
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"a":1})", "bad", R"({"a":2})"));
}

TEST(Store, LabelsEachSnapshotAndSkipsEmptyFlushes) {
  const TestStore test;
  for (const char* record : {R"({"a":1})", R"({"a":2})"}) {
    test.Produce("t", {record, record});
    Topic(test)->Flush();
  }
  const std::string before = Topic(test)->Lake(Side::kRows)->metadata_location();
  Topic(test)->Flush();
  EXPECT_EQ(Topic(test)->Lake(Side::kRows)->metadata_location(), before);

  DeleteOffset(test, 0);
  Topic(test)->Flush();
  MergeAll(*Topic(test));
  test.Produce("t", {R"({"a":2.5})"});  // Widens the column.
  Topic(test)->Flush();
  EXPECT_THAT(Operations(*Topic(test)),
              ElementsAre("append", "append", "delete", "replace", "replace", "append"));
}

TEST(Store, FlushesByAgeAndTrimsBySize) {
  TestStore test({.max_log_bytes = 10_KiB, .background_work = false});
  test.Produce("t", {R"({"a":1})"});
  test.store->Maintain();
  EXPECT_EQ(Topic(test)->Stats().files, 0);
  test.clock.Advance(test.options.max_tail_age);
  test.store->Maintain();
  EXPECT_EQ(Topic(test)->Stats().files, 1);
  EXPECT_THAT(test.files.List("/data/wal"), testing::SizeIs(1));

  test.Produce("other", {std::string(10_KiB, 'x')});
  test.store->Maintain();
  EXPECT_THAT(test.files.List("/data/wal"), IsEmpty());
}

TEST(Store, HoldsWritersBackWhileTheTailIsFullAndRefusesThemIfItCannotFlush) {
  TestStore test({.tail_bytes = 100_KiB, .background_work = false});
  for (int i = 0; i < 6; ++i) {
    test.Produce("t", {std::string(15_KiB, 'x')});
    if (Topic(test)->Stats().tail_bytes > static_cast<int64_t>(100_KiB)) break;
  }
  EXPECT_FALSE(test.store->ingest_budget().TryReserve(1));

  const size_t acknowledged = Values(*test.store, "t").size();
  test.files.SetCapacity(test.files.used_bytes());
  test.store->Maintain();
  EXPECT_TRUE(test.store->ingest_budget().TryReserve(1));
  EXPECT_THAT([&] { test.Produce("t", {"x"}); }, Fails(ErrorKind::kUnavailable, "No space left"));
  EXPECT_EQ(Values(*test.store, "t").size(), acknowledged);

  test.files.SetCapacity(1_GiB);
  test.clock.Advance(1s);
  test.store->Maintain();
  EXPECT_EQ(test.Produce("t", {"x"}), Offset(static_cast<int64_t>(acknowledged)));
}

TEST(Store, FreesAFullDiskByFlushingTheLog) {
  TestStore test;
  test.files.SetCapacity(3_MiB);
  const std::vector<std::string> batch(100, std::string(1_KiB, 'x'));
  size_t acknowledged = 0;
  const auto fill = [&] {
    for (;; acknowledged += batch.size()) test.Produce("t", batch);
  };
  EXPECT_THAT(fill, Fails(ErrorKind::kUnavailable, "No space left"));
  test.clock.Advance(1s);
  test.store->Maintain();
  EXPECT_EQ(test.Produce("t", batch), Offset(static_cast<int64_t>(acknowledged)));
}

TEST(Store, RemovesUnusedFilesOnlyAfterTheGraceAndTheLastReader) {
  TestStore test;
  for (int i = 0; i < 2; ++i) {
    test.Produce("t", {R"({"a":1})"});
    Topic(test)->Flush();
  }
  const TablePtr table = Topic(test);
  std::optional<Scan> scan = table->Read(test.store->PinLatest(), Side::kRows);
  const std::string path = ToPath(scan->sources.front().file->location);
  MergeAll(*table);
  table->ExpireSnapshots(test.clock.Now());
  EXPECT_TRUE(table->RemoveUnusedFiles(0s));
  EXPECT_EQ(test::RecordsOf(*scan).size(), 2);

  scan.reset();
  test.clock.Advance(1min);
  EXPECT_TRUE(table->RemoveUnusedFiles(1min));
  EXPECT_TRUE(test.files.Exists(path));
  test.clock.Advance(1min);
  EXPECT_FALSE(table->RemoveUnusedFiles(1min));
  EXPECT_FALSE(test.files.Exists(path));
}

TEST(Store, KeepsADroppedTableApartFromItsSuccessor) {
  TestStore test;
  test.Produce("t", {R"({"old":1})", "bad"});
  test.store->Checkpoint();
  {
    Transaction drop(*test.store);
    drop.DropTable(Topic(test));
    drop.Commit();
  }
  EXPECT_EQ(test.Produce("t", {R"({"new":1})"}), Offset(0));
  Topic(test)->Flush();
  test.Restart();
  test.store->Maintain();
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"new":1})"));
  EXPECT_EQ(test::RecordsInLake(test.files, *test.catalog, {"main", "t"}).size(), 1);
  test.clock.Advance(24h);
  test.store->Maintain();
  EXPECT_EQ(test::RecordsInLake(test.files, *test.catalog, {"main", "t"}).size(), 1);
  EXPECT_THAT(test.files.List("/data/warehouse/main"), testing::SizeIs(1));
}

TEST(Store, ADroppedTableGivesBackTheMemoryOfItsWaitingWrites) {
  const TestStore test({.ingest_bytes = 64_MiB});
  MemoryBudget& budget = test.store->ingest_budget();
  const TablePtr table = test.store->FindOrCreateTopic("t");
  test.store->Commit(
      {RecordsEntry(table->id(), {}, {test::BatchOf({"a"}), budget.Reserve(1_MiB)})});
  Transaction drop(*test.store);
  drop.DropTable(table);
  drop.Commit();
  EXPECT_EQ(budget.Reserve(64_MiB).bytes(), 64_MiB);
}

TEST(Store, TrimsTheChunksOfAWriteThatWasAbandoned) {
  TestStore test;
  {
    Transaction abandoned(*test.store);
    const TablePtr table = abandoned.CreateTable(
        {.name = {"main", "t"}, .format = codec::Format::kJson, .declared = test::NumbersSchema()});
    abandoned.Insert(table, test::NumbersSchema(), test::Numbers(0, 1'000'000));
    test.store->Checkpoint();
  }
  EXPECT_THAT(test.files.List("/data/wal"), testing::SizeIs(1));
  test.clock.Advance(5 * test.options.max_tail_age);
  test.store->Maintain();
  EXPECT_THAT(test.files.List("/data/wal"), IsEmpty());
}

class FullCatalog final : public catalog::Catalog {
 public:
  std::optional<std::string> MetadataLocation(const TableName& /*table*/) override { return {}; }
  std::map<std::string, std::string> LoadState() override { return {}; }
  catalog::CommitOutcome Commit(const catalog::Change& /*change*/) override {
    throw catalog::Refused("the disk is full");
  }
};

TEST(Store, AFlushThatTheCatalogRefusesLeavesNoDataFile) {
  TestStore test;
  test.store.reset();
  test.catalog = std::make_unique<FullCatalog>();
  test.Restart();
  test.Produce("t", {"a"});
  EXPECT_THAT([&] { Topic(test)->Flush(); }, Fails(ErrorKind::kUnavailable, "full"));
  const std::string table = "/data/warehouse/main/" + test.files.List("/data/warehouse/main").at(0);
  EXPECT_THAT(test.files.List(table), ElementsAre("data", "metadata"));
  EXPECT_THAT(test.files.List(table + "/data"), IsEmpty());
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre("a"));
}

void CopyTree(FileSystem& files, const std::string& from, const std::string& to) {
  files.CreateDirectory(to);
  for (const std::string& name : files.List(from)) {
    const std::string source = fmt::format("{}/{}", from, name);
    const std::string target = fmt::format("{}/{}", to, name);
    if (name.find('.') == std::string::npos) {
      CopyTree(files, source, target);
    } else {
      WriteFile(files, target, ReadFile(files, source));
    }
  }
}

TEST(Store, OpensADirectoryThatHasMoved) {
  TestStore test;
  test.Produce("t", {R"({"a":1})", R"({"a":2})", "bad"});
  Topic(test)->Flush();
  DeleteOffset(test, 0);
  test.store->Checkpoint();
  test.store.reset();
  CopyTree(test.files, "/data", "/moved");
  test.files.Remove("/data");

  test.options.directory = "/moved";
  test.options.warehouse = "/moved/warehouse";
  test.Restart();
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"a":2})", "bad"));
  test.store->Checkpoint();
  EXPECT_EQ(test::RecordsInLake(test.files, *test.catalog, {"main", "t"}).size(), 2);
}

TEST(Store, RefusesToStartWithoutItsLog) {
  TestStore test;
  test.Produce("t", {"a"});
  Topic(test)->Flush();
  test.store.reset();
  test.files.Remove("/data/wal");
  EXPECT_THAT([&] { test.Restart(); }, Fails(ErrorKind::kCorrupt, "files of the log are missing"));
}

}  // namespace
}  // namespace weir::table
