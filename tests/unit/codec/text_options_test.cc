// CSV records, and what the options of a JSON table change.
#include "codec/text_options.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "decoded_table.h"

namespace weir::codec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

DecoderState DeclaredAs(Format format, std::vector<Field> columns, FormatOptions options = {}) {
  return DecoderState::Initial(format, Schema::Declare(std::move(columns)), std::move(options));
}

DecoderState InferringWithKeyLimit(int max_object_keys) {
  return DecoderState::Initial(Format::kJson, nullptr,
                               {{"max_object_keys", std::to_string(max_object_keys)}});
}

TEST(Csv, TellsEmptyFromNullAndReplaysAsTyped) {
  DecodedTable table(DeclaredAs(Format::kCsv, {Column("n", "INTEGER"), Column("s", "VARCHAR")}));
  table.Produce({R"(1,"")", "2,", "3,\"x,\ny\"", R"(04,"p""q")", " +5 , a \r\n", R"("",5")"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"n":1,"s":""})", R"({"n":2,"s":null})",
                                        R"({"n":3,"s":"x,\ny"})", R"({"n":4,"s":"p\"q"})",
                                        R"({"n":5,"s":" a "})", R"({"n":null,"s":"5\""})"));
}

TEST(Csv, SaysWhyARecordDoesNotFit) {
  DecodedTable table(
      DeclaredAs(Format::kCsv, {Column("n", "INTEGER", true), Column("s", "VARCHAR")}));
  table.Produce({"1", "1,a,b", "1.5,a", "--1,a", ",a", "1,\"a", "1,\"a\"b", "1,a\n2,b", "1,\xff"});
  EXPECT_THAT(table.Reasons(),
              ElementsAre(HasSubstr("record has 1"), HasSubstr("record has 3"), HasSubstr("1.5"),
                          HasSubstr("--1"), HasSubstr("NOT NULL"), HasSubstr("never closed"),
                          HasSubstr("closing quote"), HasSubstr("one row"), HasSubstr("UTF-8")));
}

TEST(Csv, RowsOfOneProducerShareAResidual) {
  DecodedTable table(DeclaredAs(
      Format::kCsv,
      {Column("price", Decimal(9, 2)), Column("at", "TIMESTAMP"), Column("s", "VARCHAR")},
      {{"delimiter", ";"}}));
  table.Produce({"1.50;2026-01-02 03:04:05;\"a\"", "22.25;2026-11-12 13:14:15;\"b;\"\"c\""});
  EXPECT_EQ(table.DistinctResiduals(), 1);
}

TEST(Csv, AnyRecordRendersBack) {
  const Texts cells = {"",           "\"\"",           "0",    "-0", "007", "1.50", "1e3",
                       " 2",         "\"3\"",          "true", "T",  "NaN", "x\"y", "\"a,\r\nb\"",
                       "2026-01-02", "1700000000.250", "[1]",  "\""};
  for (const char* type : {"BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR", "TIMESTAMP", "JSON", "BLOB"}) {
    DecodedTable table(
        DeclaredAs(Format::kCsv, {Column("a", type), Column("b", type)}, {{"epoch_unit", "s"}}));
    Values records;
    for (const std::string& a : cells) {
      for (const std::string& b : cells)
        records.emplace_back(fmt::format("{},{}{}", a, b, records.size() % 3 == 0 ? "\r\n" : ""));
    }
    table.Produce(records);
    EXPECT_GT(table.Rows().size(), 8) << type;
  }
}

TEST(EpochUnit, MakesNumbersTimestamps) {
  const auto read = [](const std::string& unit, const std::string& value) {
    DecodedTable table(
        DeclaredAs(Format::kJson, {Column("t", "TIMESTAMP")}, {{"epoch_unit", unit}}));
    table.Produce({"{\"t\":" + value + "}"});
    return table.Reasons().empty() ? table.Rows().at(0).substr(5) : "misfit";
  };
  const std::string moment = R"("2023-11-14T22:13:20.25"})";
  EXPECT_EQ(read("s", "1700000000.250"), moment);
  EXPECT_EQ(read("s", "1.70000000025e9"), moment);
  EXPECT_EQ(read("ms", R"("1700000000250")"), moment);
  EXPECT_EQ(read("us", "1700000000250000"), moment);
  EXPECT_EQ(read("ns", "1700000000250000999"), moment);
  EXPECT_EQ(read("ms", R"("2023-11-14 22:13:20.25")"), moment);
  EXPECT_EQ(read("ns", "-1"), R"("1969-12-31T23:59:59.999999"})");
  EXPECT_EQ(read("s", "1700000000250"), "misfit");
  EXPECT_EQ(read("s", "true"), "misfit");
}

