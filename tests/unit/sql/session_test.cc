// What a script cannot show: parameters, open results, implicit transactions, cancelling, faults.
#include <arrow/record_batch.h>

#include <future>
#include <random>

#include "schema/type_map.h"
#include "support/temporary_directory.h"
#include "unit/sql/test_engine.h"

namespace weir::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kEndless = "SELECT * FROM range(1000000000000000)";

class SqlSession : public testing::Test {
 protected:
  Lines Do(std::string_view text) { return Query(*session_, text); }
  Lines DoElsewhere(std::string_view text) { return Query(*weir_.engine->Connect(), text); }

  Lines Execute(const std::shared_ptr<Statement>& statement, const std::vector<Parameter>& values) {
    return Drain(*session_->Execute(statement, values));
  }

  std::string Load(std::string_view table, std::string_view bytes) {
    const auto result = session_->Run(fmt::format("COPY {} FROM STDIN (FORMAT jsonl)", table));
    EXPECT_TRUE(result->wants_input());
    result->Feed(bytes);
    Drain(*result);
    return result->tag();
  }

  static Lines TypesOf(const Statement& statement) {
    Lines types;
    for (const ValueType& type : statement.parameters()) types.push_back(Render(type));
    return types;
  }

  TestEngine weir_;
  std::unique_ptr<Session> session_ = weir_.engine->Connect();
};

TEST_F(SqlSession, InfersTheTypesOfParameters) {
  Do("CREATE TABLE t (n BIGINT, price DECIMAL(5,2), tags VARCHAR[], bytes BLOB, s STRUCT(a INT))");
  const auto insert = session_->Prepare("INSERT INTO t VALUES ($1, $2, $3, $4, $5)", {});
  EXPECT_THAT(TypesOf(*insert), ElementsAre("BIGINT", "DECIMAL(5,2)", "VARCHAR[]", "BLOB", "?"));
  EXPECT_THAT(insert->columns(), IsEmpty());
  Execute(insert, {{"7"}, {"1.5"}, {R"(["a,\"b", NULL])"}, {std::string("\0\\x", 3)}, {"{a: 1}"}});
  Execute(insert, {{}, {}, {}, {}, {}});
  EXPECT_THAT(Do("FROM t"), ElementsAre(R"(7 | 1.50 | [a,"b, NULL] | \x00\x | {"a":1})",
                                        "NULL | NULL | NULL | NULL | NULL"));
  EXPECT_THAT([&] { Execute(insert, {{"x"}, {}, {}, {}, {}}); },
              FailsWith("22P02", "parameter $1"));
  EXPECT_THAT([&] { Execute(insert, {{"1"}}); }, FailsWith("08P01"));
}

TEST_F(SqlSession, InfersParametersThatFollowOneOfNoType) {
  EXPECT_THAT(TypesOf(*session_->Prepare("SELECT upper($1), $2, $3::VARCHAR[], $4::DATE", {})),
              ElementsAre(testing::_, "?", "VARCHAR[]", "DATE"));
}

TEST_F(SqlSession, ParameterThatIsNotOfItsTypeFailsAndIsNeverNull) {
  for (const TypeMapping& mapping : TypeMappings()) {
    const std::string name(mapping.sql);
    if (name == "VARCHAR" || name == "ENUM" || name == "BLOB") continue;
    for (const bool is_list : {false, true}) {
      const ValueType type{.name = name, .is_list = is_list};
      const auto statement = session_->Prepare("SELECT $1", {type});
      EXPECT_THAT([&] { Execute(statement, {{is_list ? "[nonsense]" : "nonsense", type}}); },
                  FailsWith("22"))
          << Render(type);
    }
  }
}

