#include "cli/script.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/settings.h"
#include "cli/table_name.h"
#include "cli/usage_error.h"

namespace weir::cli {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> SplitInPieces(std::string_view text, size_t piece_size) {
  Script script;
  for (size_t at = 0; at < text.size(); at += piece_size) script.Add(text.substr(at, piece_size));
  script.End();
  std::vector<std::string> statements;
  while (const auto statement = script.Next()) statements.push_back(statement->text);
  return statements;
}

// The answer may not depend on how the text arrives.
std::vector<std::string> Split(std::string_view text) {
  const std::vector<std::string> whole = SplitInPieces(text, text.size());
  for (size_t size = 1; size < 8; ++size) EXPECT_EQ(SplitInPieces(text, size), whole) << size;
  return whole;
}

TEST(Script, EndsAStatementOnlyAtASemicolonInCode) {
  for (const std::string hiding :
       {"a 'x;''y;'", "a \"x;\"\";\"", R"(a E'x\';'';\\')", "a $$;\n'$$", "a $q$ $$; $q$",
        "a -- ;'\nb", "a /* ; /* ; */ ; */ b", R"(a like'\')", "a$b$ $1"}) {
    EXPECT_THAT(Split(hiding + ";\n z"), ElementsAre(hiding, "z"));
  }
}

TEST(Script, SkipsWhatIsNoStatement) {
  EXPECT_THAT(Split("\xef\xbb\xbf ;; -- a\r\n/* b */ ;\n-- c"), IsEmpty());
}

TEST(Script, PassesOnWhatIsUnterminatedForTheServerToRefuse) {
  EXPECT_THAT(Split("a; /* b; c;"), ElementsAre("a", "/* b; c;"));
  EXPECT_THAT(Split("a 'b; c;"), ElementsAre("a 'b; c;"));
}

TEST(Script, KnowsWhereAStatementStartsAndWhetherOneIsOpen) {
  Script script;
  script.Add("-- note\n\nselect\n");
  EXPECT_TRUE(script.unfinished());
  script.Add("1; -- done\n");
  EXPECT_FALSE(script.unfinished());
  EXPECT_EQ(script.Next()->line, 3);
}

TEST(TableName, StaysANameInSql) {
  EXPECT_EQ(QuoteTableName("t$errors"), R"("t$errors")");
  EXPECT_EQ(QuoteTableName("shop.a b; --"), R"("shop"."a b; --")");
  EXPECT_EQ(QuoteTableName(R"("a.""b")"), R"("a.""b")");
  for (const char* wrong : {"", "a.", "a.b.c", "a\"b"}) {
    EXPECT_THROW(QuoteTableName(wrong), UsageError) << wrong;
  }
}

TEST(Size, TakesBinaryAndDecimalUnits) {
  EXPECT_EQ(ParseSize("2GiB"), 2147483648);
  EXPECT_EQ(ParseSize("1.5 GB"), 1500000000);
  EXPECT_EQ(ParseSize("512m"), 536870912);
  EXPECT_EQ(ParseSize("1000"), 1000);
  for (const char* wrong : {"", "GiB", "-1G", "1X", "1GiBs", "nan", "inf", "1e9", "9999999999T"}) {
    EXPECT_EQ(ParseSize(wrong), std::nullopt) << wrong;
  }
}

}  // namespace
}  // namespace weir::cli
