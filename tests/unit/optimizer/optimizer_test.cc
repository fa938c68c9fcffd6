#include "optimizer/optimizer.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/test_store.h"
#include "table/activity.h"
#include "table/batches.h"
#include "table/files/upkeep.h"
#include "table/tags.h"
#include "table/transaction.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;
using table::Side;

class Optimizing : public testing::Test, protected test::TestStore {
 protected:
  // Each flush makes a file of one row, and one of an error.
  void FlushFiles(int count) {
    for (int i = 0; i < count; ++i) {
      Produce("t", {R"({"n":1})", "{"});
      events->Flush();
    }
  }

  void Delete(Offset offset) {
    table::Transaction transaction(*store);
    transaction.Delete(events, std::array{table::MakeRowId(PartitionId(0), offset)});
    transaction.Commit();
  }

  size_t LiveFiles(Side side = Side::kRows) const { return events->Lake(side)->LiveFiles().size(); }
  size_t StoredFiles() {
    return files.List(ToPath(events->Lake(Side::kRows)->location()) + "/data").size();
  }
  int64_t Rows() const { return events->Read(store->PinLatest(), Side::kRows).VisibleRowCount(); }

  table::TablePtr events = store->FindOrCreateTopic("t");
  Optimizer optimizer{*store, {.background_work = false}};
};

TEST_F(Optimizing, MergesSmallFilesOfBothSidesInReplaceSnapshots) {
  FlushFiles(7);
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 7);
  FlushFiles(1);
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(LiveFiles(Side::kErrors), 1);
  EXPECT_EQ(Rows(), 8);
  EXPECT_EQ(events->Lake(Side::kRows)->snapshots().back()->summary.at("operation"), "replace");
}

TEST_F(Optimizing, DropsDeletedRowsThatAnOlderPinStillReads) {
  FlushFiles(2);
  const table::Pin pin = store->PinLatest();
  Delete(Offset(0));
  events->Flush();
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(Rows(), 1);
  EXPECT_EQ(events->Read(pin, Side::kRows).VisibleRowCount(), 2);
}

TEST_F(Optimizing, RemovesFilesAGracePeriodAfterTheirLastSnapshot) {
  FlushFiles(8);
  optimizer.RunOnce();
  clock.Advance(1h);
  optimizer.RunOnce();
  EXPECT_EQ(StoredFiles(), 9);

  events->ExpireSnapshots(clock.Now());
  for (int minute = 0; minute < 10; ++minute) {
    clock.Advance(1min);
    optimizer.RunOnce();
    ASSERT_EQ(StoredFiles(), 9);
  }
  clock.Advance(1min);
  optimizer.RunOnce();
  EXPECT_EQ(StoredFiles(), 1);
}

TEST_F(Optimizing, DoesNotLookAtTheFilesOfATableAtRest) {
  FlushFiles(1);
  optimizer.RunOnce();
  WriteFile(files,
            ToPath(events->Lake(Side::kRows)->location()) + "/data/" + Uuid::Random().ToString() +
                ".parquet",
            "x");
  for (int hour = 0; hour < 3; ++hour) {
    clock.Advance(1h);
    optimizer.RunOnce();
  }
  EXPECT_EQ(StoredFiles(), 2);
}

TEST_F(Optimizing, TriesAgainLaterWhenTheDiskIsFull) {
  FlushFiles(8);
  files.SetCapacity(files.used_bytes());
  optimizer.RunOnce();
  files.SetCapacity(1_GiB);
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 8);
  EXPECT_NE(events->activity().totals().last_error, "");
  clock.Advance(1min);
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(events->activity().totals().last_error, "");
}

TEST_F(Optimizing, MergesChangesOnlyWithTheirNeighboursInTimeAndExpiresThemAtRest) {
  Produce("t", std::vector<std::string>(100, R"({"n":1})"));
  for (int i = 0; i < 16; ++i) {
    if (i == 8) clock.Advance(12h);
    Delete(Offset(i));
    events->Flush();
  }
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(Side::kChanges), 2);
  for (const size_t left : {2, 1, 0}) {
    clock.Advance(left == 2 ? 11h : 8h);
    optimizer.RunOnce();
    EXPECT_EQ(LiveFiles(Side::kChanges), left);
  }
  EXPECT_EQ(Rows(), 84);
}

