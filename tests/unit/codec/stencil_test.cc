#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "codec/shredder.h"
#include "decoded_table.h"

namespace weir::codec {
namespace {

// A member's usual tokens, and then those that are wrong or only just right for some member.
struct Member {
  std::string key;
  Texts usual;
};

const std::vector<Member> kMembers = {
    {"id", {"0", "7", "-12", "12345678", "123456789012", "-999999999999999"}},
    {"text", {R"("")", R"("a")", R"("seven b")", R"("eight by")", R"("naïve, and a 𝄞 far on")"}},
    {"a_key_of_more_than_sixteen_bytes", {"true", "false"}},
    {"price", {"0.25", "-3.10", "99999.99", "0.07"}},
    {"at", {R"("2026-01-01T00:00:00.120Z")", R"("1999-12-31T23:59:59.999Z")"}},
    {"small", {"1", "-2000"}}};

// clang-format off
const Texts kOdd = {
    "null", "nul", "nulls", "true", "tru", "falsey", "-0", "-0.00", "00", "012", "-", "1.", ".5",
    "1.5", "1.500", "1e3", "0.1234567890123456", "123456789012345678901234", "9007199254740993",
    "9223372036854775807", "9223372036854775808", "-9223372036854775808", "3000000000", "+1", "1:",
    "1/", "1 ", " 1", "", "{}", "[]", "[1]", R"({"x":1})", R"(")", R"("12")", R"("a\"b")", R"("a\")",
    R"("\u00e9")", "\"a\tb\"", "\"\x7f\"", "\"\xff\"", "\"\xed\xa0\x80\"", "\"long, cut \xc3\"",
    R"("2026-01-01T00:00:00Z")", R"("2026-02-30T00:00:00.000Z")", R"("2026-01-01T00:00:00.000")",
    R"("2026-01-01T00:00:00.000+02:00")"};
// clang-format on

// Mostly alike. About one member in `odds` is odd or absent, and as many objects are disturbed.
std::string RandomObject(std::mt19937& random, uint32_t odds, bool nests) {
  Texts members;
  for (const auto& [key, usual] : kMembers) {
    const Texts& tokens = random() % odds == 0 ? kOdd : usual;
    if (random() % odds == 0) continue;
    members.push_back(fmt::format(R"("{}":{})", key, tokens[random() % tokens.size()]));
  }
  if (nests) members.push_back(R"("inner":)" + RandomObject(random, odds, false));
  if (random() % odds == 0) std::ranges::shuffle(members, random);
  std::string text = fmt::format("{{{}}}", fmt::join(members, ","));
  if (random() % odds == 0) text.resize(random() % (text.size() + 2), ' ');
  return text;
}

DecoderState DeclaredColumns() {
  const std::vector<Field> members = {Column("id", "BIGINT", true),
                                      Column("text", "VARCHAR"),
                                      Column(kMembers[2].key, "BOOLEAN"),
                                      Column("price", Decimal(9, 2)),
                                      Column("at", Type{TypeKind::kTimestampTz}),
                                      Column("small", "INTEGER")};
  std::vector<Field> columns = members;
  columns[3] = Column("price", "DOUBLE");
  columns.push_back(Column("inner", StructOf(members)));
  return DecoderState::Initial(Format::kJson, Schema::Declare(columns));
}

// A record that has its batch to itself lacks the padding for a stencil, and is walked.
TEST(Stencils, GiveTheRowsAndTheStateThatWalksGive) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Values values;
    while (values.size() < 20) values.emplace_back(RandomObject(random, ~0U, true));
    while (values.size() < 600) values.emplace_back(RandomObject(random, 40 + (seed * 4), true));
    const DecoderState start =
        seed % 2 == 0 ? DeclaredColumns() : DecoderState::Initial(Format::kJson, nullptr);
    DecodedTable together(start);
    together.Produce(values);
    DecodedTable alone(start);
    for (const Value& value : values) alone.Add(BatchOf({value}));
    alone.Finish();

    ASSERT_EQ(together.state().Serialize(), alone.state().Serialize()) << seed;
    ASSERT_EQ(together.Rows(), alone.Rows()) << seed;
    ASSERT_EQ(together.Residuals(), alone.Residuals()) << seed;
    ASSERT_EQ(together.Reasons(), alone.Reasons()) << seed;
  }
}

TEST(Stencils, TakeMostRecordsThatDifferOnlyInTheirValues) {
  DecoderState state = DeclaredColumns();
  Shredder shredder(state);
  JsonParser parser;
  std::mt19937 random(1);
  int walked = 0;
  for (int i = 0; i < 1000; ++i) {
    const std::string padded = RandomObject(random, ~0U, true) + std::string(100, '7');
    const Record record{.value = std::string_view(padded).substr(0, padded.size() - 100)};
    const char* end = padded.data() + padded.size();
    if (shredder.AddByStencil(record, {}, end, state)) continue;
    ++walked;
    ASSERT_EQ(shredder.Shred(*parser.ParseObject(*record.value, end), *record.value, state),
              Fit::kFits);
    shredder.Commit(record, {});
  }
  EXPECT_LT(walked, 20);
}

}  // namespace
}  // namespace weir::codec
