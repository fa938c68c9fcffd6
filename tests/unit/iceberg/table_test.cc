#include "iceberg/table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "iceberg/manifest.h"
#include "schema/type_map.h"
#include "support/errors.h"
#include "support/manual_clock.h"
#include "support/sim_file_system.h"

namespace weir::iceberg {
namespace {

using namespace std::chrono_literals;
using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;

DataFile FileNamed(const std::string& name, Content content = Content::kData) {
  return {.content = content, .location = name, .record_count = 10, .size_bytes = 100};
}

std::vector<std::string> LiveNames(const Table& table) {
  std::vector<std::string> names;
  for (const auto& file : table.LiveFiles()) names.push_back(file->location);
  return names;
}

class IcebergTable : public testing::Test {
 protected:
  void Commit(const Update& update) { table = table.Commit(files, clock.Now(), update); }
  void Append(const std::string& name) { Commit({.snapshots = {{.added = {FileNamed(name)}}}}); }
  Table Load() { return Table::Load(files, table.metadata_location()); }

  std::vector<ManifestFile> Manifests() {
    return ReadManifestList(files, table.snapshots().back()->manifest_list);
  }

  // Reads every manifest of every snapshot, as an engine would.
  std::set<std::string> NeededBySnapshots() {
    std::set<std::string> needed;
    for (const auto& snapshot : table.snapshots()) {
      needed.insert(snapshot->manifest_list);
      for (const ManifestFile& manifest : ReadManifestList(files, snapshot->manifest_list)) {
        needed.insert(manifest.location);
        for (const ManifestEntry& entry : ReadManifest(files, manifest)) {
          if (entry.status != EntryStatus::kDeleted) needed.insert(entry.file->location);
        }
      }
    }
    return needed;
  }

  void Overwrite(const std::string& location, const std::string& bytes) {
    ReplaceFile(files, ToPath(location), bytes);
  }

