#include "cli/printers.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "cli/display.h"

namespace weir::cli {
namespace {

constexpr uint32_t kBool = 16;
constexpr uint32_t kBigint = 20;
constexpr uint32_t kText = 25;
constexpr uint32_t kJson = 114;
constexpr uint32_t kDouble = 701;
constexpr uint32_t kTextArray = 1009;
constexpr uint32_t kDoubleArray = 1022;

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
  EXPECT_EQ(Print(ResultFormat::kTable, {{"a", kText}, {"n", kBigint}, {"ok", kBool}},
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
  printer->Start({{"a", kText}});
  const std::vector<Cell> row = {"some text"};
  for (int i = 0; i < 50'000; ++i) printer->Add(row);
  EXPECT_GT(std::ranges::count(output.text, '\n'), 30'000);
}

TEST(CsvPrinter, KeepsNullApartFromEmptyText) {
  EXPECT_EQ(Print(ResultFormat::kCsv, {{"a,b", kText}, {"ok", kBool}},
                  {{"", "f"}, {std::nullopt, std::nullopt}, {"x\"\ny", "t"}}),
            "\"a,b\",ok\n\"\",false\n,\n\"x\"\"\ny\",true\n");
}

TEST(JsonPrinter, GivesValidJsonOfTheRightType) {
  EXPECT_EQ(AsJson(kBigint, "9007199254740993"), "9007199254740993");
  EXPECT_EQ(AsJson(kDouble, "-Infinity"), R"("-Infinity")");
  EXPECT_EQ(AsJson(kBool, "f"), "false");
  EXPECT_EQ(AsJson(kText, std::nullopt), "null");
  EXPECT_EQ(AsJson(kText, "7\"\\\n\x01"), R"("7\"\\\n\u0001")");
  EXPECT_EQ(AsJson(kDoubleArray, "{1.5,NULL,NaN}"), R"([1.5,null,"NaN"])");
  EXPECT_EQ(AsJson(kTextArray, R"({a,"NULL","b,\"}",""})"), R"(["a","NULL","b,\"}",""])");
  EXPECT_EQ(AsJson(kJson, "{\"a b\\\"\": [NaN,\n true, -1e3]}"), R"({"a b\"":["NaN",true,-1e3]})");
}

TEST(JsonPrinter, LosesNoColumnToARepeatedName) {
  EXPECT_EQ(Print(ResultFormat::kJson, {{"a", kBigint}, {"a", kBigint}, {"a_1", kBigint}},
                  {{"1", "2", "3"}}),
            "{\"a\":1,\"a_2\":2,\"a_1\":3}\n");
}

}  // namespace
}  // namespace weir::cli
