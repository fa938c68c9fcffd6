#include "table/transaction.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/test_store.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using test::Fails;
using test::Numbers;
using test::NumbersSchema;
using test::TestStore;
using test::Values;
using testing::ElementsAre;

TableDefinition NumbersTable(std::string name = "t") {
  return {.name = {"main", std::move(name)},
          .format = codec::Format::kJson,
          .declared = NumbersSchema()};
}

TablePtr CreateNumbers(Store& store, int64_t rows) {
  Transaction transaction(store);
  TablePtr table = transaction.CreateTable(NumbersTable());
  transaction.Insert(table, NumbersSchema(), Numbers(0, rows));
  transaction.Commit();
  return table;
}

int64_t RowCount(Store& store) {
  return store.definitions()
      ->FindTopic("t")
      ->Read(store.PinLatest(), Side::kRows)
      .VisibleRowCount();
}

TEST(Transaction, ReadsItsOwnWritesAndShowsThemToOthersOnlyAtCommit) {
  const TestStore test;
  const TablePtr table = CreateNumbers(*test.store, 2);
  Transaction transaction(*test.store);
  transaction.Insert(table, NumbersSchema(), Numbers(10, 2));
  EXPECT_EQ(transaction.Read(table, Side::kRows).VisibleRowCount(), 4);
  transaction.Delete(
      table, std::array{MakeRowId(kUncommitted, Offset(0)), MakeRowId(PartitionId(0), Offset(1))});
  EXPECT_EQ(transaction.Read(table, Side::kRows).VisibleRowCount(), 2);
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"n":0})", R"({"n":1})"));

  transaction.Commit();
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"n":0})", R"({"n":11})"));
  EXPECT_EQ(test.Produce("t", {"{}"}), Offset(3));
}

TEST(Transaction, CommitsAWriteLargerThanMemoryThroughATrimAndARestart) {
  constexpr int64_t kRows = 1'200'000;
  TestStore test({.tail_bytes = 8_MiB, .background_work = false});
  {
    const TablePtr table = CreateNumbers(*test.store, 0);
    Transaction transaction(*test.store);
    for (int64_t first = 0; first < kRows; first += 100'000) {
      transaction.Insert(table, NumbersSchema(), Numbers(first, 100'000));
    }
    test.store->Checkpoint();
    EXPECT_EQ(RowCount(*test.store), 0);
    transaction.Commit();
  }
  test.Restart();
  EXPECT_EQ(RowCount(*test.store), kRows);
  EXPECT_LT(test.store->definitions()->FindTopic("t")->Stats().tail_bytes, 8_MiB);
  test.store->Checkpoint();
  EXPECT_THAT(test.files.List("/data/wal"), testing::IsEmpty());
  test.Restart();
  EXPECT_EQ(RowCount(*test.store), kRows);
}

TEST(Transaction, LeavesNothingWhenItDoesNotCommit) {
  TestStore test;
  {
    const TablePtr table = CreateNumbers(*test.store, 1);
    Transaction transaction(*test.store);
    transaction.CreateTable(NumbersTable("other"));
    transaction.Insert(table, NumbersSchema(), Numbers(0, 1'000'000));
  }
  test.Restart();
  EXPECT_EQ(RowCount(*test.store), 1);
  EXPECT_EQ(test.store->definitions()->Tables().size(), 1);
}

TEST(Transaction, FailsIfAnotherChangedWhatItReliesOn) {
  const TestStore test;
  Transaction second_creator(*test.store);
  second_creator.CreateTable(NumbersTable());
  const TablePtr table = CreateNumbers(*test.store, 1);
  EXPECT_THAT([&] { second_creator.Commit(); }, Fails(ErrorKind::kConflict, "already exists"));

  Transaction writer(*test.store);
  writer.Insert(table, NumbersSchema(), Numbers(0, 1));
  Transaction dropper(*test.store);
  dropper.DropTable(table);
  dropper.Commit();
  EXPECT_THAT([&] { writer.Commit(); }, Fails(ErrorKind::kConflict, "dropped main.t"));
}

TEST(Transaction, ConflictsOnRequestWithAnotherThatDeletedTheSameRow) {
  const TestStore test;
  const TablePtr table = CreateNumbers(*test.store, 3);
  std::array<Transaction, 4> deleters = {Transaction(*test.store), Transaction(*test.store),
                                         Transaction(*test.store), Transaction(*test.store)};
  for (size_t i = 0; i < deleters.size(); ++i) {
    deleters[i].Delete(table, std::array{MakeRowId(PartitionId(0), Offset(i == 3 ? 1 : 0))});
  }
  deleters[0].Commit();
  table->Flush();
  EXPECT_THAT([&] { deleters[1].Commit(OnDeletedRow::kConflict); },
              Fails(ErrorKind::kConflict, "the same row"));
  deleters[2].Commit(OnDeletedRow::kSkip);
  deleters[3].Commit(OnDeletedRow::kConflict);
  EXPECT_THAT(Values(*test.store, "t"), ElementsAre(R"({"n":2})"));
}

TEST(Transaction, ConflictsWithARecordThatWidensAColumnItWrote) {
  const TestStore test;
  test.Produce("t", {R"({"n":1})"});
  const TablePtr table = test.store->definitions()->FindTopic("t");
  Transaction transaction(*test.store);
  transaction.Insert(table, table->CurrentLayout(Side::kRows).schema, Numbers(9007199254740993, 1));
  test.Produce("t", {R"({"n":0.5})"});
  EXPECT_THAT([&] { transaction.Commit(); }, Fails(ErrorKind::kConflict, "widened"));
}

TEST(Transaction, KeepsNamespacesViewsAndAlterationsThroughRestarts) {
  TestStore test;
  {
    Transaction transaction(*test.store);
    transaction.CreateNamespace("Shop");
    transaction.CreateView({{"shop", "V"}, "SELECT 1"});
    const TablePtr table = transaction.CreateTable({.name = {"SHOP", "orders"}});
    transaction.AlterTable(table, [](TableDefinition& definition) { definition.partitions = 3; });
    EXPECT_THAT([&] { transaction.DropNamespace("shop"); }, Fails(ErrorKind::kConflict, "orders"));
    transaction.Commit();
  }
  for (int restart = 0; restart < 2; ++restart) {
    test.Restart();
    EXPECT_EQ(test.store->definitions()->FindView({"SHOP", "v"})->sql, "SELECT 1");
    EXPECT_EQ(test.Produce("Shop.orders", {"x"}, PartitionId(2)), Offset(restart));
    test.store->Checkpoint();
  }
}

}  // namespace
}  // namespace weir::table
