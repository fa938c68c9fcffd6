// Changes of a table's columns and format, and the codec's law across them.
#include "codec/evolution.h"

#include <arrow/record_batch.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "codec/column_view.h"
#include "codec/renderer.h"
#include "decoded_table.h"
#include "json_generator.h"
#include "schema/promotion.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using Kind = SchemaChange::Kind;
using testing::ElementsAre;

void CollectPaths(const std::vector<Field>& fields, const FieldPath& parent,
                  std::vector<FieldPath>& paths) {
  for (const Field& field : fields) {
    FieldPath path = parent;
    path.push_back(field.name);
    CollectPaths(field.type.children, path, paths);
    paths.push_back(std::move(path));
  }
}

SchemaChange RandomChange(JsonGenerator& random, const Schema& schema) {
  const std::vector<Type> types = {StoredType("DOUBLE"), StoredType("VARCHAR"), StoredType("JSON"),
                                   StoredType("HUGEINT"), Decimal(30, 4)};
  std::vector<FieldPath> paths;
  CollectPaths(schema.columns(), {}, paths);
  constexpr std::array kKinds = {Kind::kDrop, Kind::kRename, Kind::kRetype, Kind::kRetype};
  return {kKinds.at(random.Below(kKinds.size())), paths.at(random.Below(paths.size())),
          types[random.Below(types.size())], fmt::format("n{}", random.Below(1000))};
}

Values Rendered(const Decoded& decoded) {
  Renderer renderer(decoded.layout, decoded.rows);
  Values values;
  for (int64_t row = 0; row < decoded.rows->num_rows(); ++row) {
    values.emplace_back(renderer.Render(row).value);
  }
  return values;
}

Decoded Under(const Decoded& decoded, const Layout& layout) {
  return {Side::kRows, layout, Conform(decoded.rows, decoded.layout, layout)};
}

TEST(Evolution, RecordsRenderAlikeAfterAnyChangesOneByOneOrAllAtOnce) {
  int changes_made = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    JsonGenerator random(seed);
    DecodedTable table(DecoderState::Initial(Format::kJson, nullptr));
    Values records;
    while (records.size() < 40) records.emplace_back(random.Record());
    table.Produce(records);
    std::vector<Decoded> first = table.batches();
    std::erase_if(first, [](const Decoded& decoded) { return decoded.side != Side::kRows; });

    DecoderState state = table.state();
    std::vector<Decoded> stepwise = first;
    for (int step = 0; step < 12 && !state.layout.schema->columns().empty(); ++step) {
      const SchemaChange change = RandomChange(random, *state.layout.schema);
      SCOPED_TRACE(fmt::format("seed {}: {}", seed, change.ToSql()));
      try {
        state = DecoderState::Parse(Evolve(state, change).Serialize());
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
        continue;
      }
      ++changes_made;
      for (size_t i = 0; i < first.size(); ++i) {
        stepwise[i] = Under(stepwise[i], state.layout);
        ASSERT_EQ(Rendered(stepwise[i]), Rendered(first[i]));
        ASSERT_EQ(Rendered(Under(first[i], state.layout)), Rendered(first[i]));
      }
    }
    DecodedTable(state).Produce(records);
  }
  EXPECT_GT(changes_made, 200);
}

TEST(Evolution, ADroppedColumnLeavesTheOtherValuesOutOfTheResidual) {
  DecodedTable table;
  table.Produce({R"({"a":"kept","l":[{"x":1,"y":"gone"},{"x":2,"y":"gone"}],"b":"lost"})"});
  DecoderState state = Evolve(table.state(), {Kind::kDrop, {"b"}});
  state = Evolve(state, {Kind::kDrop, {"l", "y"}});
  const Decoded rows = Under(table.batches().at(0), state.layout);
  const std::string residual(*ResidualColumnView(*rows.layout.schema, *rows.rows).At(0));
  EXPECT_THAT(residual, testing::HasSubstr("lost"));
  EXPECT_THAT(residual, testing::Not(testing::HasSubstr("kept")));
  EXPECT_EQ(residual.find("gone"), residual.rfind("gone"));
}

TEST(Evolution, AFloatKeepsItsDigitsAsADouble) {
  DecodedTable table(
      {Column("f", "FLOAT"), Column("m", MapOf(StoredType("VARCHAR"), StoredType("INTEGER")))});
  table.Produce({R"({"f":0.1,"m":{"a":1,"b":null}})", R"({"f":0.5})"});
  DecoderState state = Evolve(table.state(), {Kind::kRetype, {"f"}, StoredType("DOUBLE")});
  state = Evolve(state, {Kind::kRetype, {"m", "value"}, Decimal(12, 2)});
  EXPECT_EQ(Rendered(Under(table.batches().at(0), state.layout)), table.Replay(false));
}

TEST(Evolution, ARawValueBecomesTheResidual) {
  DecodedTable table;
  table.Produce({"not json", std::nullopt, ""});
  const DecoderState state = Reformat(table.state(), Format::kJson);
  EXPECT_THAT(Rendered(Under(table.batches().at(0), state.layout)),
              ElementsAre("not json", std::nullopt, ""));
}

TEST(Evolution, OnlyIcebergsPromotionsKeepTheField) {
  using enum Promotion;
  const auto of = [](std::string_view from, std::string_view to) {
    return PromotionOf(StoredType(from), StoredType(to));
  };
  EXPECT_EQ(of("TINYINT", "BIGINT"), kInPlace);
  EXPECT_EQ(of("UBIGINT", "HUGEINT"), kInPlace);
  EXPECT_EQ(of("FLOAT", "DOUBLE"), kInPlace);
  EXPECT_EQ(PromotionOf(Decimal(9, 2), Decimal(20, 2)), kInPlace);
  EXPECT_EQ(of("BIGINT", "HUGEINT"), kRewritten);
  EXPECT_EQ(of("DATE", "TIMESTAMP"), kRewritten);
  EXPECT_EQ(PromotionOf(Decimal(9, 2), Decimal(10, 3)), kRewritten);
  EXPECT_EQ(of("INTEGER", "UINTEGER"), kNone);
  EXPECT_EQ(of("INTEGER", "FLOAT"), kNone);
  EXPECT_EQ(of("VARCHAR", "JSON"), kNone);
  EXPECT_EQ(of("TIMESTAMP", "TIMESTAMP_MS"), kNone);
  EXPECT_EQ(PromotionOf(Decimal(9, 2), Decimal(9, 3)), kNone);
  EXPECT_EQ(PromotionOf(StoredType("BIGINT"), Decimal(18, 0)), kNone);
}

}  // namespace
}  // namespace weir::codec
