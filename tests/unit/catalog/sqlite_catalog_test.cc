#include "catalog/sqlite_catalog.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "base/units.h"
#include "catalog/sqlite.h"
#include "support/errors.h"
#include "support/temporary_directory.h"

namespace weir::catalog {
namespace {

using namespace std::string_literals;
using test::Fails;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

const TableName kClicks{"main", "clicks"};
const TableName kErrors{"main", "clicks$errors"};

// While it lives, no file of this process can be written beyond `bytes`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  void (*old_handler_)(int);
  rlimit old_limit_{};
};

class SqliteCatalog : public testing::Test {
 protected:
  SqliteCatalog() { Reopen(); }

  void Reopen() {
    catalog.reset();
    catalog = OpenSqliteCatalog(path);
  }

  // As another program sees it, with the columns of each row joined by bars.
  std::vector<std::string> Query(std::string_view sql) const {
    std::vector<std::string> rows;
    Sqlite(path).Run(sql, {}, [&](std::span<const std::string_view> row) {
      std::string& text = rows.emplace_back();
      for (const std::string_view value : row) text += std::string(value) + "|";
    });
    return rows;
  }

  const test::TemporaryDirectory directory;
  const std::string path = directory.path() + "/catalog.db";
  std::unique_ptr<Catalog> catalog;
};

TEST_F(SqliteCatalog, KeepsPointersInTheJdbcLayout) {
  EXPECT_EQ(catalog->MetadataLocation(kClicks), std::nullopt);
  catalog->Commit({.pointers = {{kClicks, std::nullopt, "one"}}});
  catalog->Commit({.pointers = {{kClicks, "one", "two"}}});
  EXPECT_THAT(Query("SELECT * FROM iceberg_tables"),
              ElementsAre("weir|main|clicks|two|one|TABLE|"));

  Reopen();
  EXPECT_EQ(catalog->MetadataLocation(kClicks), "two");
  catalog->Commit({.pointers = {{kClicks, "two", std::nullopt}}});
  EXPECT_EQ(catalog->MetadataLocation(kClicks), std::nullopt);
}

TEST_F(SqliteCatalog, AppliesNothingOfAChangeThatLostARace) {
  ASSERT_EQ(catalog->Commit({.pointers = {{kErrors, std::nullopt, "one"}}}),
            CommitOutcome::kCommitted);
  for (const auto& expected : {std::optional<std::string>(), std::optional("other"s)}) {
    EXPECT_EQ(catalog->Commit({.pointers = {{kClicks, std::nullopt, "a"}, {kErrors, expected, "b"}},
                               .state = {{"key", "value"}}}),
              CommitOutcome::kLostRace);
  }
  EXPECT_EQ(catalog->MetadataLocation(kClicks), std::nullopt);
  EXPECT_EQ(catalog->MetadataLocation(kErrors), "one");
  EXPECT_THAT(catalog->LoadState(), IsEmpty());
}

TEST_F(SqliteCatalog, HasExactlyTheNamespacesLastGiven) {
  catalog->Commit({.namespaces = {{"main"s, "old"s}}});
  catalog->Commit({.namespaces = {{"main"s, "it's new"s}}});
  catalog->Commit({});
  EXPECT_THAT(Query("SELECT * FROM iceberg_namespace_properties ORDER BY namespace"),
              ElementsAre("weir|it's new|exists|true|", "weir|main|exists|true|"));
}

TEST_F(SqliteCatalog, KeepsAnyBytesAsState) {
  catalog->Commit({.state = {{"", ""}, {"a\0\xff"s, "old"}, {"gone", "x"}}});
  catalog->Commit({.state = {{"a\0\xff"s, "\0\xfe"s}, {"gone", std::nullopt}}});
  Reopen();
  EXPECT_THAT(catalog->LoadState(), ElementsAre(Pair("", ""), Pair("a\0\xff"s, "\0\xfe"s)));
}

TEST_F(SqliteCatalog, StaysReadableWhenItCannotGrowAndRecoversAfterwards) {
  catalog->Commit({.pointers = {{kClicks, std::nullopt, "one"}}});
  const Change large{.pointers = {{kClicks, "one", "two"}},
                     .state = {{"key", std::string(1_MiB, 'x')}}};
  {
    const FileSizeLimit limit(128_KiB);
    EXPECT_THAT([&] { catalog->Commit(large); }, Fails(ErrorKind::kUnavailable, path));
    EXPECT_EQ(catalog->MetadataLocation(kClicks), "one");
    Reopen();
    EXPECT_THAT(catalog->LoadState(), IsEmpty());
  }
  EXPECT_EQ(catalog->Commit(large), CommitOutcome::kCommitted);
}

TEST_F(SqliteCatalog, NamesTheFileThatItCannotUse) {
  const std::string other = directory.Write("other.db", std::string(4096, 'x'));
  EXPECT_THAT([&] { OpenSqliteCatalog(other); }, Fails(ErrorKind::kCorrupt, other));
  EXPECT_THAT([&] { OpenSqliteCatalog(directory.path() + "/no/catalog.db"); },
              Fails(ErrorKind::kUnavailable, "/no/catalog.db"));

  Sqlite(path).Run("PRAGMA user_version = 2");
  EXPECT_THAT([&] { Reopen(); }, Fails(ErrorKind::kInvalid, "has format 2"));
}

}  // namespace
}  // namespace weir::catalog
