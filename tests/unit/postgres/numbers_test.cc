#include "postgres/numbers.h"

#include <limits>
#include <random>

#include "helpers.h"

namespace weir::postgres {
namespace {

template <typename Float>
std::string FloatText(Float value) {
  std::string out;
  AppendFloat(value, out);
  return out;
}

TEST(Numbers, FloatsTurnToExponentsWherePostgresDoes) {
  EXPECT_EQ(FloatText(0.1), "0.1");
  EXPECT_EQ(FloatText(-0.0), "-0");
  EXPECT_EQ(FloatText(0.0001), "0.0001");
  EXPECT_EQ(FloatText(0.00009), "9e-05");
  EXPECT_EQ(FloatText(999999999999999.0), "999999999999999");
  EXPECT_EQ(FloatText(1e15), "1e+15");
  EXPECT_EQ(FloatText(-1.7976931348623157e308), "-1.7976931348623157e+308");
  EXPECT_EQ(FloatText(0.0001F), "0.0001");
  EXPECT_EQ(FloatText(999999.0F), "999999");
  EXPECT_EQ(FloatText(1234567.0F), "1.234567e+06");
  EXPECT_EQ(FloatText(std::numeric_limits<double>::quiet_NaN()), "NaN");
  EXPECT_EQ(FloatText(-std::numeric_limits<float>::infinity()), "-Infinity");
}

TEST(Numbers, DecimalsKeepTheirScale) {
  EXPECT_EQ(Printed(AppendDecimal, 0, 0), "0");
  EXPECT_EQ(Printed(AppendDecimal, 0, 2), "0.00");
  EXPECT_EQ(Printed(AppendDecimal, -5, 3), "-0.005");
  EXPECT_EQ(Printed(AppendDecimal, 1250, 2), "12.50");
  EXPECT_EQ(Printed(AppendDecimal, FindMapping("HUGEINT")->range->min, 38),
            "-0." + std::string(38, '9'));
}

TEST(Numbers, BinaryNumericsDropZeroGroupsAtBothEnds) {
  EXPECT_EQ(Printed(AppendBinaryNumeric, "0.00"), FromHex("0000 0000 0000 0002"));
  EXPECT_EQ(Printed(AppendBinaryNumeric, "10000"), FromHex("0001 0001 0000 0000 0001"));
  EXPECT_EQ(Printed(AppendBinaryNumeric, "-12.50"), FromHex("0002 0000 4000 0002 000c 1388"));
  EXPECT_EQ(Printed(AppendBinaryNumeric, "0.00001"), FromHex("0001 fffe 0000 0005 03e8"));
}

TEST(Numbers, EveryDecimalSurvivesTheBinaryForm) {
  for (int seed = 0; seed < 5000; ++seed) {
    std::mt19937_64 random(seed);
    Int128 unscaled = 0;
    for (uint64_t digits = random() % 39; digits > 0; --digits) {
      unscaled = (unscaled * 10) + (random() % 2 == 0 ? 0 : random() % 10);
    }
    const std::string text = Printed(AppendDecimal, seed % 2 == 0 ? unscaled : -unscaled,
                                     static_cast<int>(random() % 39));
    ASSERT_EQ(ReadBinaryNumeric(Printed(AppendBinaryNumeric, text)), text);
  }
}

TEST(Numbers, ReadsSpecialNumericsAndRefusesBadOnes) {
  const auto read = [](const char* hex) {
    return [hex] { return ReadBinaryNumeric(FromHex(hex)); };
  };
  EXPECT_EQ(read("0000 0000 c000 0000")(), "NaN");
  EXPECT_EQ(read("0000 0000 f000 0020")(), "-Infinity");
  EXPECT_THAT(read("0002 0000 0000 0000 0001"), FailsWith("22P03"));
  EXPECT_THAT(read("0001 0000 0000 0000 2710"), FailsWith("22P03"));
  EXPECT_THAT(read("0000 0000 1234 0000"), FailsWith("22P03"));
  EXPECT_THAT(read("0001 7fff 0000 0000 0001"), FailsWith("54000"));
}

TEST(Numbers, ExpandsExponents) {
  EXPECT_EQ(ExpandExponent("-1.200E-3"), "-0.001200");
  EXPECT_EQ(ExpandExponent("1.25e1"), "12.5");
  EXPECT_EQ(ExpandExponent("1.5E+3"), "1500");
  EXPECT_EQ(ExpandExponent("1e300"), "1e300");
}

TEST(Numbers, FindsTheNarrowestDecimal) {
  const auto shape = [](std::string_view text) {
    const auto found = ShapeOfDecimal(ExpandExponent(text));
    return found ? fmt::format("{},{}", found->precision, found->scale) : "none";
  };
  EXPECT_EQ(shape("0"), "1,0");
  EXPECT_EQ(shape("-012.50"), "4,2");
  EXPECT_EQ(shape(".005"), "3,3");
  EXPECT_EQ(shape("1.5E+3"), "4,0");
  EXPECT_EQ(shape("1e-7"), "7,7");
  EXPECT_EQ(shape(std::string(38, '9')), "38,0");
  for (const char* text : {"", ".", "NaN", "1e38", "1e", "1.2.3", "1e9223372036854775807"}) {
    EXPECT_EQ(shape(text), "none") << text;
  }
}

}  // namespace
}  // namespace weir::postgres
