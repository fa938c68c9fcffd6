#include <gmock/gmock.h>

#include "codec/framed/frames.h"
#include "framed_table.h"

namespace weir::codec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Protobuf, TellsZeroFromUnsetAndKeepsUnsignedValuesMapsAndUnknownFields) {
  FramedTable t;
  const std::string frame = t.Proto(R"(message M {
    uint32 big = 1; int32 zero = 2; optional int32 unset = 3; optional int32 set = 4;
    map<string, int32> m = 5; uint64 huge = 6; })");
  t.table.Produce({frame + ProtoNumber(1, 4'000'000'000) + ProtoNumber(4, 0) +
                   ProtoBytes(5, ProtoBytes(1, "k") + ProtoNumber(2, 0)) +
                   ProtoNumber(6, UINT64_MAX) + ProtoBytes(99, "unknown")});
  EXPECT_THAT(t.table.Rows(), ElementsAre(R"({"big":4000000000,"zero":0,"unset":null,"set":0,)"
                                          R"("m":{"k":0},"huge":18446744073709551615})"));
}

TEST(Protobuf, SharesOneResidualWhicheverFieldsAreSet) {
  FramedTable t;
  const std::string frame = t.Proto(R"(message M {
    string s = 1; repeated int32 l = 2; oneof o { int32 a = 3; N b = 4; } E e = 5;
    message N { int32 n = 1; } enum E { NONE = 0; SOME = 5; } })");
  t.table.Produce({frame, frame + ProtoBytes(1, "x") + ProtoBytes(2, "\1\2") + ProtoNumber(3, 0),
                   frame + ProtoBytes(4, "") + ProtoNumber(5, 5), frame + ProtoNumber(5, 6)});
  EXPECT_THAT(t.table.Rows(), ElementsAre(R"({"s":"","l":[],"a":null,"b":null,"e":"NONE"})",
                                          R"({"s":"x","l":[1,2],"a":0,"b":null,"e":"NONE"})",
                                          R"({"s":"","l":[],"a":null,"b":{"n":0},"e":"SOME"})",
                                          R"({"s":"","l":[],"a":null,"b":null,"e":"6"})"));
  EXPECT_EQ(t.table.DistinctResiduals(), 1);
}

TEST(Protobuf, ReadsOddEncodingsAsProtobufDoes) {
  FramedTable t;
  const std::string frame = t.Proto(R"(message M {
    int32 i = 1; repeated int32 l = 2; oneof o { string a = 3; N b = 4; }
    message N { int32 x = 1; int32 y = 2; } })");
  const std::string i = ProtoNumber(1, UINT64_MAX);
  const std::string l = ProtoBytes(2, "\1\2");
  const std::string b = ProtoBytes(4, ProtoNumber(1, 1) + ProtoNumber(2, 2));
  t.table.Produce({frame + b + l + i, frame + ProtoNumber(2, 1) + i + ProtoBytes(2, "\2") + b,
                   frame + ProtoNumber(1, 5) + i + l + ProtoBytes(3, "replaced") + b,
                   frame + ProtoNumber(1, UINT32_MAX) + l + ProtoBytes(4, ProtoNumber(1, 1)) +
                       ProtoBytes(4, ProtoNumber(2, 2))});
  EXPECT_THAT(t.table.Rows(),
              testing::AllOf(testing::SizeIs(4),
                             testing::Each(R"({"i":-1,"l":[1,2],"a":null,"b":{"x":1,"y":2}})")));
}

TEST(Protobuf, KnowsTheWellKnownTypes) {
  FramedTable t;
  const std::string frame = t.Proto(R"(
    import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
    import "google/protobuf/struct.proto"; import "google/type/money.proto";
    message M { google.protobuf.Timestamp at = 1; google.protobuf.Int64Value n = 2;
                google.protobuf.Struct s = 3; google.type.Money m = 4; repeated M more = 5; })");
  const std::string entry = ProtoBytes(1, ProtoBytes(1, "k") + ProtoBytes(2, ProtoNumber(4, 1)));
  t.table.Produce({frame + ProtoBytes(1, ProtoNumber(1, 1) + ProtoNumber(2, 1999)) +
                   ProtoBytes(2, "") + ProtoBytes(3, entry) + ProtoBytes(5, ProtoBytes(2, ""))});
  EXPECT_THAT(t.table.Rows(),
              ElementsAre(R"({"at":"1970-01-01T00:00:01.000001Z","n":0,)"
                          R"("s":{"k":true},"m":null,"more":[{"n":0,"more":[]}]})"));
}