TEST(SchemaEvolution, AddsFieldsThatWidenWhileDeclaredOnesDoNot) {
  DecodedTable table(
      DeclaredAs(Format::kJson, {Column("id", "BIGINT")}, {{"schema_evolution", "true"}}));
  table.Produce({R"({"ID":"1","mag":2,"at":"2026-01-01T00:00:00Z"})"});
  table.Restart();
  table.Produce({R"({"id":2,"MAG":1.6,"at":"soon"})", R"({"id":2.5,"other":1})"});
  EXPECT_EQ(table.Columns(), "id BIGINT, mag DOUBLE, at VARCHAR");
  EXPECT_THAT(table.ValuesOf("mag"), ElementsAre("2", "1.6"));
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("column id")));
}

TEST(ManyKeys, MakeAnObjectOneJsonColumn) {
  DecodedTable table(InferringWithKeyLimit(2));
  table.Produce({R"({"m":{"k-1":1}})", R"({"m":{"k-2":{"x":"y"}}})", R"({"m":{"k-3":3}})",
                 R"({"m":{"k-1": "any"},"l":[{"a":1},{"b":2},{"c":3}]})"});
  EXPECT_EQ(table.Columns(), "m JSON, l JSON[]");
  EXPECT_THAT(table.ValuesOf("m"), ElementsAre(R"({"k-1":1})", R"({"k-2":{"x":"y"}})",
                                               R"({"k-3":3})", R"({"k-1": "any"})"));
}

TEST(ManyKeys, GoToOneMoreFieldWhereNothingCanWiden) {
  DecoderState late = InferringWithKeyLimit(2);
  late.records_seen = kWideningRecords;
  DecodedTable table(late);
  table.Produce(
      {R"({"m":{"a":1,"b":2}})", R"({"m":{"a":3,"c":[4],"_rest":5}})", R"({"x":1})", R"({"y":2})"});
  table.Restart();
  table.Produce({R"({"z":3,"x":4})"});
  EXPECT_THAT(
      table.Rows(),
      ElementsAre(R"({"m":{"a":1,"b":2,"_rest":null},"x":null,"_rest":null})",
                  R"({"m":{"a":3,"b":null,"_rest":{"c":[4],"_rest":5}},"x":null,"_rest":null})",
                  R"({"m":null,"x":1,"_rest":null})", R"({"m":null,"x":null,"_rest":{"y":2}})",
                  R"({"m":null,"x":4,"_rest":{"z":3}})"));
}

TEST(ManyKeys, AreColumnsInAWideRecordAndInATableWithoutTheOption) {
  DecodedTable wide(InferringWithKeyLimit(2));
  wide.Produce({R"({"a":1,"b":2,"c":3,"d":null})", R"({"a":1,"b":2,"c":3,"d":4})"});
  EXPECT_EQ(wide.Columns(), "a BIGINT, b BIGINT, c BIGINT, d BIGINT");

  std::string members;
  for (size_t i = 0; i <= kDefaultMaxObjectKeys; ++i) members += fmt::format(R"(,"k{}":1)", i);
  DecodedTable older;
  older.Produce({R"({"m":{)" + members.substr(1) + "}}"});
  EXPECT_EQ(older.state().layout.schema->columns().at(0).type.children.size(),
            kDefaultMaxObjectKeys + 1);
}

TEST(ManyKeys, NeverFillATable) {
  const auto object = [](int keys, const std::string& value) {
    std::string members;
    for (int i = 0; i < keys; ++i) members += fmt::format(R"(,"k{}":{})", i, value);
    return "{" + members.substr(1) + "}";
  };
  DecodedTable table(InferringWithKeyLimit(kDefaultMaxObjectKeys));
  table.Produce({R"({"big":)" + object(300, object(9, "1")) + "}",
                 R"({"m":)" + object(100, object(9, "1")) + "}",
                 R"({"m":)" + object(300, object(9, "1")) + "}"});
  EXPECT_EQ(table.Columns(), "big JSON, m JSON");
  table.Produce({object(3000, "1")});
  EXPECT_THAT(table.Reasons(), IsEmpty());
  EXPECT_EQ(table.state().layout.schema->columns().back().name, "_rest");
}

TEST(ManyKeys, GiveTheSameRowsHoweverRecordsAreBatched) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const std::function<std::string(int)> object = [&](int depth) {
      std::string members;
      for (size_t count = 1 + (random() % 3); count > 0; --count) {
        const size_t key = random() % 9;
        const std::string value =
            key < 2 && depth < 2 ? object(depth + 1) : std::to_string(random() % 9);
        members += fmt::format(R"(,"k.{}":{})", key, key == 1 ? "[" + value + "]" : value);
      }
      return "{" + members.substr(1) + "}";
    };
    DecoderState state = InferringWithKeyLimit(4);
    state.records_seen = seed % 2 == 0 ? 0 : kWideningRecords - 5;
    DecodedTable together(state);
    DecodedTable apart(state);
    Values records;
    while (records.size() < 25) {
      apart.Produce({records.emplace_back(object(0))});
      apart.Restart();
    }
    together.Produce(records);
    EXPECT_EQ(together.Rows(), apart.Rows()) << "seed " << seed;
    EXPECT_THAT(together.Reasons(), IsEmpty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weir::codec
