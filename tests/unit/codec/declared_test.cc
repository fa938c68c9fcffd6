// What becomes of records in a table that was created with columns.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "decoded_table.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// What a column of `type` makes of each JSON value: Arrow's text for it, or "misfit".
Texts Read(const Type& type, const Texts& values) {
  Texts results;
  for (const std::string& value : values) {
    DecodedTable table({Column("c", type)});
    table.Produce({"{\"c\":" + value + "}"});
    results.push_back(table.Reasons().empty() ? table.ValuesOf("c").at(0) : "misfit");
  }
  return results;
}

Texts Read(std::string_view sql, const Texts& values) { return Read(StoredType(sql), values); }

TEST(Declared, IntegersKeepToTheirRanges) {
  for (const TypeMapping& mapping : TypeMappings()) {
    if (!mapping.range) continue;
    const auto text = [](Int128 value) { return fmt::format("{}", value); };
    const auto [min, max] = *mapping.range;
    EXPECT_THAT(Read(mapping.sql, {text(min), text(max), text(min - 1), text(max + 1), "1e2", "2.0",
                                   "7.5", "\"12\"", "\"x\"", "true", "null"}),
                ElementsAre(text(min), text(max), "misfit", "misfit", "100", "2", "misfit", "12",
                            "misfit", "misfit", "null"))
        << mapping.sql;
  }
}

TEST(Declared, DecimalsAreExact) {
  EXPECT_THAT(
      Read(Decimal(5, 2), {"1.5", "-999.990", "\"0.10\"", "125e-2", "-0.0", "1.005", "1000"}),
      ElementsAre("1.50", "-999.99", "0.10", "1.25", "0.00", "misfit", "misfit"));
  EXPECT_THAT(Read(Decimal(38, 18), {"12345678901234567890.123456789012345678"}),
              ElementsAre("12345678901234567890.123456789012345678"));
}

TEST(Declared, FloatsTakeTheNearestButRoundNoInteger) {
  EXPECT_THAT(Read("FLOAT", {"0.1", "3.140000104904175", "16777217", "1e39", "\"-Infinity\""}),
              ElementsAre("0.1", "3.14", "misfit", "misfit", "-inf"));
  EXPECT_THAT(Read("DOUBLE", {"-0", "18446744073709551616", "18446744073709551617", "\"NaN\""}),
              ElementsAre("-0", "1.8446744073709552e+19", "misfit", "nan"));
}

TEST(Declared, TimesAreIso8601) {
  EXPECT_THAT(Read("DATE", {R"("1969-12-31")", R"("20240229")", R"("2023-02-29")",
                            R"("2024-01-01T00:00:00")", "19000"}),
              ElementsAre("1969-12-31", "2024-02-29", "misfit", "misfit", "misfit"));
  EXPECT_THAT(Read("TIME", {R"("23:59:59.5")", R"("07:30")", R"("24:00:00")", R"("07:30Z")"}),
              ElementsAre("23:59:59.500000", "07:30:00.000000", "misfit", "misfit"));
  EXPECT_THAT(Read("TIMESTAMP", {R"("1969-12-31 23:59:59.999999")", R"("2024-01-01T10:00:00")",
                                 R"("2024-01-01")", R"("2024-01-01T00:00:00-05:30")"}),
              ElementsAre("1969-12-31 23:59:59.999999", "2024-01-01 10:00:00.000000",
                          "2024-01-01 00:00:00.000000", "2024-01-01 05:30:00.000000"));
  EXPECT_THAT(Read("TIMESTAMP WITH TIME ZONE", {R"("2024-01-01T00:00:00.123456789Z")",
                                                R"("2024-01-01 00:00:00")", "1704067200"}),
              ElementsAre("2024-01-01 00:00:00.123456Z", "2024-01-01 00:00:00.000000Z", "misfit"));
  EXPECT_THAT(
      Read("TIMESTAMP_MS", {R"("2024-01-01 00:00:00.001")", R"("2024-01-01 00:00:00.0001")"}),
      ElementsAre("2024-01-01 00:00:00.001000", "misfit"));
}