TEST_F(Optimizing, PutsOffRewritingAKeyedTableWhileItChurns) {
  const SchemaPtr schema =
      Schema::Declare({{.name = "id", .type = {TypeKind::kLong}, .required = true},
                       {.name = "n", .type = {TypeKind::kLong}}});
  table::Transaction transaction(*store);
  transaction.CreateTable({.name = {"main", "keyed"},
                           .format = codec::Format::kJson,
                           .declared = schema,
                           .key = table::KeyDefinition{.columns = {"id"}}});
  transaction.Commit();
  events = store->FindOrCreateTopic("keyed");
  for (const int count : {10, 3}) {
    for (int id = 0; id < count; ++id)
      Produce("keyed", {fmt::format(R"({{"id":{},"n":{}}})", id, count)});
    events->Flush();
  }
  optimizer.RunOnce();
  EXPECT_EQ(events->LakeFiles(Side::kRows).at(0).deleted_rows, 3);
  clock.Advance(3min);
  optimizer.RunOnce();
  EXPECT_EQ(events->LakeFiles(Side::kRows).at(0).file->record_count, 7);
  EXPECT_EQ(Rows(), 10);
}

TEST_F(Optimizing, FoldsAFewDeletesInOnlyOnceScansHavePaidForThem) {
  Produce("t", std::vector<std::string>(100, R"({"n":1})"));
  events->Flush();
  Delete(Offset(0));
  events->Flush();
  for (const int64_t deleted_rows : {1, 0}) {
    const std::string location = events->LakeFiles(Side::kRows).at(0).file->location;
    for (int scan = 0; scan < 200; ++scan) events->activity().NoteWastefulRead(location);
    clock.Advance(1min);
    optimizer.RunOnce();
    EXPECT_EQ(events->LakeFiles(Side::kRows).at(0).deleted_rows, deleted_rows);
  }
}

TEST_F(Optimizing, SortsInTheBackgroundAndCarriesDeletesOver) {
  table::Transaction transaction(*store);
  transaction.AlterTable(events, [](table::TableDefinition& definition) {
    table::Arrangement arrangement;
    arrangement.sort_by.columns = {"n"};
    arrangement.StoreIn(definition);
  });
  transaction.Commit();
  for (int file = 0; file < 8; ++file) {
    std::vector<std::string> records;
    records.reserve(2000);
    for (int i = 0; i < 2000; ++i) records.push_back(fmt::format(R"({{"n":{}}})", i * 7919 % 2000));
    Produce("t", records);
    events->Flush();
  }
  optimizer.RunOnce();
  EXPECT_EQ(events->activity().totals().rows_sorted, 16'000);

  // One row goes while the sorted file is being rewritten, and one afterwards.
  bool deleted = false;
  const std::string sorted = events->LakeFiles(Side::kRows).at(0).file->location;
  ASSERT_TRUE(table::RewriteFiles(*events, Side::kRows, {sorted}, table::Ordering::kWithinWindows,
                                  [&](size_t) {
                                    if (std::exchange(deleted, true)) return;
                                    Delete(Offset(1234));
                                    events->Flush();
                                  }));
  Delete(Offset(15'999));
  const table::Scan scan = events->Read(store->PinLatest(), Side::kRows);
  const BatchStream next = table::ReadVisible(scan.sources.at(0), scan.layout);
  std::vector<int64_t> values;
  while (const Batch rows = next()) {
    std::ranges::copy(table::Int64Column(*rows, 0), std::back_inserter(values));
    for (const int64_t offset :
         table::Int64Column(*rows, scan.layout.schema->IndexOf(SystemColumn::kOffset))) {
      ASSERT_TRUE(offset != 1234 && offset != 15'999);
    }
  }
  EXPECT_EQ(values.size(), 15'998);
  EXPECT_TRUE(std::ranges::is_sorted(values));
}

TEST_F(Optimizing, KeepsATagsFilesUntilItExpires) {
  FlushFiles(2);
  ASSERT_TRUE(table::CreateTag(*store, *events, {.name = "two", .retain = 24h}));
  FlushFiles(6);
  for (const size_t stored : {3, 1}) {
    for (int hour = 0; hour < 20; ++hour) {
      optimizer.RunOnce();
      events->ExpireSnapshots(clock.Now());
      clock.Advance(1h);
    }
    EXPECT_EQ(StoredFiles(), stored);
    if (stored > 1) {
      EXPECT_EQ(table::ReadTag(events, "two").VisibleRowCount(), 2);
    }
  }
  EXPECT_TRUE(table::ListTags(*events).empty());
}

TEST_F(Optimizing, OnDemandLeavesOneFileAndNoDeletes) {
  FlushFiles(3);
  Delete(Offset(2));
  Produce("t", {R"({"n":2})"});
  Optimize(*store, *events);
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(events->Lake(Side::kRows)->LiveFiles()[0]->record_count, 3);

  const std::string before = events->Lake(Side::kRows)->metadata_location();
  Optimize(*store, *events);
  EXPECT_EQ(events->Lake(Side::kRows)->metadata_location(), before);
}

}  // namespace
}  // namespace weir::optimizer
