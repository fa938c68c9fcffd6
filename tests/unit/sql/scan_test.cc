// Whatever a scan skips, caches or tells the optimizer, a query's rows are those of its definition.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <regex>

#include "access/access.h"
#include "unit/sql/test_engine.h"

namespace weir::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A column for each form that a decoded one can take, with and without NULL.
constexpr std::string_view kEveryForm = R"(
    SELECT i, (i % 7 - 3)::TINYINT AS tiny, nullif(i % 256, 17)::SMALLINT AS byte_and_null,
        (i * 7 % 1000)::INT AS two_bytes, nullif(i * 100003 % 7000001, 0) AS four_bytes,
        CASE i % 3 WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775807 - 1 END AS wide,
        nullif(9223372036854775807 - i % 5, 9223372036854775805) AS top,
        (i % 5 * 2 - 4)::INT AS even, NULL::INT AS no_number, NULL::VARCHAR AS no_text,
        DATE '2020-01-01' + (i // 40)::INT AS day, (i % 1000 / 4 - 100)::DECIMAL(9,2) AS price,
        nullif(i % 9, 1)::DECIMAL(30,3) AS huge, nullif(i % 3, 2) = 1 AS flag,
        CASE i % 50 WHEN 0 THEN 'NaN'::DOUBLE WHEN 1 THEN NULL ELSE i / 8 END AS x,
        ['a', '', 'é', NULL][1 + i % 4] AS letter, 'longer than inline ' || i % 300 AS repeated,
        CASE WHEN i % 11 > 0 THEN 'different each time ' || i END AS remark,
        encode('b' || i % 3) AS bytes, ['no', 'yes'][1 + i % 2]::ENUM('yes', 'no') AS choice
    FROM range(20000) r(i))";

constexpr std::string_view kFilters[] = {
    "true",
    "tiny = -3",
    "tiny > -3 AND tiny <= 1",
    "tiny <> 0",
    "tiny IN (-2, 3)",
    "byte_and_null IS NULL",
    "byte_and_null IS NOT NULL",
    "byte_and_null >= 255",
    "byte_and_null < 20",
    "byte_and_null IN (0, 17, 255)",
    "byte_and_null = 3 OR byte_and_null IS NULL",
    "coalesce(byte_and_null, 1) = 1",
    "two_bytes BETWEEN 10 AND 500 AND tiny = 1 AND letter = 'a'",
    "four_bytes > 6000000",
    "xor(four_bytes, 5) < 100000",
    "wide < 0",
    "top >= 9223372036854775804",
    "top IN (9223372036854775803, 9223372036854775807)",
    "even = 1",
    "no_number IS NULL AND no_text IS NULL AND tiny = 2",
    "month(day) = 2",
    "price < -99.5",
    "huge > 6",
    "flag",
    "x > 2400",
    "letter = ''",
    "letter > 'a'",
    "letter IS NULL",
    "letter IN ('é', '')",
    "repeated LIKE '%29%'",
    "remark LIKE '%777%'",
    "remark IS NULL",
    "bytes = 'b1'::BLOB",
    "choice = 'yes'",
    "two_bytes IN (SELECT j * j FROM range(30) s(j))",
    "repeated IN (SELECT 'longer than inline ' || j * j FROM range(9) s(j))",
};

class Scan : public testing::Test {
 protected:
  explicit Scan(EngineOptions options = {}) : server_(std::move(options)) {}

  Lines Run(const std::string& text) { return Query(*session_, text); }

  // `t` is in one file, and `source` computes the same rows.
  void Fill(std::string_view rows) {
    Run(fmt::format("CREATE VIEW source AS {}", rows));
    Run("CREATE TABLE t AS FROM source");
    Run("ALTER TABLE t FLUSH");
  }

  std::string Plan(const std::string& explain) {
    return fmt::to_string(fmt::join(Run(explain), ""));
  }

