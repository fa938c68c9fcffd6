#include "cli/input.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/click_events.h"
#include "support/temporary_directory.h"

namespace weir::cli {
namespace {

using testing::ElementsAre;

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