TEST_F(SqlSession, DescribesTheColumnsThatARunReturns) {
  struct Case {
    std::string text;
    std::vector<Parameter> values;
    std::string row;
  };
  for (const Case& test : std::vector<Case>{
           {"SELECT $1 AS v", {{"x"}}, "x"},
           {"SELECT $1::BIGINT + 1 AS v", {{"41"}}, "42"},
           {"SELECT $1 + $2 AS v", {{"1", {"SMALLINT"}}, {"2.5", {"DOUBLE"}}}, "3.5"},
           {"SELECT $2 AS v", {{"unused"}, {"2", {"INTEGER"}}}, "2"},
           {"SELECT upper($1) AS v LIMIT $2", {{"a"}, {"1"}}, "A"},
           {"SELECT 'b' = ANY($1) AS v", {{"[a, b]"}}, "true"},
           {"SELECT strftime(DATE '2020-01-02', $1) AS v", {{"%d"}}, "02"},
           {"SELECT date_diff($1, DATE '2020-01-01', DATE '2020-01-03') AS v", {{"day"}}, "2"},
           {"SELECT count(*) AS v FROM range($1)", {{"3", {"BIGINT"}}}, "3"}}) {
    SCOPED_TRACE(test.text);
    std::vector<ValueType> types;
    types.reserve(test.values.size());
    for (const Parameter& value : test.values) types.push_back(value.type);
    const auto statement = session_->Prepare(test.text, types);
    const auto result = session_->Execute(statement, test.values);
    EXPECT_EQ(Render(result->columns()), Render(statement->columns()));
    EXPECT_THAT(Drain(*result), ElementsAre(test.row));
  }
}

TEST_F(SqlSession, PreparedStatementSeesNewRowsAndColumns) {
  weir_.storage.Produce("t", {R"({"a":1})"});
  const auto rows = session_->Prepare("SELECT * FROM t WHERE a >= $1", {});
  const auto count = session_->Prepare("SELECT count(*) FROM t", {});
  EXPECT_THAT(Execute(rows, {{"1"}}), ElementsAre("1"));
  EXPECT_THAT(Execute(count, {}), ElementsAre("1"));
  weir_.storage.Produce("t", {R"({"a":2,"b":"x"})"});
  EXPECT_THAT(Execute(rows, {{"1"}}), ElementsAre("1 | NULL", "2 | x"));
  EXPECT_THAT(Execute(count, {}), ElementsAre("2"));
  Do("DROP TABLE t");
  EXPECT_THAT([&] { Execute(count, {}); }, FailsWith("42P01"));
}

TEST_F(SqlSession, WriteThatIsBoundButNeverRunDoesNothing) {
  Do("CREATE TABLE t (n INT)");
  session_->Execute(session_->Prepare("INSERT INTO t VALUES (1)", {}), {});
  session_->Run("EXPLAIN ANALYZE INSERT INTO t FROM range(100000)");
  EXPECT_THAT(Do("FROM t"), IsEmpty());
}

TEST_F(SqlSession, StreamsAnEndlessResultAndStopsItWhenDropped) {
  EXPECT_EQ(Render(session_->Run(kEndless)->Next()).at(0), "0");
  session_->Run("SELECT sum(range) FROM range(1000000000000000)");
  EXPECT_THAT(Do("SELECT 1"), ElementsAre("1"));
}

TEST_F(SqlSession, OpenResultKeepsItsVersionWhileOtherStatementsRun) {
  Do("CREATE TABLE t AS SELECT range AS n FROM range(300000)");
  Do("ALTER TABLE t FLUSH");
  Do("BEGIN");
  const auto cursor = session_->Run("SELECT n FROM t");
  int64_t rows = cursor->Next()->num_rows();
  Do("DELETE FROM t");
  EXPECT_THAT(Do("SELECT count(*) FROM t"), ElementsAre("0"));
  while (const Batch batch = cursor->Next()) {
    ASSERT_EQ(Render(batch->Slice(0, 1)).at(0), std::to_string(rows));
    rows += batch->num_rows();
  }
  EXPECT_EQ(cursor->tag(), "SELECT 300000");
}

TEST_F(SqlSession, EndOfATransactionClosesItsResult) {
  Do("BEGIN");
  const auto cursor = session_->Run(kEndless);
  cursor->Next();
  Do("COMMIT");
  EXPECT_THAT([&] { cursor->Next(); }, FailsWith("34000"));
}

TEST_F(SqlSession, OpenResultOutlivesTheFilesThatItReads) {
  Do("CREATE TABLE t (n BIGINT)");
  for (int file = 0; file < 4; ++file) {
    Do("INSERT INTO t FROM range(100000)");
    Do("ALTER TABLE t FLUSH");
  }
  const auto cursor = session_->Run("FROM t");
  cursor->Next();
  DoElsewhere("DELETE FROM t WHERE n > 0");
  DoElsewhere("ALTER TABLE t OPTIMIZE");
  DoElsewhere("ALTER TABLE t EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND");
  while (cursor->Next()) continue;
  EXPECT_EQ(cursor->tag(), "SELECT 400000");
}

