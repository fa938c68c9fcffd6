#include "table/keyed/cells.h"

#include <arrow/array/data.h>
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "base/varints.h"
#include "schema/arrow_types.h"

namespace weir::table {
namespace {

template <typename T>
std::string CellOf(const Type& type, const T& value) {
  const Field field{.name = "c", .type = type};
  codec::ColumnBuilder builder(field);
  if constexpr (std::is_same_v<T, std::string>) {
    builder.SetBytes(0, value);
  } else {
    builder.Set(0, value);
  }
  const auto array = builder.Finish(ToArrow(type), 1);
  std::string cell;
  AppendCell(codec::ColumnView(field, *array), 0, cell);
  return cell;
}

std::string KeyOf(Cell cell) {
  std::string key;
  AppendKey(cell, key);
  return key;
}

template <typename T>
void ExpectRising(const Type& type, const std::vector<T>& values) {
  std::string previous(kNullCell);
  for (const T& value : values) {
    const std::string cell = CellOf(type, value);
    EXPECT_TRUE(IsBelow(previous, cell));
    // Whatever column comes next in the key.
    EXPECT_LT(KeyOf(previous) + "\x09\xff", KeyOf(cell));
    previous = cell;
  }
}

TEST(Cells, KeysSortAsTheirValuesDo) {
  using Long = std::numeric_limits<int64_t>;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  using namespace std::string_literals;
  ExpectRising<int64_t>({TypeKind::kLong}, {Long::min(), -256, -1, 0, 1, 255, 256, Long::max()});
  ExpectRising<double>({TypeKind::kDouble}, {-kInfinity, -1.5, -1e-300, 0, 2, kInfinity, NAN});
  ExpectRising<std::string>({TypeKind::kBinary},
                            {"", "\0"s, "\0\0"s, "\0a"s, "\1", "a", "a\0"s, "\xff"});
  ExpectRising<Int128>({TypeKind::kDecimal, 38}, {-(Int128{1} << 100), -1, 0, Long::max(),
                                                  Int128{1} << 63, Int128{1} << 100});
}

TEST(Cells, ValuesThatAreNotDistinctAreOneKey) {
  const Type type{TypeKind::kDouble};
  EXPECT_EQ(KeyOf(CellOf(type, 0.0)), KeyOf(CellOf(type, -0.0)));
  EXPECT_EQ(KeyOf(CellOf(type, std::nan("1"))), KeyOf(CellOf(type, -std::nan("2"))));
}

TEST(Cells, VarintsOfEveryLengthAreThoseOfByteWriter) {
  for (unsigned bits = 0; bits < 64; ++bits) {
    for (const uint64_t pattern : {~uint64_t{0}, uint64_t{1} << 63U, 0x9e3779b97f4a7c15U}) {
      const uint64_t value = pattern >> bits;
      std::string expected;
      ByteWriter(expected).Varint(value);
      std::string put(kMaxVarintBytes, '\0');
      put.resize(PutVarint(put.data(), value) - put.data());
      ASSERT_EQ(put, expected);

      for (const std::string& after : {std::string(), std::string(9, '\xff')}) {
        const std::string bytes = expected + after;
        std::string_view rest = bytes;
        ASSERT_EQ(TakeVarint(rest), value);
        ASSERT_EQ(rest, after);
      }
    }
  }
}

TEST(Cells, ASumThatLeavesItsTypeIsRefused) {
  const auto fits = [](const Type& type, auto left, auto right) {
    std::string sum;
    return AppendSum(CellOf(type, left), CellOf(type, right), type, sum);
  };
  EXPECT_TRUE(fits(StoredType("TINYINT"), 100, 27));
  EXPECT_FALSE(fits(StoredType("TINYINT"), 100, 28));
  EXPECT_FALSE(fits({TypeKind::kLong}, std::numeric_limits<int64_t>::min(), int64_t{-1}));
  EXPECT_TRUE(fits({TypeKind::kDecimal, 3, 1}, Int128{998}, Int128{1}));
  EXPECT_FALSE(fits({TypeKind::kDecimal, 3, 1}, Int128{999}, Int128{1}));
}

}  // namespace
}  // namespace weir::table
