// What becomes of records in a table that was created without columns.
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/units.h"
#include "codec/renderer.h"
#include "decoded_table.h"
#include "support/errors.h"

namespace weir::codec {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Repeat(const std::string& text, size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

std::string ObjectWithKeys(size_t first, size_t end) {
  std::string json;
  for (size_t i = first; i < end; ++i) json += fmt::format(",\"k{}\":1", i);
  return "{" + json.substr(1) + "}";
}

TEST(Inference, GivesEachKindOfValueItsType) {
  DecodedTable table;
  table.Produce(
      {R"({"b":true,"i":-7,"d":1.5,"s":"\u00e9","t":"2015-09-12T02:46:58.771+02:00",)"
       R"("local":"2015-09-12T00:46:58","o":{"l":[[2],[1.6,null]]},"p":[{"x":1},{"y":""}]})"});
  EXPECT_EQ(
      table.Columns(),
      R"(b BOOLEAN, i BIGINT, d DOUBLE, s VARCHAR, t TIMESTAMP WITH TIME ZONE, local VARCHAR, )"
      R"(o STRUCT("l" DOUBLE[][]), p STRUCT("x" BIGINT, "y" VARCHAR)[])");
  EXPECT_THAT(table.ValuesOf("t"), ElementsAre("2015-09-12 00:46:58.771000Z"));
  EXPECT_THAT(table.Rows(),
              ElementsAre(R"({"b":true,"i":-7,"d":1.5,"s":"é","t":"2015-09-12T00:46:58.771Z",)"
                          R"("local":"2015-09-12T00:46:58","o":{"l":[[2],[1.6,null]]},)"
                          R"("p":[{"x":1,"y":null},{"x":null,"y":""}]})"));
}

TEST(Inference, LeavesAsTextWhatATimestampWouldChange) {
  for (const char* text : {"2024-01-01T00:00:00.123456789Z", "2016-12-31T23:59:60Z",
                           "2023-02-29T00:00:00Z", "0001-01-01T00:00:00+01:00", "2024-01-01"}) {
    DecodedTable table;
    table.Produce({fmt::format(R"({{"t":"{}"}})", text)});
    EXPECT_EQ(table.Columns(), "t VARCHAR") << text;
  }
}

TEST(Inference, WaitsForAValueThatTellsAType) {
  DecodedTable table;
  table.Produce({R"({"a":null,"b":{},"c":[],"d":{"e":[null,{}]},"o":{"x":1}})"});
  EXPECT_EQ(table.Columns(), R"(o STRUCT("x" BIGINT))");
  table.Produce({R"({"c":[1],"o":{"y":{"z":false}}})", R"({"c":[],"o":{}})"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"o":{"x":1,"y":null},"c":null})",
                                        R"({"o":{"x":null,"y":{"z":false}},"c":[1]})",
                                        R"({"o":{"x":null,"y":null},"c":[]})"));
}

TEST(Inference, TakesTheFormatFromTheFirstValue) {
  DecodedTable json;
  json.Produce({std::nullopt});
  EXPECT_EQ(json.state().layout.format, Format::kUndecided);
  json.Produce({R"({"a":1})", std::nullopt});
  EXPECT_THAT(json.ValuesOf("a"), ElementsAre("null", "1", "null"));

  for (const char* first : {"[1]", "", "{", "\xff"}) {
    DecodedTable raw;
    raw.Produce({std::nullopt, first, R"({"a":1})", std::nullopt});
    EXPECT_EQ(raw.state().layout.format, Format::kRaw);
    EXPECT_EQ(raw.Columns(), "value BLOB");
    EXPECT_THAT(raw.Reasons(), IsEmpty());
  }
}

TEST(Inference, RoundsNoInteger) {
  DecodedTable table;
  table.Produce({R"({"n":9007199254740993})", R"({"n":18446744073709551616})", R"({"n":5})",
                 R"({"n":0.5})", R"({"n":-9223372036854775809})", R"({"n":6.0})"});
  EXPECT_THAT(table.ValuesOf("n"), ElementsAre("9007199254740993", "5", "6"));
  EXPECT_THAT(table.Reasons(),
              ElementsAre("column n is BIGINT, but the value is 18446744073709551616, which is out "
                          "of its range; to store such values, declare the table's columns, with n "
                          "as HUGEINT or VARCHAR; or run ALTER TABLE ... ALTER COLUMN n TYPE "
                          "HUGEINT, then REPARSE",
                          HasSubstr("widening to DOUBLE would round an earlier value"),
                          HasSubstr("out of its range")));

  DecodedTable reals;
  reals.Produce({R"({"d":0.5})", R"({"d":9007199254740993})", R"({"d":9007199254740993.0})",
                 R"({"d":1e-400})", R"({"d":1152921504606846976})",
                 R"({"l":[9007199254740993,0.5]})"});
  EXPECT_THAT(reals.Rows(), ElementsAre(R"({"d":0.5})", R"({"d":1152921504606846976})"));
  EXPECT_THAT(reals.Reasons(), testing::Each(HasSubstr("a DOUBLE does not hold exactly")));
}

