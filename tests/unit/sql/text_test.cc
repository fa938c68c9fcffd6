// Finding the statements of a script, and the lines of a load.
#include <random>

#include "sql/line_splitter.h"
#include "sql/tokenizer.h"
#include "unit/sql/test_engine.h"

namespace weir::sql {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(SplitScript, IgnoresSemicolonsInsideStringsNamesAndComments) {
  for (const std::string statement :
       {"SELECT 'a;''b'", R"(SELECT "a;""b")", R"(SELECT E'a\';b')", R"(SELECT 'a\')",
        "SELECT $$a;b$$", "SELECT $x$a;$$;b$x$", "SELECT /* a; /* b; */ c; */ 1",
        "SELECT -- a;\n 1", "SELECT $1, t$errors$x", "SELECT the'\\'"}) {
    EXPECT_THAT(SplitScript(statement + "; SELECT 2"), ElementsAre(statement, "SELECT 2"));
  }
}

TEST(SplitScript, LeavesOutEmptyStatements) {
  EXPECT_THAT(SplitScript(" ;; -- nothing\n /* here */ ;"), IsEmpty());
}

TEST(SplitScript, KeepsWhatNeverEndsForTheParserToRefuse) {
  for (const std::string rest : {"'a; b", "\"a; b", "$$a; b", "/* a; b", "E'a\\"}) {
    EXPECT_THAT(SplitScript("SELECT 1;" + rest), ElementsAre("SELECT 1", rest));
  }
}

TEST(Tokenizer, GivesValuesWithoutQuotes) {
  Tokenizer tokens(R"('a''b' "c""d" E'e\'\n' $q$f'$q$ '')");
  for (const char* value : {"a'b", "c\"d", "e'\n", "f'", ""})
    EXPECT_EQ(tokens.Next().Value(), value);
  EXPECT_EQ(tokens.Next().kind, TokenKind::kEnd);
}

TEST(LineSplitter, FindsTheSameLinesWhereverTheTextIsCut) {
  const std::string text = "\xEF\xBB\xBF{}\r\n\n  \r\n a\rb \nlast";
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    Lines lines;
    LineSplitter splitter([&](std::string_view line, int64_t number) {
      lines.push_back(fmt::format("{}:{}", number, line));
    });
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = random() % 6;
      splitter.Feed(std::string_view(text).substr(at, size));
    }
    splitter.Finish();
    ASSERT_THAT(lines, ElementsAre("1:{}", "4: a\rb ", "5:last")) << "seed " << seed;
  }
}

TEST(LineSplitter, TakesTheLongestLineAndRefusesALongerOneBeforeItEnds) {
  size_t longest = 0;
  LineSplitter splitter([&](std::string_view line, int64_t) { longest = line.size(); });
  const std::string line(kMaxLineBytes, 'x');
  splitter.Feed(line);
  splitter.Feed("\r\n");
  EXPECT_EQ(longest, kMaxLineBytes);
  splitter.Feed(line);
  EXPECT_THAT([&] { splitter.Feed("and more"); }, FailsWith("54000", "line 2 is longer"));
}

}  // namespace
}  // namespace weir::sql
