// Widening, and the rows that SQL writes.
#include <arrow/record_batch.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "codec/renderer.h"
#include "decoded_table.h"

namespace weir::codec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Writes the rows that `values` make under `schema`, as SQL would.
void Insert(DecodedTable& table, const SchemaPtr& schema, const Values& values) {
  DecodedTable source(DecoderState::Initial(Format::kJson, schema));
  source.Produce(values);
  table.Insert(source.UserColumns(), schema);
}

TEST(Widening, KeepsTheNameAndPlaceAndTakesANewId) {
  DecodedTable table;
  table.Produce({R"({"n":2,"o":{"l":[1,-0]},"z":true})"});
  const SchemaPtr before = table.state().layout.schema;
  table.Produce({R"({"n":1.6,"o":{"l":[1e-3]}})"});
  EXPECT_EQ(table.Columns(), R"(n DOUBLE, o STRUCT("l" DOUBLE[]), z BOOLEAN)");
  EXPECT_GT(table.state().layout.schema->columns()[0].id, before->last_id());
  EXPECT_FALSE(table.state().layout.schema->Extends(*before));
  EXPECT_THAT(table.ValuesOf("n"), ElementsAre("2", "1.6"));
}

TEST(Widening, GivesATimestampTheTextThatItsRecordHad) {
  DecodedTable table;
  table.Produce({R"({"t":["2020-01-01T01:00:00.50+01:00",null,"2020-01-01 00:00\u002B00"]})",
                 R"({"t":["\u0032020-01-01T00:00:00Z"]})"});
  EXPECT_EQ(table.Columns(), "t TIMESTAMP WITH TIME ZONE[]");
  table.Produce({R"({"t":["soon"]})"});
  EXPECT_THAT(table.Rows(),
              ElementsAre(R"({"t":["2020-01-01T01:00:00.50+01:00",null,"2020-01-01 00:00+00"]})",
                          R"({"t":["2020-01-01T00:00:00Z"]})", R"({"t":["soon"]})"));
}

TEST(Widening, EndsAfterTheFirstHundredThousandRecords) {
  DecoderState state = DecoderState::Initial(Format::kJson, nullptr);
  state.records_seen = 99'998;
  DecodedTable table(state);
  table.Produce({R"({"a":1,"b":1,"t":"2020-01-01T00:00:00Z"})", R"({"a":0.5})", R"({"b":0.5})",
                 R"({"t":"soon"})", R"({"new":[2,1.6]})"});
  EXPECT_EQ(table.Columns(), "a DOUBLE, b BIGINT, t TIMESTAMP WITH TIME ZONE, new DOUBLE[]");
  EXPECT_THAT(table.Reasons(),
              ElementsAre("column b is BIGINT, but the value is 0.5, and a column widens only "
                          "within a table's first 100000 records; to store such values, declare "
                          "the table's columns, with b as DOUBLE; or run ALTER TABLE ... ALTER "
                          "COLUMN b TYPE DOUBLE, then REPARSE",
                          HasSubstr("with t as VARCHAR")));
}

TEST(Conform, TakesSlicedRows) {
  const Values values = {R"({"o":{"n":1,"l":["2020-01-01T00:00:00.0Z"]}})", R"({"o":null})",
                         R"({"o":{"n":3,"l":["2021-01-01T00:00+01","2022-01-01T00:00Z"]}})",
                         R"({"o":{"l":[]}})"};
  DecodedTable table;
  table.Produce(values);
  const Decoded before = table.batches().at(0);
  table.Produce({R"({"o":{"n":0.5,"l":["x"],"more":1}})"});
  for (int64_t first = 0; first < 4; ++first) {
    Renderer renderer(table.state().layout,
                      Conform(before.rows->Slice(first), before.layout, table.state().layout));
    for (int64_t row = first; row < 4; ++row) {
      EXPECT_EQ(renderer.Render(row - first).value, values[row]);
    }
  }
}

TEST(SqlRows, ReadAsJsonBeforeAndAfterWidening) {
  DecodedTable table;
  table.Produce({R"({"n":1,"t":"2020-01-01T00:00:00Z"})"});
  Insert(table, table.state().layout.schema,
         {R"({"t":"2020-01-01T02:00:00.250+02:00", "n":1152921504606846976})", "{}"});
  EXPECT_THAT(table.Replay(false),
              ElementsAre(testing::_, R"({"n":1152921504606846976,"t":"2020-01-01T00:00:00.25Z"})",
                          R"({"n":null,"t":null})"));
  EXPECT_EQ(table.ValuesOf("__timestamp").back(), "1970-01-01 00:00:05.000000Z");
  table.Produce({R"({"n":0.5,"t":"x"})"});
  EXPECT_EQ(table.Columns(), "n DOUBLE, t VARCHAR");
}

TEST(SqlRows, KeepAColumnFromWidening) {
  DecodedTable table;
  table.Produce({R"({"o":{"l":[1]}})"});
  Insert(table, table.state().layout.schema, {R"({"o":{"l":[2,9007199254740993]}})"});
  table.Restart();
  table.Produce({R"({"o":{"l":[0.5]}})"});
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("would round an earlier value")));
}

TEST(SqlRows, LoseNothingWhenTheirSchemaWasWidenedMeanwhile) {
  DecodedTable table;
  table.Produce({R"({"n":1})"});
  const SchemaPtr stale = table.state().layout.schema;
  table.Produce({R"({"n":0.5})"});
  Insert(table, stale, {R"({"n":2})", R"({"n":9007199254740993})", R"({"n":4})"});
  EXPECT_THAT(table.ValuesOf("n"), ElementsAre("1", "0.5", "2", "4"));
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("column n became DOUBLE")));
  EXPECT_EQ(table.Replay(true)[3], R"({"n":9007199254740993})");
}

}  // namespace
}  // namespace weir::codec