TEST(Protobuf, GivesADeclaredVarcharTheTextOfAnyValue) {
  FramedTable t({Column("n", "VARCHAR"), Column("b", "VARCHAR")});
  const std::string frame = t.Proto("message M { int64 n = 1; bool b = 2; }");
  t.table.Produce({frame + ProtoNumber(1, -7), frame + ProtoNumber(2, 1)});
  EXPECT_THAT(t.table.Rows(), ElementsAre(R"({"n":"-7","b":"false"})", R"({"n":"0","b":"true"})"));
}

TEST(Protobuf, FindsTheMessageThatAFrameNames) {
  FramedTable t;
  const std::string id =
      t.Proto("message A { int32 a = 1; } message B { message C { string c = 1; } }").substr(0, 5);
  t.table.Produce({id + AvroLong(2) + AvroLong(1) + AvroLong(0) + ProtoBytes(1, "x"),
                   id + AvroLong(1) + AvroLong(2)});
  EXPECT_THAT(t.table.Rows(), ElementsAre(R"({"c":"x"})"));
  EXPECT_THAT(t.table.Reasons(), ElementsAre(HasSubstr("names no message")));
}

TEST(Protobuf, ReadsBareValuesByADescriptor) {
  const std::string file =
      "syntax = \"proto3\"; package p; message A {} message B { int32 b = 1; }";
  DecodedTable table(DecoderState::Initial(Format::kProtobuf, nullptr,
                                           {{"descriptor", file}, {"message", "p.B"}}));
  table.Produce({ProtoNumber(1, 7), "", "\x08"});
  EXPECT_THAT(table.ValuesOf("b"), ElementsAre("7", "0"));
  EXPECT_THAT(table.Reasons(), ElementsAre(HasSubstr("read as p.B: it ends in the middle")));
  EXPECT_THROW(CheckDescriptor({{"descriptor", file}, {"message", "p.C"}}), Error);
  EXPECT_THROW(CheckDescriptor({{"message", "p.B"}}), Error);
}

TEST(Protobuf, RefusesASchemaThatDoesNotLink) {
  const FramedTable t;
  EXPECT_THROW(t.Proto("message M { Missing m = 1; }"), Error);
  EXPECT_THROW(t.Proto("import \"other.proto\"; message M {}"), Error);
  EXPECT_THROW(t.Proto("message M { int32 a = 1; int32 b = 1; }"), Error);
  EXPECT_THROW(t.Proto("message M {"), Error);
}

TEST(JsonSchema, TypesColumnsByTheSchemaAndKeepsOtherMembersForReplay) {
  FramedTable t;
  const std::string v1 = t.schemas->Add(SchemaType::kJson, R"({"type":"object","properties":{
      "n":{"type":"integer"}, "day":{"type":["string","null"],"format":"date"},
      "p":{"anyOf":[{"$ref":"#/$defs/P"},{"type":"null"}]}, "self":{"$ref":"#"},
      "m":{"type":"object","additionalProperties":{"type":"number"}}},
    "$defs":{"P":{"properties":{"x":{"enum":["a","b"]}}}}})");
  const std::string v2 =
      t.schemas->Add(SchemaType::kJson, R"({"properties":{"n":{"type":"number"}}})");
  t.table.Produce(
      {v1 + R"({"n": 1, "day": "2026-01-02", "p": {"x": "a"}, "self": {"n": 2}, "o": 3})",
       v2 + R"({"n":1.5})", v1 + R"({"n":"x"})"});
  EXPECT_EQ(
      t.table.Columns(),
      R"(n BIGINT, day DATE, p STRUCT("x" VARCHAR), self JSON, m MAP(VARCHAR, DOUBLE), n_2 DOUBLE)");
  EXPECT_THAT(t.table.ValuesOf("n_2"), ElementsAre("null", "1.5"));
  EXPECT_THAT(t.table.Reasons(), ElementsAre(HasSubstr("read with schema 1")));
}

}  // namespace
}  // namespace weir::codec