TEST_F(SqlSession, ImplicitTransactionCommitsAllOrNothing) {
  session_->BeginImplicit();
  Do("CREATE TABLE t (n INT)");
  Do("INSERT INTO t VALUES (1)");
  EXPECT_THAT([&] { DoElsewhere("FROM t"); }, FailsWith("42P01"));
  session_->EndImplicit();

  session_->BeginImplicit();
  Do("INSERT INTO t VALUES (2)");
  EXPECT_THAT([&] { Do("SELEC"); }, FailsWith("42601"));
  EXPECT_EQ(session_->transaction_status(), TransactionStatus::kIdle);
  session_->EndImplicit();
  EXPECT_THAT(DoElsewhere("FROM t"), ElementsAre("1"));
}

TEST_F(SqlSession, BeginTakesOverAnImplicitTransaction) {
  Do("CREATE TABLE t (n INT)");
  session_->BeginImplicit();
  Do("INSERT INTO t VALUES (1)");
  Do("BEGIN");
  session_->EndImplicit();
  EXPECT_EQ(session_->transaction_status(), TransactionStatus::kOpen);
  session_->FailTransaction();
  EXPECT_EQ(session_->transaction_status(), TransactionStatus::kFailed);
  Do("COMMIT");
  EXPECT_THAT(Do("FROM t"), IsEmpty());
}

TEST_F(SqlSession, FlushInAScriptCoversTheStatementsBeforeIt) {
  session_->BeginImplicit();
  Do("CREATE TABLE t AS SELECT 1 AS n");
  Do("ALTER TABLE t FLUSH");
  EXPECT_THAT(DoElsewhere("SELECT record_count FROM t$files"), ElementsAre("1"));
  session_->EndImplicit();
}

TEST_F(SqlSession, CancelStopsARunningStatementAndNoLaterOne) {
  for (const char* text : {"SELECT sum(range) FROM range(1000000000000000)",
                           "CREATE TABLE t AS FROM range(1000000000000000) WHERE random() < 0"}) {
    auto running = std::async(std::launch::async, [&] { Do(text); });
    while (running.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
      session_->Cancel();
    }
    EXPECT_THAT([&] { running.get(); }, FailsWith("57014"));
  }
  const auto cursor = session_->Run(kEndless);
  cursor->Next();
  session_->Cancel();
  EXPECT_THAT([&] { cursor->Next(); }, FailsWith("57014"));
  session_->Cancel();
  EXPECT_THAT(Do("SHOW TABLES"), IsEmpty());
}

