// What depends on the passing of time: watermarks, retention and the keeping of dropped tables.
#include <gmock/gmock.h>

#include "support/test_store.h"
#include "table/dropped_tables.h"
#include "table/retention.h"
#include "table/transaction.h"
#include "table/watermark.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Timestamp kStart{1000h};

Timestamp Hour(int hour) { return Timestamp(std::chrono::hours(hour)); }

Watermark OfTwoPartitions() {
  Watermark mark;
  mark.Follow({.column = "ts", .delay = 1h}, 2, kStart);
  return mark;
}

TEST(Watermark, WaitsForAPartitionUntilItIsIdle) {
  Watermark mark = OfTwoPartitions();
  mark.Observe(PartitionId(0), Hour(12), Version(1), kStart);
  EXPECT_EQ(mark.At(kStart + 59s), std::nullopt);
  mark.Observe(PartitionId(1), Hour(10), Version(2), kStart + 1s);
  mark.Observe(PartitionId(0), Hour(13), Version(3), kStart + 30s);
  EXPECT_EQ(mark.At(kStart + 60s), Hour(9));
  EXPECT_EQ(mark.At(kStart + 61s), Hour(12));
  EXPECT_EQ(mark.AtLastCommit(), Hour(9));
}

TEST(Watermark, DoesNotGoBackWhenAnIdlePartitionReturns) {
  Watermark mark = OfTwoPartitions();
  mark.Observe(PartitionId(0), Hour(12), Version(1), kStart);
  mark.Observe(PartitionId(1), Hour(5), Version(2), kStart + 1h);
  EXPECT_EQ(Watermark::Parse(mark.Serialize()).At(kStart + 1h), Hour(11));
}

TEST(Watermark, TakesThePartitionsOfOneCommitTogether) {
  Watermark mark = OfTwoPartitions();
  mark.Observe(PartitionId(0), Hour(2), Version(1), kStart);
  mark.Observe(PartitionId(0), Hour(12), Version(2), kStart + 1h);
  mark.Observe(PartitionId(1), Hour(5), Version(2), kStart + 1h);
  EXPECT_EQ(mark.AtLastCommit(), Hour(4));
}

void ProduceNow(test::TestStore& test, const TablePtr& table, std::string_view value) {
  codec::RecordBatchBuilder builder;
  builder.Add({.timestamp_ms = ToMillis(test.clock.Now()), .value = value});
  const auto records = codec::RecordBatch::Parse(Buffer(std::move(builder).Finish()), 1_MiB);
  test.store->Commit({RecordsEntry(table->id(), {}, {records})});
}

TablePtr CreateRetained(test::TestStore& test, std::optional<KeyDefinition> key) {
  TableDefinition definition = DefineTopic("t");
  definition.retention = 2h;
  definition.key = std::move(key);
  Transaction transaction(*test.store);
  TablePtr table = transaction.CreateTable(definition);
  transaction.Commit();
  return table;
}

TEST(Retention, DeletesOldRowsAndErrorsAsAChange) {
  test::TestStore test;
  const TablePtr table = CreateRetained(test, std::nullopt);
  ProduceNow(test, table, R"({"n":1})");
  ProduceNow(test, table, "misfit");
  test.clock.Advance(1h);
  ProduceNow(test, table, R"({"n":2})");
  table->Flush();
  EXPECT_EQ(DeleteExpiredRows(*test.store, table), 0);

  const Version before = test.store->PinLatest().version();
  test.clock.Advance(90min);
  EXPECT_EQ(DeleteExpiredRows(*test.store, table), 2);
  EXPECT_THAT(test::Values(*test.store, "t"), ElementsAre(R"({"n":2})"));
  EXPECT_EQ(table->Changes(before, test.store->PinLatest()).removed.VisibleRowCount(), 1);
}

TEST(Retention, CountsFromAKeysLastChange) {
  test::TestStore test;
  const TablePtr table = CreateRetained(test, KeyDefinition{.columns = {"id"}});
  ProduceNow(test, table, R"({"id":1})");
  ProduceNow(test, table, R"({"id":2})");
  test.clock.Advance(1h);
  ProduceNow(test, table, R"({"id":1,"n":5})");
  test.clock.Advance(90min);
  EXPECT_EQ(DeleteExpiredRows(*test.store, table), 1);
  EXPECT_EQ(table->Stats().rows, 1);
  test.clock.Advance(1h);
  EXPECT_EQ(DeleteExpiredRows(*test.store, table), 1);
}

TableId ProduceAndDrop(test::TestStore& test) {
  test.Produce("t", {R"({"n":1})"});
  Transaction transaction(*test.store);
  const TablePtr table = transaction.definitions()->FindTopic("t");
  transaction.DropTable(table);
  transaction.Commit();
  return table->id();
}

TEST(DroppedTables, ComeBackAfterTheLogIsTrimmedAndGoOnAtTheirOffsets) {
  test::TestStore test;
  const TableId id = ProduceAndDrop(test);
  test.store->Checkpoint();
  EXPECT_EQ(test.catalog->MetadataLocation({"main", "t"}), std::nullopt);
  test.Restart();
  test.store->dropped_tables().Undrop(id);
  test.Restart();
  test.store->Checkpoint();
  EXPECT_EQ(test::RecordsInLake(test.files, *test.catalog, {"main", "t"}).size(), 1);
  EXPECT_EQ(test.Produce("t", {R"({"n":2})"}), Offset(1));
  EXPECT_THAT(test::Values(*test.store, "t"), ElementsAre(R"({"n":1})", R"({"n":2})"));
}

TEST(DroppedTables, LoseTheirFilesWhenTheirTimeIsUp) {
  test::TestStore test;
  const TableId id = ProduceAndDrop(test);
  test.clock.Advance(23h);
  test.store->Maintain();
  EXPECT_EQ(test.store->dropped_tables().List().size(), 1);
  test.clock.Advance(1h);
  test.store->Maintain();
  EXPECT_THAT(test.files.List("/data/warehouse/main"), IsEmpty());
  EXPECT_THROW(test.store->dropped_tables().Undrop(id), Error);
}

}  // namespace
}  // namespace weir::table