TEST(Inference, SurvivesAChangeOfType) {
  DecodedTable table;
  table.Produce({R"({"v":7})", R"({"v":[7]})", R"({"v":"seven"})", R"({"v":7.5})", R"({"v":8})"});
  EXPECT_EQ(table.Columns(), "v DOUBLE");
  EXPECT_THAT(table.ValuesOf("v"), ElementsAre("7", "7.5", "8"));
  EXPECT_THAT(table.Reasons(), ElementsAre(AllOf(HasSubstr("is [7];"), HasSubstr("v as JSON")),
                                           AllOf(HasSubstr("seven"), HasSubstr("v as VARCHAR"))));
  EXPECT_THAT(table.ValuesOf("__offset", Side::kErrors), ElementsAre("1", "2"));
}

TEST(Inference, ChangesNothingForARecordThatDoesNotFit) {
  DecodedTable table;
  table.Produce({R"({"s":"a","l":[{"x":"1"}],"n":1,"m":1})"});
  const SchemaPtr before = table.state().layout.schema;
  table.Produce({R"({"new":1,"n":1.5,"m":9007199254740993,"l":[{"x":"2"},{"x":{}}]})",
                 R"({"s":"b","n":2.5,"new":["a",1]})", R"({"s":5})", R"({"l":[{"x":"3"}]})"});
  EXPECT_EQ(table.state().layout.schema, before);
  EXPECT_THAT(table.state().unwidenable, IsEmpty());
  EXPECT_EQ(table.Rows().back(), R"({"s":null,"l":[{"x":"3"}],"n":null,"m":null})");
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("column l[].x is VARCHAR"),
                                           HasSubstr("column new[] is VARCHAR"),
                                           HasSubstr("column s is VARCHAR, but the value is 5")));
}

TEST(Inference, SaysWhyAValueIsNotAJsonObject) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "it is empty"},
      {" \n", "it is empty"},
      {"\xef\xbb\xbf{}", "byte order mark"},
      {"{\"a\":\"\xc3\"}", "byte 6 is not UTF-8"},
      {R"({"a":"\ud800"})", "surrogate"},
      {R"({"a":"\udc00x"})", "surrogate"},
      {"{\"a\":\"\n\"}", "control character"},
      {R"({"a":"x)", "not closed"},
      {R"({"a":1} x)", "out of place"},
      {R"({"a":1}{"a":2})", "out of place"},
      {R"({"a":1,})", "not valid JSON"},
      {R"({"a":01})", "number"},
      {R"({"a":1e999})", "beyond the range"},
      {R"({"a":123456789012345678901234"x"})", "out of place"},
      {R"({"a":NaN})", "not valid JSON"},
      {R"({"a":nul})", "true, false or null"},
      {"[1]", "not a JSON object: [1]"},
      {"null", "not a JSON object: null"},
      {"{\"a\":" + Repeat("[", 5000) + Repeat("]", 5000) + "}", "1024 levels"}};
  DecodedTable table(DecoderState::Initial(Format::kJson, nullptr));
  for (const auto& [value, reason] : cases) {
    table.Produce({value});
    EXPECT_THAT(table.Reasons().back(), HasSubstr(reason)) << value;
  }
  EXPECT_THAT(table.Rows(), IsEmpty());
}

TEST(Naming, KeepsApartKeysThatEnginesWouldConfuse) {
  DecodedTable table;
  table.Produce({R"({"Code":1,"code":2,"a.b":3,"a":{"b":4},"x:y":5,"2xx":6})"});
  table.Restart();
  table.Produce({R"({"code":7.5,"a_b":8,"a.b":9})"});
  table.Restart();
  table.Produce({R"({"code":10})"});
  EXPECT_EQ(table.Rows()[0],
            R"({"Code":1,"code_2":2,"a_b":3,"a":{"b":4},"x_y":5,"_2xx":6,"a_b_2":null})");
  EXPECT_THAT(table.ValuesOf("code_2"), ElementsAre("2", "7.5", "10"));
  EXPECT_THAT(table.ValuesOf("a_b"), ElementsAre("3", "9", "null"));
}

TEST(Naming, CoversAnyKey) {
  DecodedTable table;
  table.Produce({R"({"":1,"\u0000":1,"a-b":1,"a_b":1,"__OFFSET":1,"_deleted":1,"Été":1,"été":1,)"
                 R"("名前":1,"o":{"__key":1},"x)" +
                 Repeat("é", 100) + R"(":1})"});
  table.Restart();
  table.Produce({R"({"\u0000":2})"});
  Texts names;
  VisitFields(table.state().layout.schema->columns(),
              [&](const Field& field) { names.push_back(field.name); });
  EXPECT_THAT(names, ElementsAre("_", "__2", "a_b_2", "a_b", "__OFFSET_2", "_deleted_2", "Été",
                                 "été_2", "名前", "o", "__key", "x" + Repeat("é", 63)));
  EXPECT_THAT(table.ValuesOf("__2"), ElementsAre("1", "2"));
}

