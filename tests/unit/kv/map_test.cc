#include "kv/map.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <random>
#include <thread>

#include "kv/database.h"
#include "support/errors.h"
#include "support/temporary_directory.h"

namespace weir::kv {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Model = std::map<std::string, std::string>;

// With this little memory, a cut of more than 64 KiB is saved as a file.
DatabaseOptions Small(std::string directory = "") { return {std::move(directory), 1_MiB}; }

Model Read(const Map& map, std::string_view from = "", std::string_view limit = "",
           size_t most = SIZE_MAX) {
  Model found;
  map.Scan(from, limit, [&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(found.empty() || found.rbegin()->first < key);
    found.emplace(key, value);
    return found.size() < most;
  });
  return found;
}

void Fill(Map& map, int count, const std::string& value) {
  for (int i = 0; i < count; ++i) map.Put(std::to_string(i), value);
}

std::vector<fs::path> FilesIn(const std::string& directory, const std::string& extension) {
  std::vector<fs::path> files;
  for (const auto& file : fs::directory_iterator(directory)) {
    if (file.path().extension() == extension) files.push_back(file);
  }
  return files;
}

// Does the same random things to a map and to a model of it.
class Twins {
 public:
  explicit Twins(uint64_t seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  // Some are empty, some start others, and some differ only after many bytes.
  std::string Key() {
    std::string key(Below(3) == 0 ? 20 : 0, 'k');
    for (size_t size = Below(6); size > 0; --size) key += "\0\1a\xff"[Below(4)];
    return key;
  }

  void Write(Map& map) {
    for (size_t count = Below(5) == 0 ? 500 : Below(20); count > 0; --count) {
      const std::string key = Key();
      if (Below(4) == 0) {
        map.Erase(key);
        model.erase(key);
      } else {
        map.Put(key, model[key] = std::string(Below(400), static_cast<char>(random_())));
      }
    }
  }

  void Compare(const Map& map) {
    std::vector<std::string> keys(Below(80));
    std::ranges::generate(keys, [&] { return Key(); });
    std::vector<std::optional<std::string>> found(keys.size());
    map.GetMany(std::vector<std::string_view>(keys.begin(), keys.end()),
                [&](size_t place, std::string_view value) { found[place] = value; });
    std::string scratch;
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto expected = model.contains(keys[i]) ? std::optional(model[keys[i]]) : std::nullopt;
      ASSERT_EQ(found[i], expected);
      ASSERT_EQ(map.Get(keys[i], scratch), expected);
    }

    const std::string from = Key();
    const std::string limit = Key();
    const size_t most = 1 + Below(50);
    Model expected;
    for (auto at = model.lower_bound(from); at != model.end() && expected.size() < most; ++at) {
      if (limit.empty() || at->first < limit) expected.insert(*at);
    }
    ASSERT_EQ(Read(map, from, limit, most), expected);
  }

  Model model;

 private:
  std::mt19937_64 random_;
};

TEST(Map, AgreesWithAModelWhileCutsAreSavedOnOtherThreads) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    Database database(Small());
    const auto neighbour = database.Open("test/neighbour");
    auto map = database.Open("test/map");
    Twins twins(seed);
    std::map<std::string, Model> at_label = {{"", {}}};
    std::vector<std::future<void>> saves;
    for (int step = 0; step < 150; ++step) {
      twins.Write(*map);
      const size_t choice = twins.Below(30);
      if (choice < 10) {
        const std::string label = std::to_string(step);
        at_label[label] = twins.model;
        saves.push_back(
            std::async(std::launch::async, [cut = map->MakeCut(), label] { cut->Save(label); }));
      } else if (choice < 13) {
        map->MakeCut();
      } else if (choice < 16) {
        neighbour->Put(twins.Key(), "other");
        neighbour->MakeCut()->Save("other");
      } else if (choice == 16) {
        map->Clear();
        twins.model.clear();
        at_label = {{"", {}}};
      } else if (choice == 17) {
        saves.clear();
        map.reset();
        map = database.Open("test/map");
        twins.model = at_label.at(map->label());
        ASSERT_EQ(Read(*map), twins.model);
      } else if (choice == 18) {
        map->Evict();
      }
      ASSERT_NO_FATAL_FAILURE(twins.Compare(*map));
    }
    for (auto& save : saves) save.get();
    EXPECT_EQ(Read(*map), twins.model);
  }
}

