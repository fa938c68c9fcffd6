// The codec's laws, over generated records. DecodedTable::Produce checks that each renders back.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "decoded_table.h"
#include "json_generator.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using nlohmann::json;

Values Generate(JsonGenerator& generator, size_t count) {
  Values values;
  while (values.size() < count) {
    const size_t kind = generator.Below(40);
    if (kind == 0) {
      values.emplace_back();
    } else {
      values.emplace_back(kind < 8 ? generator.Mutate(generator.Record()) : generator.Record());
    }
  }
  return values;
}

DecoderState Inferring() { return DecoderState::Initial(Format::kJson, nullptr); }

// Whether `stored` has the values of `sent`, under `type`. It may lack only what tells no type.
bool Holds(const json& stored, const json& sent, const Type& type, const DecoderState& state) {
  if (sent.is_null()) return stored.is_null();
  if (stored.is_null())
    return sent.is_structured() &&
           std::ranges::all_of(sent, [&](const json& v) { return Holds(stored, v, type, state); });
  if (type.kind == TypeKind::kStruct) {
    return std::ranges::all_of(sent.items(), [&](const auto& member) {
      for (const Field& field : type.children) {
        const auto key = state.keys.find(field.id);
        if ((key == state.keys.end() ? field.name : key->second) != member.key()) continue;
        return Holds(stored.at(field.name), member.value(), field.type, state);
      }
      return Holds(json(), member.value(), type, state);
    });
  }
  if (type.kind == TypeKind::kList) {
    return std::ranges::equal(stored, sent, [&](const json& left, const json& right) {
      return Holds(left, right, type.children[0].type, state);
    });
  }
  return type.kind == TypeKind::kTimestampTz || stored == sent;
}

TEST(Laws, ColumnsHoldWhatAnotherParserReads) {
  size_t rows_seen = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    JsonGenerator generator(seed);
    const Values values = Generate(generator, 100);
    DecodedTable table(Inferring());
    table.Produce(values);
    const Texts offsets = table.ValuesOf("__offset");
    const Texts rows = table.Rows();
    const Type type = StructOf(table.state().layout.schema->columns());
    for (size_t i = 0; i < rows.size(); ++i, ++rows_seen) {
      const std::string sent = values[std::stoul(offsets[i])].value_or("{}");
      ASSERT_TRUE(Holds(json::parse(rows[i]), json::parse(sent), type, table.state()))
          << sent << "\n"
          << rows[i];
    }
  }
  EXPECT_GT(rows_seen, 2000U);
}

TEST(Laws, NothingDependsOnBatchesOrRestarts) {
  for (uint64_t seed = 100; seed < 130; ++seed) {
    SCOPED_TRACE(seed);
    JsonGenerator generator(seed);
    const Values values = Generate(generator, 100);
    DecodedTable whole(Inferring());
    whole.Produce(values);

    DecodedTable pieces(Inferring());
    for (auto at = values.begin(); at != values.end();) {
      const auto end = at + std::min<ptrdiff_t>(1 + generator.Below(12), values.end() - at);
      pieces.Add(BatchOf({std::exchange(at, end), end}));
      if (generator.Below(2) == 0) pieces.Finish();
      if (generator.Below(4) == 0) pieces.Restart();
    }
    pieces.Finish();
    ASSERT_EQ(pieces.state().Serialize(), whole.state().Serialize());
    ASSERT_EQ(pieces.Rows(), whole.Rows());
    ASSERT_EQ(pieces.Reasons(), whole.Reasons());
    ASSERT_EQ(pieces.Residuals(), whole.Residuals());
  }
}

TEST(Laws, EveryRecordRendersBackFromInferredColumns) {
  for (uint64_t seed = 200; seed < 260; ++seed) {
    SCOPED_TRACE(seed);
    JsonGenerator generator(seed);
    DecoderState state = Inferring();
    state.records_seen = seed % 2 == 0 ? 0 : kWideningRecords - 20;
    DecodedTable(state).Produce(Generate(generator, 300));
  }
}

TEST(Laws, EveryRecordRendersBackFromDeclaredColumns) {
  const Type text = StoredType("VARCHAR");
  const Type inner = StructOf({Column("i", "DOUBLE"), Column("s", text), Column("o", "JSON")});
  const std::vector<Field> columns = {Column("b", "BOOLEAN"),
                                      Column("i", "HUGEINT"),
                                      Column("i2", Decimal(30, 4)),
                                      Column("d", "FLOAT"),
                                      Column("dd", Decimal(38, 20)),
                                      Column("s", "JSON"),
                                      Column("t", "TIMESTAMP"),
                                      Column("o", MapOf(text, text)),
                                      Column("li", ListOf(StoredType("BIGINT"))),
                                      Column("lt", ListOf(StoredType("TIMESTAMP WITH TIME ZONE"))),
                                      Column("lo", ListOf(inner))};
  for (uint64_t seed = 300; seed < 360; ++seed) {
    SCOPED_TRACE(seed);
    JsonGenerator generator(seed);
    DecodedTable table(columns);
    table.Produce(Generate(generator, 300));
    EXPECT_GT(table.Residuals().size(), 150U);
  }
}

}  // namespace
}  // namespace weir::codec
