// Drives a Store with seeded random work, cuts the power at any point, and compares with a model.
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "support/powered_catalog.h"
#include "support/test_store.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using test::PoweredCatalog;
using test::Records;
using test::SimFileSystem;

const TableName kName{"main", "t"};

class Simulation {
 public:
  explicit Simulation(uint64_t seed) : random_(seed) {}

  void LiveOnce(bool first) {
    catalog_.files = files_.get();
    if (!first) files_->CutPowerAfter(1 + Below(150), random_());
    {
      Store store(*files_, clock_, catalog_,
                  {.directory = "/data", .tail_bytes = 256_KiB, .background_work = false});
      if (first) {
        Transaction create(store);
        create.CreateTable({.name = kName, .partitions = 2, .format = codec::Format::kJson});
        create.Commit();
        files_->CutPowerAfter(1 + Below(150), random_());
      }
      const TablePtr table = store.definitions()->FindTable(kName);

      // The write that was under way at the cut is there whole or not at all.
      const Records found = test::RecordsAt(store.PinLatest(), table);
      if (found != model_) {
        ASSERT_EQ(found, in_flight_);
        Acknowledge(found);
      }
      CheckLake();
      while (!files_->power_is_out() && !testing::Test::HasFailure()) Step(store, table);
      pins_.clear();
    }
    if (files_->power_is_out()) files_ = files_->TakeSurvivor();
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  // Records that add fields, widen them, and fit nowhere.
  std::string RandomRecord() {
    const int n = ++records_made_;
    switch (Below(12)) {
      case 0:
        return fmt::format("not JSON {}", n);
      case 1:
        return fmt::format(R"({{"n": {}, "f{}": {}.5}})", n, Below(6), n);
      default:
        return fmt::format(R"({{"n":{},"f{}":{}}})", n, Below(6), n);
    }
  }

  void Acknowledge(const Records& records) {
    model_ = records;
    history_.insert(records);
  }

  void Step(Store& store, const TablePtr& table) {
    clock_.Advance(std::chrono::seconds(1));
    const int choice = Below(20);
    if (choice < 7) return Produce(store, *table);
    if (choice < 10) return Delete(store, table);
    if (choice < 12) return Flush(*table);
    if (choice < 14) return Merge(*table);
    if (choice < 15) return store.Checkpoint();
    if (choice < 16) {
      table->ExpireSnapshots(clock_.Now() - std::chrono::seconds(Below(5)));
      table->RemoveUnusedFiles({});
    } else if (choice < 18) {
      if (pins_.size() > 2) pins_.erase(pins_.begin() + Below(3));
      pins_.emplace_back(store.PinLatest(), model_);
    } else {
      for (const auto& [pin, then] : pins_) EXPECT_EQ(test::RecordsAt(pin, table), then);
      EXPECT_EQ(test::RecordsAt(store.PinLatest(), table), model_);
    }
  }

  void Produce(Store& store, const Table& table) {
    std::vector<std::string> values(1 + Below(6));
    for (std::string& value : values) value = RandomRecord();
    const PartitionId partition(Below(2));
    Offset offset =
        store.Commit({RecordsEntry(table.id(), partition, {test::BatchOf(values)})}).first_offset;
    in_flight_ = model_;
    for (const std::string& value : values) {
      const RowId row = MakeRowId(partition, std::exchange(offset, offset + 1));
      EXPECT_TRUE(in_flight_.emplace(row, value).second) << "an offset was given twice";
    }
    if (!files_->power_is_out()) Acknowledge(in_flight_);
  }

  void Delete(Store& store, const TablePtr& table) {
    Transaction transaction(store);
    in_flight_ = model_;
    const int one_in = 1 + Below(8);
    std::erase_if(in_flight_, [&](const auto& record) {
      if (Below(one_in) != 0) return false;
      transaction.Delete(table, {&record.first, 1});
      return true;
    });
    transaction.Commit();
    if (!files_->power_is_out()) Acknowledge(in_flight_);
  }

  void Flush(Table& table) {
    table.Flush();
    if (files_->power_is_out()) return;
    EXPECT_EQ(test::RecordsInLake(*files_, catalog_, kName), model_);
  }

  void Merge(Table& table) {
    const Side side = Below(4) == 0 ? Side::kErrors : Side::kRows;
    std::vector<std::string> locations;
    for (const LakeFile& file : table.LakeFiles(side)) {
      if (Below(3) > 0) locations.push_back(file.file->location);
    }
    const Records before = test::RecordsInLake(*files_, catalog_, kName);
    EXPECT_EQ(table.MergeFiles(side, locations), !locations.empty());
    if (files_->power_is_out()) return;
    EXPECT_EQ(test::RecordsInLake(*files_, catalog_, kName), before);
  }

  // A snapshot holds whole commits: it is the table as it was at some time.
  void CheckLake() {
    EXPECT_TRUE(history_.contains(test::RecordsInLake(*files_, catalog_, kName)));
  }

  std::mt19937_64 random_;
  std::unique_ptr<SimFileSystem> files_ = std::make_unique<SimFileSystem>();
  test::ManualClock clock_;
  PoweredCatalog catalog_;
  int records_made_ = 0;
  Records model_;
  Records in_flight_;
  std::set<Records> history_ = {Records()};
  std::vector<std::pair<Pin, Records>> pins_;
};

TEST(Simulation, LosesAndDoublesNoAcknowledgedRecordThroughPowerLoss) {
  for (uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed);
    for (int life = 0; life < 5 && !HasFailure(); ++life) simulation.LiveOnce(life == 0);
  }
}

// Each commit adds a row and deletes the oldest, so every version has the same number.
TEST(Simulation, ReadersSeeWholeCommitsWhileFlushesAndMergesRace) {
  constexpr int kRows = 50;
  constexpr int kCommits = 400;
  test::TestStore test({.tail_bytes = 64_KiB});
  Transaction create(*test.store);
  const TablePtr table = create.CreateTable(
      {.name = kName, .format = codec::Format::kJson, .declared = test::NumbersSchema()});
  create.Insert(table, test::NumbersSchema(), test::Numbers(0, kRows));
  create.Commit();

  const auto until_stopped = [](auto work) {
    return std::jthread([work](const std::stop_token& stop) {
      while (!stop.stop_requested()) work();
    });
  };
  const auto expect_window = [&](const Records& records) {
    ASSERT_EQ(records.size(), kRows);
    EXPECT_EQ(records.rbegin()->first - records.begin()->first, kRows - 1);
  };
  const std::array threads = {
      until_stopped([&] { expect_window(test::RecordsAt(test.store->PinLatest(), table)); }),
      until_stopped([&] {
        table->Flush();
        expect_window(test::RecordsInLake(test.files, *test.catalog, kName));
      }),
      until_stopped([&] {
        std::vector<std::string> all;
        for (const LakeFile& file : table->LakeFiles(Side::kRows))
          all.push_back(file.file->location);
        if (all.size() > 1) table->MergeFiles(Side::kRows, all);
        std::this_thread::yield();
      })};
  for (int commit = 0; commit < kCommits; ++commit) {
    Transaction transaction(*test.store);
    const RowId oldest = MakeRowId(PartitionId(0), Offset(commit));
    transaction.Insert(table, test::NumbersSchema(), test::Numbers(kRows + commit, 1));
    transaction.Delete(table, {&oldest, 1});
    transaction.Commit();
    if (commit % 10 == 0) table->Flush();
  }
  EXPECT_EQ(test::Values(*test.store, "t").front(), fmt::format(R"({{"n":{}}})", kCommits));
}

}  // namespace
}  // namespace weir::table
