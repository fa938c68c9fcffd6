#include "cli/input.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/click_events.h"
#include "cli/json_lines.h"
#include "support/temporary_directory.h"

namespace weir::cli {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

TEST(LineReader, GivesEachRecordWithoutItsLineEnd) {
  const test::TemporaryDirectory root;
  const std::string longer_than_a_read(700'000, 'x');
  Input input(root.Write("f", "\xef\xbb\xbf a\r\n\n \t\r\n" + longer_than_a_read + "\nlast"));
  EXPECT_TRUE(input.Peek(300'000).starts_with(kByteOrderMark));
  LineReader reader(input);
  std::vector<std::string> lines;
  while (const auto line = reader.Next()) lines.emplace_back(*line);
  EXPECT_THAT(lines, ElementsAre(" a", longer_than_a_read, "last"));
}

TEST(JsonLines, NamesOtherFormats) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"\xff\xfe{\0\"\0"s, "UTF-16"},
      {"{\0\"\0a\0"s, "UTF-16"},
      {"[{\"a\":1},{\"a\":2}]\n", "JSON array"},
      {"[\n{\"a\":1},\n{\"a\":2}\n]\n", "JSON array"},
      {"{\n  \"a\": [\n    {\"b\":1}\n  ]\n}\n", "pretty-printed"},
      {"{\"a\": 1,\n \"b\": 2}\n", "pretty-printed"},
      {"{\"a\":1}\r{\"a\":2}\r", "CR alone"},
      {"{\"a\":1},\n{\"a\":2}\n", "commas"},
      {"{\"a\":1}{\"a\":2}", "one whole JSON object"},
      {"a;b\n1;2\n", "CSV"},
      {"PAR1\x15\x04", "Parquet"},
      {"hello\n", "no line is a JSON object"}};
  for (const auto& [head, name] : files) {
    EXPECT_THAT(FindOtherFormat(head, true), Optional(HasSubstr(name))) << head;
  }
}

TEST(JsonLines, MayHoldBadRecords) {
  for (const char* head : {"", "\n\n", "\xef\xbb\xbf {\"a\":\"}\\\"\"} \r\n", "{\"a\":1}\n[\nx,y\n",
                           "{\"a\":\n{\"a\":2}\n", "[1]\n{\"a\":2}\n", "a,b\n{\"a\":2}\n"}) {
    EXPECT_EQ(FindOtherFormat(head, true), std::nullopt) << head;
  }
  EXPECT_EQ(FindOtherFormat("{\"a\":[\"a record that goes on\",[", false), std::nullopt);
}

TEST(ClickEvents, Average213Bytes) {
  constexpr int kCount = 200'000;
  for (const uint64_t seed : {1, 42}) {
    ClickEvents events(seed);
    double bytes = 0;
    for (int i = 0; i < kCount; ++i) bytes += events.Next().size();
    EXPECT_NEAR(bytes / kCount, 213, 0.5);
  }
}

}  // namespace
}  // namespace weir::cli