  int CachedRowGroups(const std::string& query) {
    const std::string plan = Plan("EXPLAIN (ANALYZE, FORMAT json) " + query);
    std::smatch found;
    const std::regex label(R"re("Cached Row Groups": "(\d+)")re");
    return std::regex_search(plan, found, label) ? std::stoi(found[1]) : 0;
  }

  // `query` has {} for its table.
  void ExpectAsSource(const std::string& query, int times = 1) {
    const Lines expected = Run(fmt::format(fmt::runtime(query), "source"));
    for (int i = 0; i < times; ++i) {
      EXPECT_EQ(Run(fmt::format(fmt::runtime(query), "t")), expected) << query << ", run " << i;
    }
  }

  TestEngine server_;
  std::unique_ptr<Session> session_ = server_.engine->Connect();
};

TEST_F(Scan, KeepsColumnsFromTheirSecondRead) {
  Fill("SELECT i, i % 7 AS k FROM range(5000) r(i)");
  EXPECT_EQ(CachedRowGroups("SELECT sum(i) FROM t"), 0);
  EXPECT_EQ(CachedRowGroups("SELECT sum(i) FROM t"), 1);
  EXPECT_EQ(CachedRowGroups("SELECT sum(i + k) FROM t"), 0);
  EXPECT_EQ(CachedRowGroups("SELECT sum(k) FROM t"), 1);
}

TEST_F(Scan, FiltersCachedColumnsOfEveryForm) {
  Fill(kEveryForm);
  ExpectAsSource("SELECT sum(hash(r)) FROM {} r", 2);
  for (const std::string_view filter : kFilters) {
    const std::string where = fmt::format(" WHERE {}", filter);
    ExpectAsSource("SELECT count(*), sum(i) FROM {}" + where);
    EXPECT_EQ(CachedRowGroups("SELECT sum(i) FROM t" + where), 1) << filter;
  }
  ExpectAsSource("SELECT sum(hash(r)) FROM {} r WHERE tiny = 1 AND remark LIKE '%1%'");
  ExpectAsSource(
      "SELECT letter, tiny, day > '2021-01-01', count(*) FROM {} GROUP BY ALL ORDER BY ALL");
}

TEST_F(Scan, SkipsRowGroupsAndHidesDeletedRowsInEach) {
  Fill("SELECT i, i % 7 AS k FROM range(250000) r(i)");
  Run("DELETE FROM t WHERE i % 1000 = 0 OR i IN (122879, 122880, 249999)");
  Run("CREATE OR REPLACE VIEW source AS SELECT i, i % 7 AS k FROM range(250000) r(i) "
      "WHERE i % 1000 > 0 AND i NOT IN (122879, 122880, 249999)");
  ExpectAsSource("SELECT count(*), sum(i), sum(k) FROM {} WHERE i >= 245760", 3);
  ExpectAsSource("SELECT count(*), sum(i) FROM {} WHERE k = 2", 3);
  ExpectAsSource("FROM {} WHERE i BETWEEN 122878 AND 122881");
  ExpectAsSource("FROM {} ORDER BY i LIMIT 2");
  EXPECT_EQ(CachedRowGroups("SELECT sum(k) FROM t WHERE i > 5"), 3);
  EXPECT_EQ(CachedRowGroups("SELECT sum(k) FROM t WHERE i IN (5, 249000)"), 2);
  EXPECT_EQ(CachedRowGroups("SELECT sum(k) FROM t WHERE i = 122881"), 1);
}

TEST_F(Scan, ReadsCachedFilesUnderAChangedSchema) {
  Fill("SELECT i::INT AS i, 'v' || i % 3 AS v FROM range(5000) r(i)");
  ExpectAsSource("SELECT sum(i), max(v) FROM {}", 2);
  Run("ALTER TABLE t ALTER i TYPE BIGINT");
  Run("ALTER TABLE t DROP v");
  Run("ALTER TABLE t ADD v VARCHAR");
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(Run("SELECT sum(i), count(v) FROM t WHERE i < 4"), ElementsAre("6 | 0"));
  }
}

