#include "optimizer/optimizer.h"

#include <gtest/gtest.h>

#include "support/test_store.h"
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

TEST_F(Optimizing, DropsDeletedRowsOnceNoPinSeesThem) {
  FlushFiles(2);
  std::optional pin = store->PinLatest();
  Delete(Offset(0));
  events->Flush();
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 3);
  pin.reset();
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(Rows(), 1);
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
  WriteFile(files, ToPath(events->Lake(Side::kRows)->location()) + "/data/stray", "x");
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
  clock.Advance(1min);
  optimizer.RunOnce();
  EXPECT_EQ(LiveFiles(), 1);
}

TEST_F(Optimizing, OnDemandLeavesOneFileAndNoDeletes) {
  FlushFiles(3);
  Delete(Offset(2));
  Produce("t", {R"({"n":2})"});
  Optimize(*events);
  EXPECT_EQ(LiveFiles(), 1);
  EXPECT_EQ(events->Lake(Side::kRows)->LiveFiles()[0]->record_count, 3);

  const std::string before = events->Lake(Side::kRows)->metadata_location();
  Optimize(*events);
  EXPECT_EQ(events->Lake(Side::kRows)->metadata_location(), before);
}

}  // namespace
}  // namespace weir::optimizer
