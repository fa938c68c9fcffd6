#include <gtest/gtest.h>

#include <future>

#include "access/access.h"
#include "sql/user_statements.h"
#include "unit/sql/test_engine.h"

namespace weir::sql {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kEndlessSum = "SELECT sum(hash(i)) FROM range(1000000000000000) r(i)";

std::string IdOfRunning(Session& session, const std::string& start) {
  const std::string text =
      "SELECT id FROM sys.queries WHERE state = 'running' AND query LIKE '" + start + "%'";
  Lines ids;
  while (ids.empty()) ids = Query(session, text);
  return ids[0];
}

TEST(Timeouts, StopAStatementAndLeaveTheSessionUsable) {
  const TestEngine weir;
  const auto session = weir.engine->Connect();
  Query(*session, "CREATE TABLE t (n HUGEINT)");
  Query(*session, "SET statement_timeout = '50ms'");
  for (const std::string& text :
       {std::string(kEndlessSum), "INSERT INTO t " + std::string(kEndlessSum),
        std::string("FROM range(1000000000000000)")}) {
    const auto run = [&] {
      for (const auto result = session->Run(text); result->Next() != nullptr;) continue;
    };
    EXPECT_THAT(run, FailsWith("57014", "statement timeout")) << text;
  }
  EXPECT_THAT([&] { session->Run("TAIL t")->Next(); }, FailsWith("57014", "statement timeout"));
  Query(*session, "RESET statement_timeout");
  EXPECT_THAT(Query(*session, "SELECT count(*) FROM t"), ElementsAre("0"));
}

TEST(Timeouts, TheServersDefaultSparesWhatHasNoEnd) {
  const TestEngine weir({.statement_timeout = 500ms});
  weir.storage.store->FindOrCreateTopic("t");
  const auto session = weir.engine->Connect();
  EXPECT_THAT([&] { Query(*session, kEndlessSum); }, FailsWith("57014", "statement timeout"));
  EXPECT_EQ(FailureOf([&] { session->Run("TAIL t")->Next(); }), "no error");  // Waits a second.
  Query(*session, "SET statement_timeout = 0");
  Query(*session, "RESET ALL");
  EXPECT_THAT(Query(*session, "SHOW statement_timeout"), ElementsAre("500ms"));
}

TEST(RunningQueries, AreSeenAndCancelledByTheirUserAndBySuperusers) {
  const TestEngine weir;
  const auto administrator = weir.engine->Connect();
  const auto log_in = [&](const std::string& user) {
    Query(*administrator, "CREATE USER IF NOT EXISTS " + user + " PASSWORD 'pw'");
    return weir.engine->Connect(
        weir.engine->access().LogInWithPassword(user, "pw", {"http", "a:1"}));
  };
  const auto worker = log_in("ann");
  const auto ann = log_in("ann");
  const auto bob = log_in("bob");
  for (Session* canceller : {ann.get(), administrator.get()}) {
    auto failure = std::async(std::launch::async,
                              [&] { return FailureOf([&] { Query(*worker, kEndlessSum); }); });
    const std::string id = IdOfRunning(*canceller, "SELECT sum");
    EXPECT_THAT(
        Query(*canceller, "SELECT user_name, door, client FROM sys.queries WHERE id = " + id),
        ElementsAre("ann | http | a:1"));
    EXPECT_THAT(Query(*bob, "FROM sys.queries WHERE id = " + id), IsEmpty());
    EXPECT_THAT([&] { Query(*bob, "CANCEL QUERY " + id); }, FailsWith("42501"));
    Query(*canceller, "CANCEL QUERY " + id);
    EXPECT_THAT(failure.get(), testing::StartsWith("57014"));
    EXPECT_THAT([&] { Query(*canceller, "CANCEL QUERY " + id); }, FailsWith("42704"));
  }
}

TEST(RunningQueries, OneThatWaitsForItsClientFailsAtItsNextStep) {
  const TestEngine weir;
  const auto session = weir.engine->Connect();
  const auto other = weir.engine->Connect();
  const auto waiting = session->Run("CREATE USER ann /* hunter2 */ PASSWORD 'hunter2'");
  const std::string where = " FROM sys.queries WHERE state = 'waiting for client'";
  EXPECT_THAT(Query(*other, "SELECT query" + where), ElementsAre("CREATE USER ann PASSWORD '***'"));
  Query(*other, "CANCEL QUERY " + Query(*other, "SELECT id" + where).at(0));
  EXPECT_THAT([&] { waiting->Next(); }, FailsWith("57014", "request of weir"));
  EXPECT_THAT(Query(*session, "SELECT name FROM sys.users"), ElementsAre("weir"));
}

TEST(HideSecrets, LeavesNoneHoweverItIsQuoted) {
  for (const char* text :
       {"alter role a password $x$hunter2$x$", "CREATE USER a PASSWORD hunter2",
        "CREATE USER a PASSWORD \"hunter2\"", "CREATE USER a PASSWORD E'\\'hunter2'",
        "CREATE USER a PASSWORD 'hunter2",
        "CREATE SOURCE s FROM POSTGRES (url = 'x://a:hunter2@b')",
        "/* a */ ALTER SOURCE s SET (sasl_password = \"hunter2\")"}) {
    EXPECT_THAT(HideSecrets(text), testing::Not(testing::HasSubstr("hunter2")));
    EXPECT_THAT(HideSecrets(text), testing::HasSubstr("'***'"));
  }
  EXPECT_EQ(HideSecrets("SELECT 'text' -- as it is"), "SELECT 'text' -- as it is");
}

}  // namespace
}  // namespace weir::sql