TEST(Naming, TakesTheLastOfARepeatedKey) {
  DecodedTable table;
  table.Produce({R"({"a":"x","a":1,"o":{"b":[1],"b":2}})", R"({"a":2,"\u0061":3})",
                 R"({"a":"y","o":{"b":5},"a":null,"o":{}})"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"a":1,"o":{"b":2}})", R"({"a":3,"o":null})",
                                        R"({"a":null,"o":{"b":null}})"));
}

TEST(Limits, RefuseWhatIsPastThemAndNothingElse) {
  const auto nested = [](const std::string& key, size_t depth) {
    return Repeat("{\"" + key + "\":", depth) + "1" + Repeat("}", depth);
  };
  DecodedTable table;
  table.Produce({nested("a", kMaxNesting), nested("b", kMaxNesting + 1),
                 "{\"c\":" + Repeat("[", 500) + Repeat("]", 500) + "}",
                 nested(std::string(1025, 'k'), 1), ObjectWithKeys(kMaxNesting, kMaxFields + 1),
                 ObjectWithKeys(kMaxNesting, kMaxFields), R"({"more":1})", R"({"more":null})"});
  EXPECT_THAT(table.ValuesOf("__offset"), ElementsAre("0", "5", "7"));
  EXPECT_THAT(table.Reasons(),
              ElementsAre(HasSubstr("\"b\" nests more than 32"), HasSubstr("\"c\" nests"),
                          HasSubstr("more than 1024 bytes"), HasSubstr("more than 2000 fields"),
                          HasSubstr("\"more\" would give")));
}

TEST(Limits, RefuseARecordThatWouldSwellAsColumns) {
  DecodedTable table;
  table.Produce({"{\"l\":[" + ObjectWithKeys(0, 1000) + Repeat(",{}", 100'000) + "]}"});
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("column l has so many elements")));
}

TEST(Batches, StaySmallThoughTheirRowsAreMostlyNulls) {
  Values values = {ObjectWithKeys(0, 1000)};
  values.resize(2000, "{}");
  DecodedTable table;
  table.Add(BatchOf(values));
  table.Finish();
  for (const Decoded& decoded : table.batches()) {
    EXPECT_LT(arrow::util::TotalBufferSize(*decoded.rows), static_cast<int64_t>(5_MiB));
  }
  EXPECT_EQ(table.Replay(false), values);
}

TEST(Batches, DoNotEndAtEachNewField) {
  Values values;
  for (size_t i = 0; i < 100; ++i)
    values.emplace_back("{\"l\":[" + ObjectWithKeys(i, i + 1) + "]}");
  DecodedTable table;
  table.Produce(values);
  EXPECT_EQ(table.batches().size(), 1U);
}

TEST(SystemColumns, KeepAllOfARecordOnBothSides) {
  RecordBatchBuilder builder;
  for (const char* value : {"{}", "not JSON"}) {
    builder.Add({builder.record_count(), -1, "k\xff", value, {{"h", "1"}, {"h", std::nullopt}}});
  }
  DecodedTable table;
  table.Add(RecordBatch::Parse(Buffer(std::move(builder).Finish()), 1_MiB));
  table.Finish();
  ASSERT_EQ(table.batches().size(), 2U);
  for (const Decoded& decoded : table.batches()) {
    EXPECT_THAT(table.ValuesOf("__partition", decoded.side), ElementsAre("3"));
    EXPECT_THAT(table.ValuesOf("__version", decoded.side), ElementsAre("7"));
    Renderer renderer(decoded.layout, decoded.rows);
    const Record& record = renderer.Render(0);
    EXPECT_EQ(record.timestamp_ms, -1);
    EXPECT_EQ(record.key, "k\xff");
    EXPECT_THAT(record.headers,
                ElementsAre(testing::FieldsAre("h", "1"), testing::FieldsAre("h", std::nullopt)));
  }
}

TEST(FindMisfit, JudgesEachRecordAfterThoseBeforeIt) {
  const DecoderState state = DecoderState::Initial(Format::kJson, nullptr);
  EXPECT_EQ(FindMisfit(state, BatchOf({R"({"a":1})", R"({"a":1.5})"})), std::nullopt);
  EXPECT_THAT(FindMisfit(state, BatchOf({R"({"a":1})", R"({"a":true})", "x"})).value(),
              HasSubstr("the value is true"));
}

TEST(DecoderState, RefusesDamagedText) {
  EXPECT_THAT([] { DecoderState::Parse("{}"); }, test::Fails(ErrorKind::kCorrupt, "damaged"));
}

}  // namespace
}  // namespace weir::codec