TEST_F(Scan, ServesNothingOfAFileThatWasRewritten) {
  Fill("SELECT i, 'user ' || i % 3 AS name FROM range(9000) r(i)");
  const std::string names = "SELECT DISTINCT name FROM t ORDER BY name";
  Run(names);
  EXPECT_EQ(CachedRowGroups(names), 1);
  Run("DELETE FROM t WHERE name = 'user 1'");
  EXPECT_THAT(Run(names), ElementsAre("user 0", "user 2"));
  Run("ALTER TABLE t OPTIMIZE");
  EXPECT_EQ(CachedRowGroups(names), 0);
  EXPECT_THAT(Run(names), ElementsAre("user 0", "user 2"));
}

TEST_F(Scan, ServesCachedColumnsOnlyToThoseWhoMayRead) {
  Fill("FROM range(5000) r(i)");
  const std::string sum = "SELECT sum(i) FROM t";
  Run("CREATE USER ana PASSWORD 'pw'");
  Run("GRANT SELECT ON t TO ana");
  const auto ana = server_.engine->Connect(
      server_.engine->access().LogInWithPassword("ana", "pw", {"postgres", "127.0.0.1:1"}));
  Query(*ana, sum);
  EXPECT_THAT(Query(*ana, sum), ElementsAre("12497500"));
  EXPECT_EQ(CachedRowGroups(sum), 1);
  Run("REVOKE SELECT ON t FROM ana");
  EXPECT_THAT([&] { Query(*ana, sum); }, FailsWith("42501"));
}

TEST_F(Scan, PromisesBoundsOnlyOfAllRows) {
  Fill("SELECT i % 10 AS k, chr(97 + (i % 3)::INT) AS letter FROM range(5000) r(i)");
  const std::string groups = "SELECT k, letter, count(*) FROM t GROUP BY ALL";
  Run(groups);
  Run(groups);
  EXPECT_THAT(Plan("EXPLAIN " + groups), HasSubstr("PERFECT_HASH_GROUP_BY"));

  Run("INSERT INTO t VALUES (1000000, 'much longer'), (NULL, NULL)");
  EXPECT_THAT(Plan("EXPLAIN " + groups), Not(HasSubstr("PERFECT_HASH_GROUP_BY")));
  const std::string outliers =
      fmt::format("FROM ({}) WHERE k > 9 OR letter IS NULL ORDER BY ALL", groups);
  const auto are_the_new_rows = ElementsAre("1000000 | much longer | 1", "NULL | NULL | 1");
  EXPECT_THAT(Run(outliers), are_the_new_rows);
  Run("ALTER TABLE t FLUSH");
  EXPECT_THAT(Run(outliers), are_the_new_rows);
}

// Bounds are built into a plan, so none may be run on later rows.
TEST_F(Scan, PlansAPreparedStatementAgainWhenTheBoundsMove) {
  Fill("SELECT i % 10 AS k, chr(97 + (i % 3)::INT) AS letter FROM range(5000) r(i)");
  const std::vector<std::string> queries = {
      "SELECT k, letter, count(*) FROM t GROUP BY ALL ORDER BY k DESC NULLS FIRST, letter LIMIT 2",
      "FROM t WHERE k > 9 OR letter IS NULL ORDER BY k NULLS FIRST"};
  std::vector<std::shared_ptr<Statement>> prepared;
  for (size_t i = 0; i < queries.size(); ++i) {
    Run(queries[i]);
    Run(queries[i]);
    Run(fmt::format("PREPARE p{} AS {}", i, queries[i]));
    prepared.push_back(session_->Prepare(queries[i], {}));
  }
  const auto expect = [&](const std::vector<Lines>& answers) {
    for (size_t i = 0; i < queries.size(); ++i) {
      EXPECT_EQ(Run(fmt::format("EXECUTE p{}", i)), answers[i]);
      EXPECT_EQ(Drain(*session_->Execute(prepared[i], {})), answers[i]);
    }
  };
  expect({{"9 | a | 167", "9 | b | 167"}, {}});

  const std::vector<Lines> with_outliers = {{"NULL | NULL | 1", "1000000 | much longer | 1"},
                                            {"NULL | NULL", "1000000 | much longer"}};
  Run("BEGIN");
  Run("INSERT INTO t VALUES (1000000, 'much longer'), (NULL, NULL)");
  expect(with_outliers);
  Run("COMMIT");
  expect(with_outliers);
  Run("ALTER TABLE t OPTIMIZE");
  expect(with_outliers);
  expect(with_outliers);
}

