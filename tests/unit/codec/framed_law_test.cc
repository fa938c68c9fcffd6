// The one law, for random schemas, their values, and damaged copies of those.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <random>

#include "framed_table.h"

namespace weir::codec {
namespace {

// A type's text, and a maker of its values.
struct Made {
  std::string type;
  std::function<std::string()> value;
};

class SchemaMaker {
 public:
  explicit SchemaMaker(uint64_t seed) : random_(seed) {}

  size_t Below(size_t bound) { return random_() % bound; }

  Made AvroRecord(int depth) {
    std::string fields;
    std::vector<Made> parts;
    for (size_t i = 0, count = Below(5); i < count; ++i) {
      parts.push_back(AvroType(depth + 1, true));
      fields += fmt::format(R"({}{{"name":"f{}","type":{}}})", i > 0 ? "," : "", i, parts[i].type);
    }
    return {fmt::format(R"({{"type":"record","name":"R{}","fields":[{}]}})", ++names_, fields),
            [parts] {
              std::string bytes;
              for (const Made& part : parts) bytes += part.value();
              return bytes;
            }};
  }

  Made ProtoMessage(int depth) {
    std::string body;
    std::vector<std::function<std::string()>> fields;
    for (uint32_t number = 1, count = Below(6); number <= count; ++number) {
      fields.push_back(ProtoField(number, depth, body));
    }
    return {body, [this, fields] {
              std::vector<std::string> parts;
              for (const auto& field : fields) {
                for (size_t i = Rarely() ? 2 : std::min<size_t>(Below(4), 1); i > 0; --i)
                  parts.push_back(field());
              }
              if (Rarely()) parts.push_back(ProtoBytes(77, Text()));
              if (Rarely()) std::ranges::shuffle(parts, random_);
              return fmt::to_string(fmt::join(parts, ""));
            }};
  }

  std::string Damage(std::string bytes) {
    const size_t at = kFrameBytes + Below(bytes.size() - kFrameBytes + 1);
    return bytes.replace(at, Below(2), Below(2), static_cast<char>(random_()));
  }

 private:
  bool Rarely() { return Below(12) == 0; }
  int64_t Integer(unsigned bits) { return static_cast<int64_t>(random_()) >> (63 - Below(bits)); }
  std::string Text() {
    return Rarely() ? std::string(200, 'x') : std::string(Below(3), 'a' + Below(26));
  }
  std::string Bytes(size_t size) { return Little(random_()).substr(0, size); }

  std::string Padded(std::string varint) {
    if (varint.size() > 8 || Below(60) > 0) return varint;
    varint.back() = static_cast<char>(varint.back() | 0x80);
    return varint + '\0';
  }

  Made AvroScalar() {
    const auto number = [this](unsigned bits) {
      return [=, this] { return Padded(AvroLong(Integer(bits))); };
    };
    const std::vector<Made> all = {
        {R"("int")", number(32)},
        {R"("long")", number(64)},
        {R"({"type":"long","logicalType":"timestamp-millis"})", number(40)},
        {R"({"type":"long","logicalType":"timestamp-nanos"})", number(64)},
        {R"("boolean")", [this] { return Varint(Below(2)); }},
        {R"("float")", [this] { return Bytes(4); }},
        {R"("double")", [this] { return Bytes(8); }},
        {R"("string")", [this] { return AvroText(Text()); }},
        {R"({"type":"bytes","logicalType":"decimal","precision":12,"scale":2})",
         [this] { return AvroText(Bytes(Below(5))); }},
        {fmt::format(
             R"({{"type":"fixed","name":"F{}","size":3,"logicalType":"decimal","precision":8}})",
             ++names_),
         [this] { return Bytes(3); }},
        {fmt::format(R"({{"type":"enum","name":"E{}","symbols":["A","B"]}})", ++names_),
         [this] { return AvroLong(static_cast<int64_t>(Below(2))); }}};
    return all[Below(all.size())];
  }

  Made AvroType(int depth, bool may_be_union) {
    const size_t kind = depth > 3 ? 9 : Below(9);
    if (kind == 0) return AvroRecord(depth);
    if (kind == 1 || kind == 2) return AvroBlocks(AvroType(depth + 1, true), kind == 2);
    if (kind > 4 || !may_be_union) return AvroScalar();
    std::vector<Made> branches = {{R"("null")", [] { return ""; }}, AvroType(depth + 1, false)};
    if (kind == 4) branches.push_back(AvroRecord(depth + 1));
    std::ranges::shuffle(branches, random_);
    std::string type;
    for (const Made& branch : branches) type += (type.empty() ? "[" : ",") + branch.type;
    return {type + "]", [this, branches] {
              const size_t branch = Below(branches.size());
              return AvroLong(static_cast<int64_t>(branch)) + branches[branch].value();
            }};
  }

  Made AvroBlocks(const Made& item, bool is_map) {
    return {
        (is_map ? R"({"type":"map","values":)" : R"({"type":"array","items":)") + item.type + "}",
        [=, this] {
          std::string bytes;
          for (size_t blocks = Rarely() ? 2 : Below(2); blocks > 0; --blocks) {
            const auto count = static_cast<int64_t>(1 + Below(3));
            std::string block;
            for (int64_t i = 0; i < count; ++i) {
              block += (is_map ? AvroText(std::to_string(Below(1000))) : "") + item.value();
            }
            bytes += Rarely() ? AvroLong(-count) + AvroText(block) : AvroLong(count) + block;
          }
          return bytes + AvroLong(0);
        }};
  }

