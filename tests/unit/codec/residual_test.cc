// Residuals stay few, keep their stored form, and are refused when damaged.
#include "codec/residual.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <array>
#include <filesystem>
#include <random>

#include "codec/column_builder.h"
#include "codec/renderer.h"
#include "decoded_table.h"
#include "support/errors.h"

namespace weir::codec {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// How many residuals {"v": value} takes for these values, once the decoder has seen them all.
size_t SettledResiduals(const Texts& values) {
  Values records;
  for (const std::string& value : values) records.emplace_back("{\"v\":" + value + "}");
  DecodedTable learner;
  learner.Produce(records);
  DecodedTable table(learner.state());
  table.Produce(records);
  EXPECT_THAT(table.Reasons(), IsEmpty());
  return table.DistinctResiduals();
}

// The value of the table's one row, rendered by another residual.
Value RenderWith(const DecodedTable& table, std::string_view residual) {
  const Decoded& decoded = table.batches().at(0);
  ResidualColumnBuilder builder;
  builder.Set(0, residual);
  arrow::ArrayDataVector arrays = decoded.rows->column_data();
  arrays.back() = builder.Finish(1);
  Renderer renderer(decoded.layout, arrow::RecordBatch::Make(decoded.rows->schema(), 1, arrays));
  return Value(renderer.Render(0).value);
}

Values ReadLines(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  Values lines;
  std::array<char, 1 << 16> line{};
  while (gzgets(file, line.data(), line.size()) != nullptr) {
    lines.emplace_back(line.data())->pop_back();
  }
  gzclose(file);
  return lines;
}

TEST(Residual, IsOneForEachPrinterOfNumbers) {
  const std::map<std::string, Texts> printers = {
      {"JavaScript", {"1.6", "2", "0.000001", "1e-7", "1.5e+21", "0.30000000000000004", "null"}},
      {"Python", {"1.6", "2.0", "-0.0", "0.0001", "1e-05", "1.5e+16", "123456789.0", "5e-324"}},
      {"Java", {"1.6", "2.0", "0.001", "1.0E-4", "1.2345678E7", "1.7976931348623157E308"}},
      {"%.2f", {"1.50", "1.55", "0.00", "-1234567.10"}},
      {"%e", {"1.500000e+00", "0.000000e+00", "-1.234567e-10"}},
      {"%.17g", {"0.10000000000000001", "2", "0.5", "3.1400000000000001"}}};
  for (const auto& [printer, values] : printers) EXPECT_EQ(SettledResiduals(values), 1U) << printer;
}

TEST(Residual, IsOneForEachLayoutOfTimestamps) {
  for (const Texts& values : std::vector<Texts>{
           {R"("2015-09-12T00:46:58.771Z")", R"("2015-09-12T00:46:58.000Z")", "null"},
           {R"("1969-12-31 23:59:59.5-09:30")", R"("2024-02-29 00:00:00-09:30")"},
           {R"("20150912T004658,123456000+0100")", R"("00010102T000000,000000000+0100")"},
           {R"("2015-09-12t00:46z")", R"("9999-12-31t23:59z")"}}) {
    EXPECT_EQ(SettledResiduals(values), 1U) << values[0];
  }
}

TEST(Residual, IsOneForEachWayOfEscaping) {
  for (const Texts& values :
       std::vector<Texts>{{R"("plain/é")", R"("\"\\\n\u001f")", "null"},
                          {R"("caf\u00e9")", R"("\ud83d\ude00\n")"},
                          {R"("\u003cb\u003e é")", R"("a\u0026b")"},
                          {R"("http:\/\/a")", R"("\/")"},
                          {R"("\u00C9\u0022\u002B")", R"("\u0022\u0060\u20AC")"}}) {
    EXPECT_EQ(SettledResiduals(values), 1U) << values[0];
  }
}

TEST(Residual, IsOneForListsOfAnyLength) {
  EXPECT_EQ(SettledResiduals({"[]", "[1]", "[1, null, 3]", "[1, 2]"}), 1U);
  EXPECT_EQ(SettledResiduals({R"([{"a":["x"]}])", R"([{"a":[]},{"a":["y","z"]},{"a":["w"]}])"}),
            1U);
}

// Files hold these bytes for ever. If this test fails, so will their consumers.
TEST(Residual, KeepsItsStoredForm) {
  DecodedTable table;
  table.Produce({R"({"p":1.50,"s":["\/","\/"],"t":"2020-01-01 01:00:00.0+01:00","x":"\u0041"})"});
  EXPECT_THAT(table.Residuals(), ElementsAre("\1"
                                             "\5{\"p\":\1\x20\2"
                                             "\6,\"s\":[\4\x21\1,\7\0\2\x22\0\2\0\0\0"
                                             "\6],\"t\":\2\x23\xb1\x81\x3c\2"
                                             "\5,\"x\":\3\x24\x08\"\\u0041\""
                                             "\1}\0"s));
}

TEST(Residual, IsRefusedWhenDamaged) {
  DecodedTable table;
  table.Produce({R"({"a":1.5,"l":[{"t":"2020-01-01T00:00:00Z"},{"s":"é"},null],"b":true})"});
  const std::string good = table.Residuals().at(0);
  for (const std::string& damaged :
       {""s, "\x7f\0\0"s, good.substr(0, good.size() - 1), good + "x", "\1\0\x09\x20"s,
        "\1\0\5\0\6\2\0\0\2\0\0\0\0\0"s, "\1\0\5\0\0\1\0\0\0"s, "\1\0\5\0\1\7\0\0\0"s,
        "\1\0\1\x7f\0\0\0"s, "\1\0\1\x23\0\0\0"s, "\1\0\4\x21\0\2\0\0\4\0\2\0\0\0\0\0"s}) {
    EXPECT_THAT([&] { RenderWith(table, damaged); },
                test::Fails(ErrorKind::kCorrupt, "__residual"));
  }
  for (int round = 0; round < 10'000; ++round) {
    std::mt19937 random(round);
    std::string damaged = good;
    for (int i = 0; i <= round % 3; ++i) {
      damaged[random() % damaged.size()] = static_cast<char>(random() % (i == 0 ? 256 : 40));
    }
    try {
      RenderWith(table, damaged);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kCorrupt) << error.what();
    }
  }
}

TEST(Residual, IsOneOfFewForRealData) {
  const std::string directory = "../shared/data/";
  if (!std::filesystem::exists(directory)) GTEST_SKIP() << directory << " is absent";
  for (const char* name : {"wikipedia_edits", "earthquakes", "debezium_mysql_products"}) {
    DecodedTable table;
    table.Produce(ReadLines(directory + name + ".jsonl.gz"));
    EXPECT_THAT(table.Reasons(), IsEmpty()) << name;
    EXPECT_THAT(table.DistinctResiduals(), testing::AllOf(testing::Gt(0U), testing::Le(12U)))
        << name;
  }
}

}  // namespace
}  // namespace weir::codec