TEST_F(SqlSession, LoadCreatesTheTableAndReportsItsOwnMisfits) {
  EXPECT_EQ(Load("t", "{\"n\":1}\r\n\nnot json\n{\"n\":2}"), "COPY 3");
  EXPECT_THAT(session_->TakeNotices(),
              ElementsAre(testing::StartsWith(
                  "1 of 3 records did not fit and are in t$errors; for example, the value")));
  EXPECT_EQ(Load("t", "{\"n\":3}\n"), "COPY 1");
  EXPECT_THAT(session_->TakeNotices(), IsEmpty());
  EXPECT_THAT(Do("FROM t"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(Do("SELECT value FROM t$errors"), ElementsAre("not json"));
}

TEST_F(SqlSession, LoadTakesEachLineOfARawTableAsAValue) {
  Do("CREATE TABLE t WITH (format = 'raw')");
  Load("t", "a\n\xFF\n");
  EXPECT_THAT(Do("FROM t"), ElementsAre("a", "\\xff"));
}

TEST_F(SqlSession, LargeLoadCommitsWholeOrNotAtAll) {
  std::string lines;
  for (int i = 0; i < 500000; ++i) lines += fmt::format("{{\"n\":{}}}\n", i);
  session_->Run("COPY t FROM STDIN (FORMAT jsonl)")->Feed(lines);
  EXPECT_THAT(Do("SHOW TABLES"), IsEmpty());
  EXPECT_EQ(Load("t", lines), "COPY 500000");
  EXPECT_THAT(Do("SELECT count(DISTINCT n), count(DISTINCT __version) FROM t"),
              ElementsAre("500000 | 1"));
}

TEST_F(SqlSession, LoadIsRefusedByAMisfitWhenTheTableRejectsThemAndInsideBegin) {
  Do("CREATE TABLE t (n INT) WITH (on_error = 'reject')");
  EXPECT_THAT([&] { Load("t", "{\"n\":1}\n{\"n\":\"x\"}\n"); }, FailsWith("22P02", "lines 1 to 2"));
  EXPECT_THAT(Do("FROM t"), IsEmpty());
  Do("BEGIN");
  EXPECT_THAT([&] { Load("t", ""); }, FailsWith("25001"));
}

TEST_F(SqlSession, TailFollowsRecordsUntilCancelled) {
  weir_.storage.Produce("t", {"old"});
  EXPECT_THAT(Render(session_->Run("TAIL t FROM BEGINNING")->Next()),
              ElementsAre("0 | 0 | 1970-01-01 00:00:01.000000Z | NULL | old"));
  const auto tail = session_->Run("TAIL t");
  EXPECT_EQ(tail->Next()->num_rows(), 0);
  weir_.storage.Produce("t", {"new"});
  EXPECT_THAT(Render(tail->Next()),
              ElementsAre("0 | 1 | 1970-01-01 00:00:01.000000Z | NULL | new"));
  session_->Cancel();
  EXPECT_THAT([&] { tail->Next(); }, FailsWith("57014"));
}

TEST_F(SqlSession, FullDiskRefusesWritesAndReadsGoOn) {
  Do("CREATE TABLE t AS SELECT 'kept' AS s");
  weir_.storage.files.SetCapacity(weir_.storage.files.used_bytes());
  EXPECT_THAT([&] { Do("INSERT INTO t SELECT repeat(md5(range::TEXT), 100) FROM range(100000)"); },
              FailsWith("53100"));
  EXPECT_THAT(Do("FROM t"), ElementsAre("kept"));
}

TEST_F(SqlSession, DamagedFileIsNamedWithoutItsLentPath) {
  Do("CREATE TABLE t AS SELECT 1 AS n");
  Do("ALTER TABLE t FLUSH");
  const std::string location = Do("SELECT file_path FROM t$files").at(0);
  FileSystem& files = weir_.storage.files;
  const uint64_t size = files.OpenForRead(ToPath(location))->Size();
  files.OpenForWrite(ToPath(location))->WriteAt(size - 4, "JUNK");
  EXPECT_THAT([&] { Do("FROM t"); }, FailsWith("XX001", location));
  EXPECT_THAT([&] { Do("FROM t"); }, testing::ThrowsMessage<SqlError>(Not(HasSubstr("lent:"))));
  files.Remove(ToPath(location));
  EXPECT_THAT([&] { Do("FROM t"); }, FailsWith("XX001", ToPath(location)));
  EXPECT_THAT(Do("SELECT 1"), ElementsAre("1"));
}

TEST_F(SqlSession, RefusesTextThatIsNotUtf8) {
  EXPECT_THAT([&] { Do("SELECT '\xFF'"); }, FailsWith("22021"));
  EXPECT_THAT([&] { Do(std::string_view("SELECT 1\0 + 1", 13)); }, FailsWith("22021"));
}

TEST_F(SqlSession, EachRowIsSeenOnceWhileFlushesAndMergesRun) {
  weir_.storage.Produce("t", {R"({"n":0})"});
  auto writer = std::async(std::launch::async, [&] {
    for (int n = 1; n < 60; ++n) {
      weir_.storage.Produce("t", {fmt::format(R"({{"n":{}}})", n)});
      DoElsewhere(n % 10 == 0 ? "ALTER TABLE t OPTIMIZE" : "ALTER TABLE t FLUSH");
    }
  });
  do {
    ASSERT_THAT(Do("SELECT count(n) = max(n) + 1, count(DISTINCT n) = count(n) FROM t"),
                ElementsAre("true | true"));
  } while (writer.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  writer.get();
}

// A temporary table is DuckDB's own, so it shows what the answer must be.
TEST_F(SqlSession, PushedFiltersGiveTheAnswersThatDuckDbGives) {
  const Lines columns = {"n", "tiny", "x", "text", "day", "price", "huge", "s.a", "s.b", "mood"};
  const std::string rows =
      "SELECT i AS n, (i % 100)::TINYINT AS tiny, if(i % 997 = 0, 'nan', i / 4)::DOUBLE AS x, "
      "nullif('k' || (i // 10), 'k7') AS text, DATE '2020-01-01' + i::INT AS day, "
      "((i - 4000) / 100)::DECIMAL(9,2) AS price, i::HUGEINT << 70 AS huge, "
      "if(i % 5 = 0, NULL, {'a': i % 7, 'b': 'v' || i}) AS s, "
      "['lo', 'hi'][i % 2 + 1]::ENUM('lo', 'hi') AS mood FROM range";
  Do("CREATE TABLE t AS " + rows + "(0) r(i)");
  Do("CREATE TEMP TABLE twin AS " + rows + "(9000) r(i)");
  for (int first = 0; first < 9000; first += 1500) {
    if (first <= 6000) Do("ALTER TABLE t FLUSH");
    Do(fmt::format("INSERT INTO t {}({}, {}) r(i)", rows, first, first + 1500));
  }
  for (const char* table : {"t", "twin"}) Do(fmt::format("DELETE FROM {} WHERE n % 11 = 3", table));

  std::mt19937 random(1);
  const auto pick = [&](const Lines& choices) { return choices[random() % choices.size()]; };
  const auto condition = [&] {
    const std::string column = pick(columns);
    const auto value = [&] {
      return Do(fmt::format("SELECT coalesce('''' || any_value({}) || '''', 'NULL') FROM twin "
                            "WHERE n = {}",
                            column, random() % 9000))
          .at(0);
    };
    return pick({column + pick({" = ", " < ", " >= ", " <> "}) + value(),
                 fmt::format("{} IN ({}, {})", column, value(), value()),
                 column + pick({" IS NULL", " IS NOT NULL", "::TEXT LIKE '%1%'"}),
                 fmt::format("{0} IN (SELECT {0} FROM twin WHERE n % 3000 = {1})", column,
                             random() % 3000)});
  };
  for (int round = 0; round < 150; ++round) {
    const std::string where = condition() + pick({" AND ", " OR "}) + condition();
    const std::string shape = pick({"SELECT count(*), sum(hash(r)) FROM {} r WHERE {}",
                                    "SELECT count(s.b), sum(n) FROM {} WHERE {}",
                                    "SELECT n, text FROM {} WHERE {} ORDER BY n DESC LIMIT 3"});
    ASSERT_EQ(Do(fmt::format(fmt::runtime(shape), "t", where)),
              Do(fmt::format(fmt::runtime(shape), "twin", where)))
        << shape << " with " << where;
  }
}

TEST(SqlEngine, QueryLargerThanMemorySpillsOrFailsAlone) {
  const std::string sort =
      "SELECT count(*) FROM (FROM range(8000000) ORDER BY hash(range) OFFSET 1)";
  TestEngine cramped({.memory_bytes = 48_MiB});
  const auto session = cramped.engine->Connect();
  EXPECT_THAT([&] { Query(*session, sort); }, FailsWith("53200"));
  EXPECT_THAT(Query(*session, "SELECT 1"), ElementsAre("1"));

  const test::TemporaryDirectory directory;
  TestEngine spilling({.memory_bytes = 48_MiB, .spill_directory = directory.path() + "/spill"});
  EXPECT_THAT(Query(*spilling.engine->Connect(), sort), ElementsAre("7999999"));
}

TEST(SqlEngine, ServesTheSystemViewsThatItIsGivenAndKeepsTheirErrors) {
  const auto answer = [](const table::Definitions&) { return std::vector<Report::Row>{{42}}; };
  const auto refuse = [](const table::Definitions&) -> std::vector<Report::Row> {
    throw Error(ErrorKind::kOverLimit, "{{too much");
  };
  TestEngine weir({.system_views = {{"answer", {{"n", TypeKind::kInt}}, answer},
                                    {"refusal", {{"n"}}, refuse}}});
  const auto session = weir.engine->Connect();
  EXPECT_THAT(Query(*session, "FROM sys.answer"), ElementsAre("42"));
  EXPECT_THAT([&] { Query(*session, "FROM sys.refusal"); }, FailsWith("54000", "{too much"));
}

}  // namespace
}  // namespace weir::sql