TEST(Map, HasATrueLabelHoweverMuchOfTheUnsyncedLogIsLost) {
  const test::TemporaryDirectory root;
  const std::string live = root.path() + "/live";
  Twins twins(1);
  std::map<std::string, Model> at_label = {{"", {}}};
  std::set<std::string> labels_seen;
  for (int round = 0; round < 12; ++round) {
    {
      Database database(Small(live));
      const auto map = database.Open("test/map");
      ASSERT_EQ(Read(*map), twins.model);
      for (int step = 0; step < 5; ++step) {
        twins.Write(*map);
        const std::string label = std::to_string(at_label.size());
        at_label[label] = twins.model;
        map->MakeCut()->Save(label);
      }
    }
    const std::string copy = root.path() + "/" + std::to_string(round);
    fs::copy(live, copy);
    for (const auto& log : FilesIn(copy, ".log")) {
      fs::resize_file(log, twins.Below(fs::file_size(log) + 1));
    }
    Database database(Small(copy));
    const auto map = database.Open("test/map");
    EXPECT_EQ(Read(*map), at_label.at(map->label()));
    labels_seen.insert(map->label());
  }
  EXPECT_GT(labels_seen.size(), 6);
}

TEST(Map, VisitsEachOfVeryManyStoredKeysOnce) {
  Database database(Small());
  const auto map = database.Open("test/map");
  std::vector<std::string> keys(30'000);
  std::vector<std::string> expected(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = std::to_string(i);
    if (i % 3 != 0) map->Put(keys[i], expected[i] = "v" + keys[i]);
  }
  map->MakeCut()->Save("");
  std::vector<std::string> found(keys.size());
  map->GetMany(std::vector<std::string_view>(keys.begin(), keys.end()),
               [&](size_t place, std::string_view value) { found[place] += value; });
  EXPECT_EQ(found, expected);
}

TEST(Map, IgnoresACutThatALaterSaveOrAClearHasOvertaken) {
  Database database(Small());
  const auto map = database.Open("test/map");
  map->Put("a", "1");
  const auto first = map->MakeCut();
  map->Put("a", "2");
  map->MakeCut()->Save("second");
  first->Save("first");
  EXPECT_EQ(map->label(), "second");
  EXPECT_EQ(Read(*map), (Model{{"a", "2"}}));

  map->Put("b", "3");
  const auto third = map->MakeCut();
  map->Clear();
  third->Save("third");
  EXPECT_EQ(map->label(), "");
  EXPECT_THAT(Read(*map), IsEmpty());
}

TEST(Map, IsEmptyAfterAClearThatRacesASave) {
  Database database(Small());
  for (int round = 0; round < 40; ++round) {
    const auto map = database.Open("test/map");
    ASSERT_EQ(map->label(), "");
    ASSERT_THAT(Read(*map), IsEmpty());
    Fill(*map, round * 50, "value");
    const std::jthread saver([cut = map->MakeCut()] { cut->Save("label"); });
    if (round % 2 == 0) std::this_thread::yield();
    map->Clear();
  }
}

TEST(Map, TakesMemoryForKeysNotForWritesAndFreesItBySaving) {
  Database database(Small());
  const auto map = database.Open("test/map");
  for (size_t i = 0; i < 20'000; ++i) map->Put("key", std::string(i / 10, 'v'));
  EXPECT_LT(map->buffered_bytes(), 10'000);

  Fill(*map, 1000, std::string(1000, 'v'));
  const auto cut = map->MakeCut();
  EXPECT_GT(map->buffered_bytes(), 1'000'000);
  cut->Save("");
  EXPECT_EQ(map->buffered_bytes(), 0);
  EXPECT_GT(map->stored_bytes(), 900'000);
}

TEST(Database, TouchesNoFileUntilSomethingIsSaved) {
  const test::TemporaryDirectory root;
  Database database(Small(root.path() + "/state"));
  EXPECT_THAT(database.Names(), IsEmpty());
  database.Remove("test/absent");
  const auto map = database.Open("test/map");
  map->Clear();
  map->Put("a", "1");
  EXPECT_TRUE(fs::is_empty(root.path()));
  map->MakeCut()->Save("label");
  EXPECT_FALSE(fs::is_empty(root.path()));
}

TEST(Database, KeepsThousandsOfMapsApartThroughARestart) {
  const test::TemporaryDirectory root;
  const auto name = [](int i) { return "test/" + std::to_string(i); };
  {
    Database database(Small(root.path()));
    for (int i = 0; i < 2000; ++i) {
      const auto map = database.Open(name(i));
      map->Put("key", name(i));
      map->MakeCut()->Save(std::to_string(i));
    }
    database.Remove(name(128));
  }
  Database database(Small(root.path()));
  EXPECT_EQ(database.Names().size(), 1999);
  for (int i = 0; i < 2000; ++i) {
    const auto map = database.Open(name(i));
    ASSERT_EQ(map->label(), i == 128 ? "" : std::to_string(i));
    ASSERT_EQ(Read(*map), (i == 128 ? Model{} : Model{{"key", name(i)}}));
  }
}

bool IsOnDisk(const test::TemporaryDirectory& root, const std::string& text) {
  return std::ranges::any_of(fs::directory_iterator(root.path()), [&](const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return std::string(std::istreambuf_iterator(file), {}).find(text) != std::string::npos;
  });
}

TEST(Database, KeepsNothingOfAnErasedMapAndAllOfItsNeighbours) {
  const test::TemporaryDirectory root;
  Database database(Small(root.path()));
  for (const int count : {2000, 2}) {
    for (const std::string name : {"before", "secret", "after"}) {
      const auto map = database.Open(fmt::format("test/{}{}", name.front(), count));
      Fill(*map, count, name);
      map->MakeCut()->Save("label");
    }
    database.Compact();
    ASSERT_TRUE(IsOnDisk(root, "secret"));
    database.Erase(fmt::format("test/s{}", count));
    EXPECT_FALSE(IsOnDisk(root, "secret"));
    EXPECT_EQ(Read(*database.Open(fmt::format("test/b{}", count))).size(), count);
    EXPECT_EQ(Read(*database.Open(fmt::format("test/a{}", count))).size(), count);
  }
}

TEST(Database, KeepsNoReplacedOrErasedValueAfterCompacting) {
  const test::TemporaryDirectory root;
  Database database(Small(root.path()));
  const auto map = database.Open("test/map");
  for (const int count : {2000, 2}) {
    Fill(*map, count, "secret");
    map->MakeCut()->Save("before");
    Fill(*map, count, "public");
    map->Erase("0");
    map->MakeCut()->Save("after");
    ASSERT_TRUE(IsOnDisk(root, "secret"));
    database.Compact();
    EXPECT_FALSE(IsOnDisk(root, "secret"));
    EXPECT_EQ(Read(*map).size(), 1999);
  }
}

class DamagedDatabase : public ::testing::Test {
 protected:
  DamagedDatabase() {
    Database database(Small(root_.path()));
    const auto map = database.Open("test/map");
    Fill(*map, 1000, std::string(200, 'v'));
    map->MakeCut()->Save("label");
  }

  void ExpectEmptyAndUsable() {
    {
      Database database(Small(root_.path()));
      EXPECT_THAT(database.Names(), IsEmpty());
      database.Open("test/new")->MakeCut()->Save("label");
    }
    EXPECT_THAT(Database(Small(root_.path())).Names(), ElementsAre("test/new"));
  }

  fs::path table() const { return FilesIn(root_.path(), ".sst").at(0); }

  const test::TemporaryDirectory root_;
};

TEST_F(DamagedDatabase, StartsEmptyWithoutOneOfItsFiles) {
  fs::remove(table());
  ExpectEmptyAndUsable();
}

TEST_F(DamagedDatabase, StartsEmptyWithAFileCutShort) {
  fs::resize_file(table(), 100);
  ExpectEmptyAndUsable();
}

TEST_F(DamagedDatabase, StartsEmptyWithNonsenseForItsRoot) {
  root_.Write("CURRENT", "nonsense\n");
  ExpectEmptyAndUsable();
}

TEST_F(DamagedDatabase, ReportsABadBlockAndStartsEmptyNextTime) {
  std::fstream(table(), std::ios::in | std::ios::out | std::ios::binary).seekp(100'000) << "damage";
  {
    Database database(Small(root_.path()));
    const auto map = database.Open("test/map");
    EXPECT_THAT([&] { Read(*map); }, test::Fails(ErrorKind::kCorrupt, "is damaged"));
  }
  ExpectEmptyAndUsable();
}

}  // namespace
}  // namespace weir::kv
