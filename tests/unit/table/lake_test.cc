// What other engines write, where it meets merges, the passing of time and the loss of power.
#include <gmock/gmock.h>

#include <random>

#include "support/powered_catalog.h"
#include "support/test_store.h"
#include "table/lake/expiry.h"
#include "table/lake/lake_table.h"
#include "table/lake/merge.h"
#include "table/lake/orphans.h"
#include "table/transaction.h"
#include "unit/table/lake_engine.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

// `meanwhile` runs once the merge has chosen its files.
bool MergeWholeLake(Store& store, Table& table, const std::function<void()>& meanwhile = [] {}) {
  LakeMerger merger(store, table);
  meanwhile();
  return !merger.partitions().empty() && merger.Merge(merger.partitions(), [](size_t) {});
}

class LakeTableTest : public testing::Test {
 protected:
  LakeTableTest() {
    engine_.CreateLakeTable();
    first_ = engine_.Rows({1, 2});
    engine_.Commit(first_);
    engine_.Commit(engine_.Rows({3}));
  }

  bool FirstFileExists() { return test_.files.Exists(ToPath(first_.file.location)); }

  test::TestStore test_;
  Store& store_ = *test_.store;
  test::LakeEngine engine_{store_, {"main", "t"}};
  iceberg::ForeignEntry first_;
};

TEST_F(LakeTableTest, EqualityDeletesThatComeDuringAMergeStillApply) {
  EXPECT_TRUE(MergeWholeLake(store_, *engine_.table(), [&] {
    engine_.Commit(engine_.EqualityDeletes({2, 3}));
    engine_.Commit(engine_.Rows({3}));
  }));
  EXPECT_THAT(engine_.Values(), ElementsAre(1, 3));
}

TEST_F(LakeTableTest, AMergeGivesWayToPositionDeletes) {
  EXPECT_FALSE(MergeWholeLake(store_, *engine_.table(),
                              [&] { engine_.Commit(engine_.PositionDeletes(first_, 0)); }));
  EXPECT_THAT(engine_.Values(), ElementsAre(2, 3));
}

TEST_F(LakeTableTest, FilesOutliveAScanAndThenTheirGrace) {
  Table& table = *engine_.table();
  std::optional<Scan> scan = table.Read(store_.PinLatest(), Side::kRows);
  ASSERT_TRUE(MergeWholeLake(store_, table));
  test_.clock.Advance(4 * 24h);
  EXPECT_EQ(ExpireLakeSnapshots(store_, table, std::nullopt), 0);
  test_.clock.Advance(2 * 24h);
  EXPECT_EQ(ExpireLakeSnapshots(store_, table, std::nullopt), 1);
  RemoveOrphans(store_, table, 0s);
  EXPECT_TRUE(FirstFileExists());

  scan.reset();
  EXPECT_EQ(ExpireLakeSnapshots(store_, table, std::nullopt), 1);
  EXPECT_GT(RemoveOrphans(store_, table, 10min).waiting, 0);
  EXPECT_TRUE(FirstFileExists());
  test_.clock.Advance(10min);
  EXPECT_EQ(RemoveOrphans(store_, table, 10min).waiting, 0);
  EXPECT_FALSE(FirstFileExists());
  EXPECT_THAT(engine_.Values(), ElementsAre(1, 2, 3));
}

// One life of a server, until the power goes. `model` is what was acknowledged, and `in_flight`
// what the commit under way would make of it.
void WriteUntilPowerFails(Store& store, test::SimFileSystem& files, test::LakeEngine& engine,
                          std::mt19937_64& random, std::vector<int64_t>& model,
                          std::vector<int64_t>& in_flight) {
  const bool is_lake = engine.table()->lake() != nullptr;
  while (!files.power_is_out()) {
    in_flight = model;
    const uint64_t step = random() % 8;
    if (step == 0) {
      store.Checkpoint();
    } else if (step == 1 && is_lake) {
      MergeWholeLake(store, *engine.table());
    } else if (step == 2 && is_lake) {
      ExpireLakeSnapshots(store, *engine.table(), store.clock().Now());
      RemoveOrphans(store, *engine.table(), 0s);
    } else if (step == 3 && is_lake && !model.empty()) {
      in_flight.erase(in_flight.begin());
      engine.Commit(engine.EqualityDeletes({model.front()}));
    } else {
      in_flight.push_back(model.empty() ? 0 : model.back() + 1);
      engine.Commit(engine.Rows({in_flight.back()}));
    }
    if (!files.power_is_out()) model = in_flight;
  }
}

TEST(EngineCommits, SurviveTheLossOfPowerOnceAcknowledged) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    auto files = std::make_unique<test::SimFileSystem>();
    test::ManualClock clock;
    test::PoweredCatalog catalog;
    std::vector<int64_t> model;
    std::vector<int64_t> in_flight;
    for (int life = 0; life < 4; ++life, files = files->TakeSurvivor()) {
      catalog.files = files.get();
      Store store(*files, clock, catalog, {.directory = "/data", .background_work = false});
      test::LakeEngine engine(store, {"main", "t"});
      if (life == 0 && seed % 3 != 0) engine.CreateLakeTable();
      if (!engine.table()) {
        Transaction create(store);
        create.CreateTable({.name = {"main", "t"},
                            .format = codec::Format::kJson,
                            .declared = test::NumbersSchema()});
        create.Commit();
      }
      ASSERT_THAT(engine.Values(), testing::AnyOf(model, in_flight));
      model = engine.Values();
      if (const auto pointer = catalog.MetadataLocation({"main", "t"})) {
        NeededFiles needed(*files, store.options().warehouse);
        needed.Add(*LakeState::Load(*files, *pointer));
        for (const std::string& path : needed.paths()) EXPECT_TRUE(files->Exists(path)) << path;
      }
      files->CutPowerAfter(1 + static_cast<int>(random() % 150), random());
      WriteUntilPowerFails(store, *files, engine, random, model, in_flight);
    }
  }
}

}  // namespace
}  // namespace weir::table
