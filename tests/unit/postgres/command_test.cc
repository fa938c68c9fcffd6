#include "postgres/command.h"

#include "helpers.h"
#include "postgres/startup.h"

namespace weir::postgres {
namespace {

using enum Command::Verb;

TEST(Command, ReadsEachForm) {
  const std::vector<std::pair<std::string, Command>> cases = {
      {"DEALLOCATE _pg3_0", {kDeallocate, "_pg3_0"}},
      {"deallocate prepare ALL;", {kDeallocate}},
      {"/* a /* b */ */ DISCARD -- c\n ALL", {kDiscardAll}},
      {R"(CLOSE "All ""of"" it")", {kClose, R"(All "of" it)"}},
      {"FETCH C", {kFetch, "c", 1}},
      {"FETCH NEXT FROM c", {kFetch, "c", 1}},
      {"FETCH FORWARD 100 FROM c", {kFetch, "c", 100}},
      {"MOVE ALL IN c", {kMove, "c", kAllRows}},
      {"DECLARE c NO SCROLL CURSOR WITHOUT HOLD FOR SELECT $1", {kDeclare, "c", 0, "SELECT $1"}},
  };
  for (const auto& [text, command] : cases) EXPECT_EQ(ParseCommand(text), command) << text;
}

TEST(Command, LeavesOtherStatementsAlone) {
  for (const char* text : {"", "SELECT 'CLOSE c'", "closed", "\"close\" c", "/* CLOSE c"}) {
    EXPECT_EQ(ParseCommand(text), std::nullopt) << text;
  }
}

TEST(Command, RefusesWhatItCannotDo) {
  for (const char* text : {"CLOSE", "CLOSE a b", "CLOSE \"a", "CLOSE \"\"", "DECLARE c FOR x"}) {
    EXPECT_THAT([&] { ParseCommand(text); }, FailsWith("42601")) << text;
  }
  for (const char* text : {"FETCH PRIOR c", "FETCH -1 c", "MOVE 0 c", "DECLARE c SCROLL CURSOR",
                           "DECLARE c CURSOR WITH HOLD FOR SELECT 1"}) {
    EXPECT_THAT([&] { ParseCommand(text); }, FailsWith("0A000")) << text;
  }
}

TEST(StartupOptions, ReadsEachSpelling) {
  EXPECT_EQ(ParseOptions(R"( -c a=1  -cb=x\ y\\ --search-path=p=q)"),
            (std::vector<Setting>{{"a", "1"}, {"b", "x y\\"}, {"search_path", "p=q"}}));
  for (const char* options : {"-c", "-c a", "a=1", "-c =1"}) {
    EXPECT_THAT([&] { ParseOptions(options); }, FailsWith("42601")) << options;
  }
}

}  // namespace
}  // namespace weir::postgres
