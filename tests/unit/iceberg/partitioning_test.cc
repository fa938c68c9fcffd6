#include "iceberg/partitioning.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "iceberg/manifest.h"
#include "iceberg/single_value.h"
#include "iceberg/table.h"
#include "support/errors.h"
#include "support/sim_file_system.h"

namespace weir::iceberg {
namespace {

using namespace std::string_literals;
using enum TypeKind;
using test::Fails;
using testing::HasSubstr;

const Type kMoney = {kDecimal, 4, 2};

std::string Int(int32_t value) { return StoreNumber(value); }
std::string Long(int64_t value) { return StoreNumber(value); }

std::string Transformed(std::string_view transform, const Type& type, const std::string& value) {
  return Transform::Parse(transform).Apply(type, value);
}

TEST(Transform, HashesAsTheSpecificationsExamplesDo) {
  EXPECT_EQ(BucketHash({kInt}, Int(34)), 2017239379);
  EXPECT_EQ(BucketHash({kLong}, Long(34)), 2017239379);
  EXPECT_EQ(BucketHash(kMoney, StoreDecimal(1420)), -500754589);
  EXPECT_EQ(BucketHash({kDate}, Int(17486)), -653330422);
  EXPECT_EQ(BucketHash({kTime}, Long(81'068'000'000)), -662762989);
  EXPECT_EQ(BucketHash({kTimestamp}, Long(1'510'871'468'000'000)), -2047944441);
  EXPECT_EQ(BucketHash({kTimestampTz}, Long(1'510'871'468'000'001)), -1207196810);
  EXPECT_EQ(BucketHash({kString}, "iceberg"), 1210000089);
  EXPECT_EQ(BucketHash({kUuid}, "\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"),
            1488055340);
  EXPECT_EQ(BucketHash({kBinary}, "\0\1\2\3"s), -188683207);
  EXPECT_EQ(Transformed("bucket[100]", {kDate}, Int(17486)), Int(26));
}

TEST(Transform, RoundsTimesDownOnBothSidesOf1970) {
  EXPECT_EQ(Transformed("year", {kDate}, Int(17486)), Int(47));
  EXPECT_EQ(Transformed("month", {kDate}, Int(17486)), Int(47 * 12 + 10));
  EXPECT_EQ(Transformed("day", {kTimestamp}, Long(1'510'871'468'000'000)), Int(17486));
  EXPECT_EQ(Transformed("hour", {kTimestamp}, Long(1'510'871'468'000'000)), Int(17486 * 24 + 22));
  for (const char* unit : {"year", "month", "day", "hour"}) {
    EXPECT_EQ(Transformed(unit, {kTimestampTz}, Long(-1)), Int(-1)) << unit;
    EXPECT_EQ(Transformed(unit, {kTimestampTz}, Long(0)), Int(0)) << unit;
  }
  EXPECT_EQ(Transformed("year", {kDate}, Int(INT32_MAX)), Int(5'881'580 - 1970));
}

TEST(Transform, TruncatesDownAndByCharacters) {
  EXPECT_EQ(Transformed("truncate[10]", {kInt}, Int(1)), Int(0));
  EXPECT_EQ(Transformed("truncate[10]", {kLong}, Long(-1)), Long(-10));
  EXPECT_EQ(Transformed("truncate[50]", kMoney, StoreDecimal(1065)), StoreDecimal(1050));
  EXPECT_EQ(Transformed("truncate[50]", kMoney, StoreDecimal(-9999)), StoreDecimal(-10000));
  EXPECT_EQ(Transformed("truncate[2]", {kString}, "été"), "ét");
  EXPECT_EQ(Transformed("truncate[2]", {kBinary}, "été"), "é");
}

TEST(Transform, KeepsTheOrderAtTheEndsOfAType) {
  EXPECT_EQ(Transformed("hour", {kTimestamp}, Long(INT64_MAX)), Int(INT32_MAX));
  EXPECT_EQ(Transformed("truncate[10]", {kInt}, Int(INT32_MIN)), Int(INT32_MIN));
  EXPECT_EQ(Transformed("truncate[10]", {kLong}, Long(INT64_MIN)), Long(INT64_MIN));
  EXPECT_EQ(Transformed("truncate[100000]", kMoney, StoreDecimal(-1)), StoreDecimal(INT16_MIN));
}

class Partitioned : public testing::Test {
 protected:
  PartitionField By(size_t column, std::string transform) const {
    return {schema->columns().at(column).id, std::move(transform)};
  }

  const SchemaPtr schema = Schema::Declare({{.name = "ts", .type = {kTimestampTz}},
                                            {.name = "ts_day", .type = {kDouble}},
                                            {.name = "the price", .type = kMoney},
                                            {.name = "open", .type = {kBoolean}},
                                            {.name = "state", .type = {kString}}});
};

TEST_F(Partitioned, RefusesASpecNamingTheColumn) {
  const auto expect_refused = [&](const PartitionSpec& spec, const std::string& text) {
    EXPECT_THAT([&] { CheckPartitionSpec(spec, *schema); }, Fails(ErrorKind::kInvalid, text));
  };
  expect_refused({By(4, "day")}, "column state: day does not take VARCHAR");
  expect_refused({By(1, "identity")}, "column ts_day: identity does not take DOUBLE");
  expect_refused({By(0, "day"), By(0, "hour")}, "column ts: it has both day and hour");
  expect_refused({By(4, "bucket[0]")}, "column state: bucket takes a number from 1");
  expect_refused({By(4, "bucket[2147483648]")}, "not 2147483648");
  expect_refused({{FieldId(1), "identity"}}, "only __timestamp");
  expect_refused({{FieldId(900), "identity"}}, "not one of the columns");
  for (const char* unknown : {"week", "bucket", "bucket[", "day[1]", ""}) {
    expect_refused({By(0, unknown)}, "column ts: there is no partition transform");
  }
}

TEST_F(Partitioned, KeepsPartitionsAndTheirSummaryThroughALoad) {
  const std::vector<PartitionTuple> partitions = {
      {Int(-1), StoreDecimal(-5), "\1"s, std::nullopt},
      {Int(300), StoreDecimal(9999), "\0"s, std::nullopt},
      {std::nullopt, StoreDecimal(0), std::nullopt, std::nullopt}};
  SnapshotChange change;
  for (const PartitionTuple& partition : partitions) {
    change.added.push_back({.location = "file", .partition = partition});
  }
  test::SimFileSystem files;
  const PartitionSpec spec = {By(0, "day"), By(2, "identity"), By(3, "identity"),
                              By(4, "truncate[3]")};
  const Table written =
      Table::Create("file:///t", {}, schema, spec).Commit(files, {}, {.snapshots = {change}});
  const Table again = Table::Load(files, written.metadata_location()).Commit(files, {}, {});
  EXPECT_THAT(again.metadata_json(), HasSubstr(R"({"field-id":1000,"name":"ts_day_")"));

  std::vector<PartitionTuple> loaded;
  for (const auto& file : again.LiveFiles()) loaded.push_back(file->partition);
  EXPECT_EQ(loaded, partitions);

  const auto summaries =
      ReadManifestList(files, again.snapshots().back()->manifest_list).at(0).partitions;
  ASSERT_EQ(summaries.size(), 4);
  EXPECT_TRUE(summaries[0].contains_null);
  EXPECT_EQ(summaries[0].lower_bound, Int(-1));
  EXPECT_EQ(summaries[0].upper_bound, Int(300));
  EXPECT_FALSE(summaries[1].contains_null);
  EXPECT_EQ(summaries[1].lower_bound, StoreDecimal(-5));
  EXPECT_EQ(summaries[3].upper_bound, std::nullopt);
}

}  // namespace
}  // namespace weir::iceberg