TEST_F(Scan, EstimatesDistinctValues) {
  Fill("SELECT i % 10 AS k, 'v' || i % 50 AS v FROM range(5000) r(i)");
  Run("SELECT max(v) FROM t");
  Run("SELECT max(v) FROM t");
  EXPECT_THAT(Plan("EXPLAIN (FORMAT json) FROM t WHERE k = 1"), HasSubstr(R"(ity": "500")"));
  EXPECT_THAT(Plan("EXPLAIN (FORMAT json) FROM t WHERE v = 'v1'"), HasSubstr(R"(ity": "100")"));
}

class ScanInLittleMemory : public Scan {
 protected:
  ScanInLittleMemory() : Scan({.memory_bytes = 256_MiB, .threads = 1}) {}
};

TEST_F(ScanInLittleMemory, GivesTheCacheUpToAQuery) {
  Fill("FROM range(5000) r(i)");
  const std::string sum = "SELECT sum(i) FROM t";
  Run(sum);
  EXPECT_EQ(CachedRowGroups(sum), 1);

  // DuckDB rounds a string's memory up to a power of two.
  EXPECT_THAT(Run("SELECT strlen(repeat(repeat('x', 1000), 200000 + i)) FROM range(1) r(i)"),
              ElementsAre("200000000"));
  EXPECT_EQ(CachedRowGroups(sum), 0);
  EXPECT_EQ(CachedRowGroups(sum), 1);
}

TEST_F(Scan, LeavesNothingBehindForTheFilesThatItOpened) {
  if (mallinfo2().uordblks == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
  Run("CREATE TABLE t (i BIGINT, part BIGINT) PARTITIONED BY (part)");
  Run("INSERT INTO t SELECT i, i FROM range(50) r(i)");
  Run("ALTER TABLE t FLUSH");
  const auto heap_bytes_after = [&](int scans) {
    while (scans-- > 0) EXPECT_THAT(Run("SELECT sum(i) FROM t"), ElementsAre("1225"));
    return static_cast<int64_t>(mallinfo2().uordblks);
  };

  // These 10,000 openings take 2.2 MB of what DuckDB bounds. An entry for each would add 4.6 MB.
  const int64_t before = heap_bytes_after(10);
  EXPECT_LT(heap_bytes_after(200) - before, 4'500'000);
}

TEST_F(ScanInLittleMemory, KeepsAFixedPartOfWhatDoesNotFit) {
  Fill("SELECT i, i || repeat('x', 2000) AS v FROM range(120000) r(i)");
  Run("SELECT sum(i) FROM t");
  const int all = CachedRowGroups("SELECT sum(i) FROM t");

  // These are 240 MB, and three quarters of the memory are 201.
  const std::string lengths = "SELECT sum(strlen(v)) FROM t";
  Run(lengths);
  Run(lengths);
  const int kept = CachedRowGroups(lengths);
  EXPECT_GT(kept, all / 2);
  EXPECT_LT(kept, all);
  EXPECT_EQ(CachedRowGroups(lengths), kept);
}

}  // namespace
}  // namespace weir::sql
