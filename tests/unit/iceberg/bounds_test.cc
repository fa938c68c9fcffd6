#include "iceberg/bounds.h"

#include <gtest/gtest.h>

namespace weir::iceberg {
namespace {

using namespace std::string_literals;

const Type kText{TypeKind::kString};
const Type kBytes{TypeKind::kBinary};

std::string Times(int count, const std::string& text) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

TEST(Bounds, CutTextBetweenCharacters) {
  EXPECT_EQ(TruncateLowerBound(kText, Times(17, "é")), Times(16, "é"));
  EXPECT_EQ(TruncateUpperBound(kText, Times(16, "é")), Times(16, "é"));
  EXPECT_EQ(TruncateUpperBound(kText, Times(17, "é")), Times(15, "é") + "ê");
}

TEST(Bounds, RaiseTextOnlyToValidCharacters) {
  for (const std::string last : {"\x7f", "\u07ff", "\ud7ff", "\uffff", "\U0010ffff"}) {
    EXPECT_EQ(TruncateUpperBound(kText, "a" + Times(16, last)), "b");
    EXPECT_EQ(TruncateUpperBound(kText, Times(17, last)), std::nullopt);
  }
}

TEST(Bounds, CarryThroughTheGreatestByte) {
  EXPECT_EQ(TruncateLowerBound(kBytes, Times(17, "\xff")), Times(16, "\xff"));
  EXPECT_EQ(TruncateUpperBound(kBytes, "\x7f" + Times(16, "\xff")), "\x80");
  EXPECT_EQ(TruncateUpperBound(kBytes, Times(17, "\xff")), std::nullopt);
}

TEST(Bounds, HoldDecimalsInTheFewestBigEndianBytes) {
  const Type narrow{TypeKind::kDecimal, 9, 2};
  EXPECT_EQ(FromParquetBound(narrow, "\x96\0\0\0"s), "\0\x96"s);
  EXPECT_EQ(FromParquetBound(narrow, "\x6a\xff\xff\xff"), "\xff\x6a");
  EXPECT_EQ(FromParquetBound(narrow, "\0\0\0\0"s), "\0"s);
  EXPECT_EQ(FromParquetBound({TypeKind::kDecimal, 38, 0}, Times(16, "\xff")), "\xff");
  EXPECT_TRUE(BoundLess(narrow, "\xff\x6a", "\x01"));
  EXPECT_TRUE(BoundLess(narrow, "\x7f", "\0\x96"s));
}

}  // namespace
}  // namespace weir::iceberg
