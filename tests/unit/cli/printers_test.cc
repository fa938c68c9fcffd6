#include "cli/printers.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "cli/display.h"

namespace weir::cli {
namespace {

constexpr uint32_t kBoolOid = 16;
constexpr uint32_t kBigintOid = 20;
constexpr uint32_t kTextOid = 25;
constexpr uint32_t kJsonOid = 114;
constexpr uint32_t kDoubleOid = 701;
constexpr uint32_t kTextArrayOid = 1009;
constexpr uint32_t kDoubleArrayOid = 1022;

struct CapturedOutput final : Output {
  void Send(std::string_view bytes) override { text += bytes; }
  std::string text;
};

std::string Print(ResultFormat format, const std::vector<Column>& columns,
                  const std::vector<std::vector<Cell>>& rows) {
  CapturedOutput output;
  const auto printer = MakePrinter(format, output);
  printer->Start(columns);
  for (const auto& row : rows) printer->Add(row);
  printer->Finish("SELECT");
  return output.text;
}

std::string AsJson(uint32_t oid, Cell cell) {
  const std::string line = Print(ResultFormat::kJson, {{"v", oid}}, {{cell}});
  return line.substr(5, line.size() - 7);
}

TEST(Display, CountsColumnsAndEscapesWhatWouldActOnATerminal) {
  EXPECT_EQ(ForDisplay("日本e\u0301").width, 5);
  const DisplayText shown = ForDisplay(std::string("\x1b[2J\n\xc2\x9b\xff\xe2\x80\xae\0\xe6", 13));
  EXPECT_EQ(shown.text, R"(\x1b[2J\n\u009b\xff\u202e\x00\xe6)");
  EXPECT_EQ(shown.width, shown.text.size());
}

TEST(TablePrinter, AlignsByWidthAndType) {
  EXPECT_EQ(Print(ResultFormat::kTable, {{"a", kTextOid}, {"n", kBigintOid}, {"ok", kBoolOid}},
                  {{"日本語", "5", "t"}, {"x\ty", "100", std::nullopt}}),
            " a      |   n | ok\n"
            "--------+-----+------\n"
            " 日本語 |   5 | true\n"
            " x\\ty   | 100 | NULL\n"
            "(2 rows)\n");
}

TEST(TablePrinter, DoesNotHoldALongResult) {
  CapturedOutput output;
  const auto printer = MakeTablePrinter(output);
  printer->Start({{"a", kTextOid}});
  const std::vector<Cell> row = {"some text"};
  for (int i = 0; i < 50'000; ++i) printer->Add(row);
  EXPECT_GT(std::ranges::count(output.text, '\n'), 30'000);
}

TEST(CsvPrinter, KeepsNullApartFromEmptyText) {
  EXPECT_EQ(Print(ResultFormat::kCsv, {{"a,b", kTextOid}, {"ok", kBoolOid}},
                  {{"", "f"}, {std::nullopt, std::nullopt}, {"x\"\ny", "t"}}),
            "\"a,b\",ok\n\"\",false\n,\n\"x\"\"\ny\",true\n");
}

TEST(JsonPrinter, GivesValidJsonOfTheRightType) {
  EXPECT_EQ(AsJson(kBigintOid, "9007199254740993"), "9007199254740993");
  EXPECT_EQ(AsJson(kDoubleOid, "-Infinity"), R"("-Infinity")");
  EXPECT_EQ(AsJson(kBoolOid, "f"), "false");
  EXPECT_EQ(AsJson(kTextOid, std::nullopt), "null");
  EXPECT_EQ(AsJson(kTextOid, "7\"\\\n\x01"), R"("7\"\\\n\u0001")");
  EXPECT_EQ(AsJson(kDoubleArrayOid, "{1.5,NULL,NaN}"), R"([1.5,null,"NaN"])");
  EXPECT_EQ(AsJson(kTextArrayOid, R"({a,"NULL","b,\"}",""})"), R"(["a","NULL","b,\"}",""])");
  EXPECT_EQ(AsJson(kJsonOid, "{\"a b\\\"\": [NaN,\n true, -1e3]}"),
            R"({"a b\"":["NaN",true,-1e3]})");
}

TEST(JsonPrinter, LosesNoColumnToARepeatedName) {
  EXPECT_EQ(Print(ResultFormat::kJson, {{"a", kBigintOid}, {"a", kBigintOid}, {"a_1", kBigintOid}},
                  {{"1", "2", "3"}}),
            "{\"a\":1,\"a_2\":2,\"a_1\":3}\n");
}

}  // namespace
}  // namespace weir::cli
