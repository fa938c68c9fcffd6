#include "postgres/datetimes.h"

#include <limits>

#include "helpers.h"

namespace weir::postgres {
namespace {

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kDay = 86'400 * kSecond;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

std::string In(std::string_view zone_name, int64_t micros) {
  TimeZone zone(zone_name);
  return Printed(AppendTimestamp, micros, &zone);
}

TEST(Datetimes, PrintsDatesOfEveryEra) {
  EXPECT_EQ(Printed(AppendDate, 0), "1970-01-01");
  EXPECT_EQ(Printed(AppendDate, 11'016), "2000-02-29");
  EXPECT_EQ(Printed(AppendDate, -719'162), "0001-01-01");
  EXPECT_EQ(Printed(AppendDate, -719'163), "0001-12-31 BC");
  EXPECT_EQ(Printed(AppendDate, 2'147'483'646), "5881580-07-10");
  EXPECT_EQ(Printed(AppendDate, 2'147'483'647), "infinity");
  EXPECT_EQ(Printed(AppendDate, -2'147'483'647), "-infinity");
}

TEST(Datetimes, PrintsOnlyTheFractionThatThereIs) {
  EXPECT_EQ(Printed(AppendTime, 10 * kSecond), "00:00:10");
  EXPECT_EQ(Printed(AppendTime, 10'500'000), "00:00:10.5");
  EXPECT_EQ(Printed(AppendTime, kDay), "24:00:00");
  EXPECT_EQ(Printed(AppendTimestamp, -1, nullptr), "1969-12-31 23:59:59.999999");
}

TEST(Datetimes, PrintsInstantsInTheirZone) {
  EXPECT_EQ(In("UTC", 0), "1970-01-01 00:00:00+00");
  EXPECT_EQ(In("Asia/Kolkata", 0), "1970-01-01 05:30:00+05:30");
  EXPECT_EQ(In("America/New_York", -719'162 * kDay), "0001-12-31 19:03:58-04:56:02 BC");
  EXPECT_EQ(In("Asia/Tokyo", kMax - 1), "294247-01-10 13:00:54.775806+09");
  EXPECT_EQ(In("Asia/Tokyo", -kMax), "-infinity");
  EXPECT_EQ(In("No/Such_Zone", 0), "1970-01-01 00:00:00+00");
}

TEST(Datetimes, FollowsTheClockChangeBothWaysAndForEver) {
  constexpr int64_t kSpringForward = 1'711'846'800;  // 2024-03-31 01:00 UTC.
  TimeZone berlin("Europe/Berlin");
  for (const int64_t cycles : {0, 1, 500}) {
    const int64_t change = kSpringForward + (cycles * 146'097 * 86'400);
    EXPECT_EQ(berlin.OffsetSecondsAt(change - 1), 3600);
    EXPECT_EQ(berlin.OffsetSecondsAt(change), 7200);
    EXPECT_EQ(berlin.OffsetSecondsAt(change - 1), 3600);
  }
}

TEST(Datetimes, PrintsIntervalsWithPostgresSigns) {
  EXPECT_EQ(Printed(AppendInterval, Interval{}), "00:00:00");
  EXPECT_EQ(Printed(AppendInterval, Interval{14, 1, 0}), "1 year 2 mons 1 day");
  EXPECT_EQ(Printed(AppendInterval, Interval{-13, 3, -kSecond / 2}),
            "-1 years -1 mons +3 days -00:00:00.5");
  EXPECT_EQ(Printed(AppendInterval, Interval{0, -1, 5 * kDay}), "-1 days +120:00:00");
  EXPECT_EQ(Printed(AppendInterval, Interval{0, 0, kMin}), "-2562047788:00:54.775808");
}

TEST(Datetimes, MovesTheEpochButNotInfinity) {
  EXPECT_EQ(ToWireDate(10'957), 0);
  EXPECT_EQ(FromWireTimestamp(0), 10'957 * kDay);
  EXPECT_EQ(ToWireTimestamp(kMax), kMax);
  EXPECT_EQ(ToWireTimestamp(-kMax), kMin);
  EXPECT_EQ(FromWireTimestamp(kMin), -kMax);
  EXPECT_THAT([] { ToWireTimestamp(kMin + 2); }, FailsWith("22008"));
  EXPECT_THAT([] { FromWireDate(2'147'483'647 - 10'957); }, FailsWith("22008"));
}

}  // namespace
}  // namespace weir::postgres