  // A value with its wire type in front.
  Made ProtoType(int depth, std::string& body) {
    const auto sized = [](const std::string& bytes) { return "\2" + Varint(bytes.size()) + bytes; };
    const auto number = [this](unsigned bits) {
      return [=, this] { return '\0' + Padded(Varint(Integer(bits))); };
    };
    if (depth < 3 && Below(4) == 0) {
      const Made message = ProtoMessage(depth + 1);
      body += fmt::format("message M{} {{ {} }}", ++names_, message.type);
      return {fmt::format("M{}", names_), [=] { return sized(message.value()); }};
    }
    const std::vector<Made> all = {
        {"int32", number(32)},
        {"int64", number(64)},
        {"uint64", number(64)},
        {"sint64", number(64)},
        {"bool", number(2)},
        {"E", number(3)},
        {"float", [this] { return "\5" + Bytes(4); }},
        {"sfixed32", [this] { return "\5" + Bytes(4); }},
        {"fixed64", [this] { return "\1" + Bytes(8); }},
        {"string", [=, this] { return sized(Text()); }},
        {"google.protobuf.StringValue",
         [=, this] { return sized(Below(2) ? ProtoBytes(1, Text()) : ""); }},
        {"google.protobuf.Value", [=, this] { return sized(ProtoBytes(3, Text())); }},
        {"google.protobuf.Timestamp",
         [=, this] { return sized(ProtoNumber(1, Integer(33)) + ProtoNumber(2, Below(3000))); }}};
    return all[Below(all.size())];
  }

  std::function<std::string()> ProtoField(uint32_t number, int depth, std::string& body) {
    const Made made = ProtoType(depth, body);
    const auto tagged = [made](uint32_t as) {
      const std::string value = made.value();
      return Varint((as << 3U) | static_cast<uint8_t>(value[0])) + value.substr(1);
    };
    const size_t label = Below(6);
    const std::string field = fmt::format("{} f{} = {};", made.type, number, number);
    if (label == 0) {
      body += fmt::format("map<int32, {}> f{} = {};", made.type, number, number);
      return [=, this] {
        return ProtoBytes(
            number, (Rarely() ? "" : ProtoNumber(1, Below(999))) + (Rarely() ? "" : tagged(2)));
      };
    }
    body += label == 1 ? "repeated " + field : label == 2 ? "optional " + field : field;
    return [=, this] {
      if (label != 1) return tagged(number);
      const std::string first = made.value();
      if (first[0] == 2 || Rarely()) return tagged(number) + tagged(number);
      return ProtoBytes(number, Rarely() ? "" : first.substr(1) + made.value().substr(1));
    };
  }

  std::mt19937_64 random_;
  int names_ = 0;
};

// Less some fields, and with text in place of some of the values that are not nested.
std::vector<Field> Loosened(const std::vector<Field>& fields, bool of_struct, SchemaMaker& maker) {
  std::vector<Field> kept;
  for (Field field : fields) {
    if (of_struct && !kept.empty() && maker.Below(4) == 0) continue;
    Type& type = field.type;
    type.children = Loosened(type.children, type.kind == TypeKind::kStruct, maker);
    if (!type.nested() && type.logical != "JSON" && maker.Below(2) == 0) type = {TypeKind::kString};
    kept.push_back(field);
  }
  return kept;
}

// Three unrelated schemas share the fields' names, so most columns clash.
void ExpectTheLaw(SchemaType type, uint64_t seed, size_t& rows, size_t& records) {
  SchemaMaker maker(seed);
  FramedTable whole(DecoderState::Initial(Format::kAvro, nullptr));
  std::vector<Made> schemas;
  for (int i = 0; i < 3; ++i) {
    Made made = type == SchemaType::kAvro ? maker.AvroRecord(0) : maker.ProtoMessage(0);
    made.type = type == SchemaType::kAvro ? whole.schemas->Add(type, made.type)
                                          : whole.Proto(R"(import "google/protobuf/timestamp.proto";
                                     import "google/protobuf/wrappers.proto";
                                     import "google/protobuf/struct.proto";
                                     enum E { Z = 0; A = 2; } message M {)" +
                                                        made.type + "}");
    schemas.push_back(made);
  }
  Values values;
  for (int i = 0; i < 30; ++i) {
    const Made& made = schemas[maker.Below(schemas.size())];
    const std::string value = made.type + made.value();
    values.emplace_back(i % 4 == 3 ? maker.Damage(value) : value);
  }
  DecodedTable singly(whole.table.state());
  whole.table.Produce(values);
  for (const Value& value : values) {
    singly.Add(BatchOf({value}));
    singly.Finish();
    singly.Restart();
  }
  EXPECT_EQ(singly.Columns(), whole.table.Columns());
  EXPECT_EQ(singly.Residuals(), whole.table.Residuals());
  EXPECT_EQ(singly.Reasons(), whole.table.Reasons());

  DecoderState declared = DecoderState::Initial(
      Format::kAvro,
      Schema::Declare(Loosened(whole.table.state().layout.schema->columns(), true, maker)));
  declared.schemas = whole.schemas;
  DecodedTable(declared).Produce(values);
  rows += whole.table.Residuals().size();
  records += values.size();
}

TEST(FramedLaw, EveryRecordRendersBackAndDecodesAlikeInAnyBatches) {
  for (const SchemaType type : {SchemaType::kAvro, SchemaType::kProtobuf}) {
    size_t rows = 0;
    size_t records = 0;
    for (uint64_t seed = 0; seed < 50 && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", NameOf(type), seed));
      ExpectTheLaw(type, seed, rows, records);
    }
    EXPECT_GT(rows, records * 3 / 4);
  }
}

}  // namespace
}  // namespace weir::codec
