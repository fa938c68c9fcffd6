#include "table/files/upkeep.h"

#include <gtest/gtest.h>

#include "iceberg/partitioning.h"
#include "support/powered_catalog.h"
#include "support/test_store.h"
#include "table/tags.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

const TableName kKeptUp{"main", "t"};

void Alter(Store& store, const TablePtr& table, const std::function<void(Arrangement&)>& change) {
  Transaction transaction(store);
  transaction.AlterTable(table, [&](TableDefinition& definition) {
    Arrangement arrangement = Arrangement::Of(definition);
    change(arrangement);
    arrangement.StoreIn(definition);
  });
  transaction.Commit();
}

// Two files, a tag of a version that has no snapshot, and a delete that is not yet flushed.
test::Records Prepare(Store& store) {
  const TablePtr table = store.FindOrCreateTopic("t");
  const auto produce = [&](const std::vector<std::string>& values) {
    store.Commit({RecordsEntry(table->id(), PartitionId(0), {test::BatchOf(values)})});
  };
  produce({R"({"n": 3})", R"({ "n":1 })"});
  table->Flush();
  produce({R"({"n":2})"});
  const Pin then = store.PinLatest();
  produce({R"({"n":0})"});
  CreateTag(store, *table, {.name = "then", .as_of = then.version().value()});
  Transaction transaction(store);
  transaction.Delete(table, std::array{MakeRowId(PartitionId(0), Offset(1))});
  transaction.Commit();
  return test::RecordsAt(then, table);
}

void KeepUp(Store& store, const TablePtr& table) {
  const SchemaPtr schema = table->CurrentLayout(Side::kRows).schema;
  Alter(store, table, [&](Arrangement& arrangement) {
    arrangement.sort_by.columns = {"n"};
    iceberg::Evolve(arrangement.specs, {{schema->columns()[0].id, "bucket[2]"}}, *schema);
  });
  table->Flush();
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<std::string> locations;
    for (const LakeFile& file : table->LakeFiles(Side::kRows)) {
      locations.push_back(file.file->location);
    }
    EXPECT_TRUE(RewriteFiles(*table, Side::kRows, locations, Ordering::kWithinWindows));
  }
  ForgetRemovedFiles(*table, Side::kRows);
  table->ExpireSnapshots(Timestamp::max());
  table->RemoveUnusedFiles({});
}

TEST(Upkeep, KeepsRowsAndTagsThroughPowerLossAtEachStep) {
  const StoreOptions options{.directory = "/data", .background_work = false};
  test::ManualClock clock;
  bool was_cut = true;
  for (int step = 1; was_cut && !HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("step {}", step));
    test::SimFileSystem files;
    test::PoweredCatalog catalog;
    catalog.files = &files;
    test::Records tagged;
    test::Records live;
    {
      Store store(files, clock, catalog, options);
      tagged = Prepare(store);
      const TablePtr table = store.definitions()->FindTable(kKeptUp);
      live = test::RecordsAt(store.PinLatest(), table);
      files.CutPowerAfter(step, step);
      KeepUp(store, table);
    }
    was_cut = files.power_is_out();
    const auto survivor = was_cut ? files.TakeSurvivor() : nullptr;
    catalog.files = was_cut ? survivor.get() : &files;
    if (!was_cut) files.CutPowerAfter(INT32_MAX, 0);
    test::SimFileSystem& disk = was_cut ? *survivor : files;

    Store store(disk, clock, catalog, options);
    const TablePtr table = store.definitions()->FindTable(kKeptUp);
    EXPECT_EQ(test::RecordsAt(store.PinLatest(), table), live);
    KeepUp(store, table);
    EXPECT_EQ(test::RecordsInLake(disk, catalog, kKeptUp), live);
    EXPECT_EQ(test::RecordsOf(ReadTag(table, "then")), tagged);
  }
}

}  // namespace
}  // namespace weir::table