  test::SimFileSystem files;
  test::ManualClock clock;
  const SchemaPtr schema = Schema::Declare({{.name = "n", .type = StoredType("TINYINT")}});
  Table table = Table::Create("file:///t", Uuid::Random(), schema);
};

TEST_F(IcebergTable, LoadsWithNoSnapshot) {
  Commit({.properties = {{"a", "\"b\""}}});
  const Table loaded = Load();
  EXPECT_EQ(*loaded.schema(), *schema);
  EXPECT_EQ(loaded.properties().at("a"), "\"b\"");
  EXPECT_TRUE(loaded.snapshots().empty());
  EXPECT_THAT(loaded.ReachableFiles(files), ElementsAre(table.metadata_location()));
}

TEST_F(IcebergTable, LoadsFilesAsTheyWereDescribed) {
  DataFile deletes = FileNamed("deletes", Content::kPositionDeletes);
  deletes.referenced_location = "rows";
  DataFile rows = FileNamed("rows");
  rows.split_offsets = {4, 50};
  rows.columns = {{FieldId(40), 1, 2, 0, 3, "low", std::nullopt}, {FieldId(2), 4, 5}};
  Commit({.snapshots = {{.added = {rows}}, {Operation::kDelete, {deletes}}}});

  const auto live = Load().LiveFiles();
  ASSERT_EQ(live.size(), 2);
  EXPECT_THAT(live[0]->split_offsets, ElementsAre(4, 50));
  EXPECT_THAT(live[0]->columns,
              ElementsAre(testing::FieldsAre(FieldId(40), 1, 2, 0, 3, "low", std::nullopt),
                          testing::FieldsAre(FieldId(2), 4, 5, std::nullopt, std::nullopt,
                                             std::nullopt, std::nullopt)));
  EXPECT_EQ(live[1]->content, Content::kPositionDeletes);
  EXPECT_EQ(live[1]->referenced_location, "rows");
}

TEST_F(IcebergTable, SummarizesASnapshotAndKeepsTheNumbersOfFilesThatStay) {
  for (const char* name : {"a", "b", "c"}) Append(name);
  Commit({.snapshots = {{Operation::kReplace, {FileNamed("ab")}, {"a", "b"}, {{"own", "x"}}}}});
  const Snapshot& last = *table.snapshots().back();
  EXPECT_EQ(last.parent_id, table.snapshots()[2]->id);
  EXPECT_THAT(last.summary,
              IsSupersetOf({Pair("operation", "replace"), Pair("own", "x"),
                            Pair("added-records", "10"), Pair("deleted-records", "20"),
                            Pair("total-data-files", "2"), Pair("total-records", "20")}));

  using enum EntryStatus;
  const auto entry = [](EntryStatus status, int64_t snapshot_id, int64_t sequence_number) {
    return testing::FieldsAre(status, snapshot_id, sequence_number, testing::_);
  };
  EXPECT_THAT(ReadManifest(files, Manifests().at(0)),
              ElementsAre(entry(kDeleted, last.id, 1), entry(kDeleted, last.id, 2),
                          entry(kExisting, *last.parent_id, 3), entry(kAdded, last.id, 4)));
  EXPECT_EQ(Manifests().at(0).min_sequence_number, 3);
}

TEST_F(IcebergTable, RefusesToRemoveAFileThatIsNotLive) {
  Append("a");
  EXPECT_THAT([&] { Commit({.snapshots = {{Operation::kReplace, {}, {"b"}}}}); },
              Fails(ErrorKind::kConflict, "not in the table"));
}

TEST_F(IcebergTable, KeepsFewManifestsSnapshotsAndMetadataFiles) {
  for (int i = 0; i < 600; ++i) {
    Append(std::to_string(i));
    ASSERT_LE(Manifests().size(), 7) << i;
  }
  EXPECT_EQ(table.snapshots().size(), 500);
  EXPECT_EQ(Load().LiveFiles().size(), 600);
  const auto is_metadata = [](const std::string& name) { return name.ends_with(".json"); };
  EXPECT_EQ(std::ranges::count_if(table.ReachableFiles(files), is_metadata), 21);
  EXPECT_THAT(table.metadata_location(), HasSubstr("/metadata/00599-"));
}

TEST_F(IcebergTable, ExpiresOldestFirstAndDropsSchemasWithTheirSnapshots) {
  Append("a");
  const Timestamp first = clock.Now();
  clock.Advance(1s);
  const auto wider = std::make_shared<const Schema>(
      std::vector<Field>{{FieldId(50), "wider", {TypeKind::kDouble}}}, FieldId(50));
  Commit({.schema = wider, .snapshots = {{}, {}}});
  EXPECT_THAT(table.metadata_json(), HasSubstr(R"("name":"n")"));

  Commit({.expire_through = first});
  EXPECT_EQ(table.snapshots().size(), 2);
  EXPECT_THAT(table.metadata_json(), Not(HasSubstr(R"("name":"n")")));
  Commit({.expire_through = clock.Now()});
  EXPECT_EQ(table.snapshots().size(), 1);
  EXPECT_EQ(*Load().schema(), *wider);
  EXPECT_THAT(LiveNames(Load()), ElementsAre("a"));
}

TEST_F(IcebergTable, NeverLetsTimeGoBackwards) {
  Append("a");
  clock.Advance(-1h);
  table = Load();
  Append("b");
  EXPECT_EQ(table.snapshots()[1]->time, table.snapshots()[0]->time);
}

TEST_F(IcebergTable, ReachesExactlyWhatItsSnapshotsNeed) {
  std::mt19937 random(1);
  std::set<std::string> live;
  for (int step = 0; step < 400; ++step) {
    SnapshotChange change;
    for (const std::string& name : live) {
      if (random() % 25 == 0) change.removed.insert(name);
    }
    for (const std::string& name : change.removed) live.erase(name);
    for (size_t count = random() % 4; count > 0; --count) {
      // Few names, so that some are removed and added again, also in one snapshot.
      const size_t number = random() % 100;
      if (!live.insert(std::to_string(number)).second) continue;
      change.added.push_back(FileNamed(std::to_string(number), static_cast<Content>(number % 2)));
    }
    Commit({.snapshots = {change}, .max_snapshots = 1 + random() % 30});
    if (step % 7 == 0) table = Load();

    const std::vector<std::string> names = LiveNames(table);
    ASSERT_EQ(std::multiset(names.begin(), names.end()), std::multiset(live.begin(), live.end()));
    std::set<std::string> reachable = table.ReachableFiles(files);
    std::erase_if(reachable, [](const std::string& name) { return name.ends_with(".json"); });
    ASSERT_EQ(reachable, NeededBySnapshots()) << "step " << step;
  }
}

TEST_F(IcebergTable, FailsOnAManifestOrListCutAnywhere) {
  Append("a");
  Commit({.snapshots = {{Operation::kReplace, {FileNamed("b")}, {"a"}}}});
  for (const auto& location : {table.snapshots()[1]->manifest_list, Manifests().at(0).location}) {
    const std::string whole = ReadFile(files, ToPath(location));
    for (size_t size = whole.size() - 400; size < whole.size(); ++size) {
      Overwrite(location, whole.substr(0, size));
      ASSERT_THAT([&] { table.ReachableFiles(files); }, Fails(ErrorKind::kCorrupt, location));
      ASSERT_THAT([&] { Load(); }, Fails(ErrorKind::kCorrupt, location));
    }
    files.Remove(ToPath(location));
    EXPECT_THAT([&] { table.ReachableFiles(files); }, Fails(ErrorKind::kCorrupt, location));
    Overwrite(location, whole);
  }
}

TEST_F(IcebergTable, RefusesMetadataThatItWouldNotCarryForward) {
  Append("a");
  const auto edit = [&](const std::string& from, const std::string& to) {
    std::string text = table.metadata_json();
    Overwrite(table.metadata_location(), text.replace(text.find(from), from.size(), to));
  };
  const auto expect_refused = [&](const std::string& cause) {
    EXPECT_THAT([&] { Load(); }, Fails(ErrorKind::kCorrupt, cause));
    EXPECT_THAT([&] { Load(); }, Fails(ErrorKind::kCorrupt, table.metadata_location()));
  };
  edit(R"("format-version":2)", R"("format-version":3)");
  expect_refused("format-version");
  edit(R"("refs":{)", R"("refs":{"v1":{"type":"tag","snapshot-id":1},)");
  expect_refused("refs");
  edit(R"("spec-id":0})", R"("spec-id":0,"unknown":1})");
  expect_refused("partition-specs");
  edit("__offset", "renamed");
  expect_refused("schemas");
  edit("{", R"({"statistics":[{}],)");
  expect_refused("statistics");
  edit("{", "");
  expect_refused("parse error");

  edit("{", R"({ "statistics": [], )");
  EXPECT_THAT(LiveNames(Load()), ElementsAre("a"));
}

TEST_F(IcebergTable, IsDurableWhenACommitReturns) {
  Append("a");
  Append("b");
  files.CutPowerAfter(1, /*seed=*/1);
  WriteFile(files, "/other", "x");
  EXPECT_THAT(LiveNames(Table::Load(*files.TakeSurvivor(), table.metadata_location())),
              ElementsAre("a", "b"));
}

TEST_F(IcebergTable, LeavesNothingOfACommitThatFoundTheDiskFull) {
  Append("a");
  const uint64_t used = files.used_bytes();
  files.SetCapacity(used + Manifests().at(0).size_bytes + 500);
  EXPECT_THAT([&] { Append("b"); }, Fails(ErrorKind::kUnavailable, "/t/metadata"));
  EXPECT_EQ(files.used_bytes(), used);
}

}  // namespace
}  // namespace weir::iceberg
