#include "registry/compatibility.h"

#include <gmock/gmock.h>

#include "codec/framed/shape.h"

namespace weir::registry {
namespace {

using codec::SchemaType;

// Whether the later schema reads the earlier's records, and the earlier the later's.
struct Change {
  std::string earlier;
  std::string later;
  bool backward;
  bool forward;
};

bool Reads(SchemaType type, const std::string& reader, const std::string& writer) {
  const auto compiled_reader = codec::CompileSchema({type, reader});
  const auto compiled_writer = codec::CompileSchema({type, writer});
  if (type == SchemaType::kJson) return CheckJsonSchema({type, reader}, {type, writer}).empty();
  const auto check = type == SchemaType::kAvro ? CheckAvro : CheckProtobuf;
  return check(*compiled_reader, *compiled_writer).empty();
}

void ExpectChanges(SchemaType type, const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    SCOPED_TRACE(change.earlier + " to " + change.later);
    EXPECT_TRUE(Reads(type, change.later, change.later));
    EXPECT_EQ(Reads(type, change.later, change.earlier), change.backward);
    EXPECT_EQ(Reads(type, change.earlier, change.later), change.forward);
  }
}

TEST(Compatibility, OfAvroIsItsSchemaResolution) {
  const auto record = [](const std::string& fields) {
    return R"({"type":"record","name":"R","fields":[)" + fields + "]}";
  };
  const auto symbols = [](const std::string& rest) {
    return R"({"type":"enum","name":"E","symbols":)" + rest + "}";
  };
  const std::string a = R"({"name":"a","type":"int"})";
  const std::string next = R"({"name":"next","type":["null","R"]})";
  ExpectChanges(
      SchemaType::kAvro,
      {{R"("int")", R"("long")", true, false},
       {R"("string")", R"("bytes")", true, true},
       {R"("string")", R"(["null","string"])", true, false},
       {R"({"type":"array","items":"int"})", R"({"type":"array","items":"string"})", false, false},
       {R"({"type":"fixed","name":"F","size":1})", R"({"type":"fixed","name":"F","size":2})", false,
        false},
       {symbols(R"(["A"])"), symbols(R"(["A","B"])"), true, false},
       {symbols(R"(["A"],"default":"A")"), symbols(R"(["A","B"])"), true, true},
       {record(""), record(a), false, true},
       {record(a), record(R"({"name":"b","aliases":["a"],"type":"int"})"), true, false},
       {record(next), record(next + R"(,{"name":"a","type":"int","default":0})"), true, true},
       {record(""), R"({"type":"record","name":"S","aliases":["R"],"fields":[]})", true, false}});
}

TEST(Compatibility, OfProtobufGoesByNumbersAndWireTypes) {
  const auto m = [](const std::string& body) {
    return "syntax = \"proto2\"; message M {" + body + "}";
  };
  const std::string a = "optional int32 a = 1;";
  ExpectChanges(
      SchemaType::kProtobuf,
      {{m(a), m("optional uint64 renamed = 1; map<string, M> m = 2;"), true, true},
       {m(a), m("optional sint32 a = 1;"), false, false},
       {m("optional float a = 1;"), m("optional fixed32 a = 1;"), false, false},
       {m(a), m("repeated int32 a = 1;"), false, false},
       {m("optional string a = 1;"), m("repeated bytes a = 1;"), true, true},
       {m(a), m(a + "required int32 b = 2;"), false, false},
       {m(a), m(a + "message N {}"), true, false},
       {m(a), m("oneof o { int32 a = 1; }"), true, true},
       {m("oneof o { int32 a = 1; }"), m("oneof o { int32 a = 1; int32 b = 2; }"), true, false},
       {m(a + "optional int32 b = 2;"), m("oneof o { int32 a = 1; int32 b = 2; }"), false, true},
       {m("message A {} message B {} optional A a = 1;"),
        m("message A {} message B {} optional B a = 1;"), false, false}});
}

TEST(Compatibility, OfJsonSchemaIsThatTheReaderAllowsAllThatTheWriterDoes) {
  const auto open = [](const std::string& properties, const std::string& more = "") {
    return R"({"type":"object","properties":{)" + properties + "}" + more + "}";
  };
  const auto closed = [&](const std::string& properties) {
    return open(properties, R"(,"additionalProperties":false)");
  };
  const std::string a = R"("a":{"type":"string"})";
  const std::string required = R"(,"required":["a"])";
  const std::string partly = R"(,"patternProperties":{"^a":{"type":"string"}})";
  const std::string self = R"("self":{"$ref":"#"})";
  ExpectChanges(
      SchemaType::kJson,
      {{R"({"type":"integer"})", R"({"type":"number"})", true, false},
       {R"({"type":"string"})", R"({"oneOf":[{"type":"null"},{"type":"string"}]})", true, false},
       {R"({"type":["null","string"]})", R"({"anyOf":[{"type":"null"},{"type":"string"}]})", true,
        true},
       {R"({"enum":[1]})", R"({"enum":[1,2]})", true, false},
       {R"({"maxLength":5})", R"({"maxLength":4})", false, true},
       {R"({"items":{"type":"string"}})", R"({"items":{}})", true, false},
       {R"({"allOf":[{"minimum":1},{"maximum":2}]})", R"({"allOf":[{"minimum":1}]})", true, false},
       {open(""), open(a), false, true},
       {closed(""), closed(a), true, false},
       {open("", partly), open(a, partly), true, true},
       {open(a), open(a, required), false, true},
       {open(a), open(R"("a":{"type":"string","default":""})", required), true, true},
       {closed(self), closed(self + "," + a), true, false}});
}

}  // namespace
}  // namespace weir::registry