TEST(Declared, TextTypesTakeWhatTheyShould) {
  EXPECT_THAT(Read("VARCHAR", {R"("a\tb")", "1.50", R"({"a": [1]})", "null"}),
              ElementsAre("a\tb", "1.50", R"({"a": [1]})", "null"));
  EXPECT_THAT(Read("JSON", {R"("a\tb")", R"([{"]": "\""}, 2])", "false"}),
              ElementsAre(R"("a\tb")", R"([{"]": "\""}, 2])", "false"));
  Type mood = StoredType("ENUM");
  mood.labels = {"sad", "1"};
  EXPECT_THAT(Read(mood, {R"("sad")", R"("SAD")", "1"}), ElementsAre("sad", "misfit", "misfit"));
  EXPECT_THAT(Read("BLOB", {R"("aGk=")", R"("aGk")", R"("Pz8\/")", R"("Pz8_")", R"("")", R"("a")",
                            R"("a b=")", R"("aGk=aGk=")"}),
              ElementsAre("hi", "hi", "???", "???", "", "misfit", "misfit", "misfit"));
  const std::string bytes = "JJJJJJJJJJJJJJJJ";
  EXPECT_THAT(Read("UUID", {R"("4a4a4a4a-4a4a-4a4a-4a4a-4a4a4a4a4a4a")",
                            R"("4A4A4A4A-4A4A-4A4A-4A4A-4A4A4A4A4A4A")",
                            R"("4A4a4a4a-4a4a-4a4a-4a4a-4a4a4a4a4a4a")", R"("4a4a")"}),
              ElementsAre(bytes, bytes, bytes, "misfit"));
}

TEST(Declared, MapsComeFromObjects) {
  DecodedTable table({Column("m", MapOf(StoredType("INTEGER"), ListOf(StoredType("VARCHAR"))))});
  table.Produce({R"({"m":{ "1" : ["a"], "2":null }})", R"({"m":{"3":[],"x":[]}})", R"({"m":{ }})",
                 R"({"m":{"1":[],"1.0":[]}})"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"m":{"1":["a"],"2":null}})", R"({"m":{}})"));
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr(R"(m.key is INTEGER, but the value is "x")"),
                                           HasSubstr(R"(the key "1.0" twice)")));
}

TEST(Declared, KeysMatchExactlyFirstAndThenInAnyCase) {
  DecodedTable table({Column("userId", "BIGINT")});
  table.Produce({R"({"USERID":1,"other":{"x":[1,"}"]}})", R"({"userId":2,"userid":"x"})",
                 R"({"userid":0,"userId":3})"});
  EXPECT_EQ(table.Columns(), "userId BIGINT");
  EXPECT_THAT(table.ValuesOf("userId"), ElementsAre("1", "2", "3"));
}

TEST(Declared, RequiredFieldsMustHaveValues) {
  DecodedTable table(
      {Column("id", "BIGINT", true), Column("o", StructOf({Column("x", "VARCHAR", true)}))});
  table.Produce({R"({"id":1})", "{}", R"({"id":null})", std::nullopt, R"({"id":2,"o":{}})"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"id":1,"o":null})"));
  EXPECT_THAT(table.Reasons(),
              ElementsAre(HasSubstr("id is NOT NULL"), HasSubstr("id is NOT NULL"),
                          HasSubstr("value is null"), HasSubstr("o.x is NOT NULL")));
}

TEST(Declared, RowsOfEveryTypeReadAsTheJsonThatMakesThem) {
  const std::vector<Field> columns = {
      Column("b", "BOOLEAN"),
      Column("i", "TINYINT"),
      Column("h", "HUGEINT"),
      Column("f", "FLOAT"),
      Column("d", ListOf(StoredType("DOUBLE"))),
      Column("n", Decimal(9, 3)),
      Column("day", "DATE"),
      Column("time", "TIME"),
      Column("ts", "TIMESTAMP"),
      Column("tz", "TIMESTAMP WITH TIME ZONE"),
      Column("s\"", "VARCHAR"),
      Column("j", "JSON"),
      Column("u", "UUID"),
      Column("x", "BLOB"),
      Column("m", MapOf(StoredType("BOOLEAN"), StructOf({Column("a", "BIGINT")})))};
  const std::string json =
      R"({"b":false,"i":-1,"h":10000000000000000000000000,"f":0.1,)"
      R"("d":["NaN","Infinity",1e+300,9223372036854775808,2,-0.25,null],"n":-0.050,"day":"0001-01-01",)"
      R"("time":"00:00:01.5","ts":"1969-12-31T23:59:59.999999","tz":"9999-12-31T23:59:59Z",)"
      R"("s\"":"\n\u0001é","j":{"a": 1},"u":"00112233-4455-6677-8899-aabbccddeeff","x":"/w==",)"
      R"("m":{"true":{"a":1},"false":null}})";
  DecodedTable source(columns);
  source.Produce({json});
  DecodedTable table(columns);
  table.Insert(source.UserColumns(), table.state().layout.schema);
  EXPECT_THAT(table.Replay(false), ElementsAre(json));
}

}  // namespace
}  // namespace weir::codec
