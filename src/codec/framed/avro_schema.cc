// Reads Avro's schemas, as its specification 1.12 has them.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "codec/framed/compilers.h"
#include "codec/json_node.h"

namespace weir::codec {
namespace {

using Kind = Shape::Kind;
using simdjson::dom::array;

struct AvroPrimitive {
  std::string_view name;
  Encoding encoding;
  Meaning meaning;
  TypeKind column;
};

constexpr auto kAvroPrimitives = std::to_array<AvroPrimitive>({
    {"boolean", Encoding::kVarint, Meaning::kBoolean, TypeKind::kBoolean},
    {"int", Encoding::kZigZag, Meaning::kInt32, TypeKind::kInt},
    {"long", Encoding::kZigZag, Meaning::kInt64, TypeKind::kLong},
    {"float", Encoding::kFixed32, Meaning::kFloat, TypeKind::kFloat},
    {"double", Encoding::kFixed64, Meaning::kDouble, TypeKind::kDouble},
    {"bytes", Encoding::kZigZagSized, Meaning::kBytes, TypeKind::kBinary},
    {"string", Encoding::kZigZagSized, Meaning::kText, TypeKind::kString},
});

// Named by "logicalType", or by the "connect.name" that Debezium gives in its place.
struct LogicalType {
  std::string_view name;
  std::string_view base;
  TypeKind column;
  int scale = 0;  // Of a time.
};

constexpr auto kLogicalTypes = std::to_array<LogicalType>({
    {"uuid", "string", TypeKind::kUuid},
    {"date", "int", TypeKind::kDate},
    {"time-millis", "int", TypeKind::kTime, 3},
    {"time-micros", "long", TypeKind::kTime, 6},
    {"timestamp-millis", "long", TypeKind::kTimestampTz, 3},
    {"timestamp-micros", "long", TypeKind::kTimestampTz, 6},
    {"timestamp-nanos", "long", TypeKind::kTimestampTz, 9},
    {"local-timestamp-millis", "long", TypeKind::kTimestamp, 3},
    {"local-timestamp-micros", "long", TypeKind::kTimestamp, 6},
    {"local-timestamp-nanos", "long", TypeKind::kTimestamp, 9},
    {"io.debezium.data.Uuid", "string", TypeKind::kUuid},
    {"io.debezium.time.Date", "int", TypeKind::kDate},
    {"io.debezium.time.Timestamp", "long", TypeKind::kTimestamp, 3},
    {"io.debezium.time.MicroTimestamp", "long", TypeKind::kTimestamp, 6},
    {"io.debezium.time.NanoTimestamp", "long", TypeKind::kTimestamp, 9},
    {"io.debezium.time.ZonedTimestamp", "string", TypeKind::kTimestampTz},
});

constexpr int64_t kMaxDecimalDigits = 38;

// The specification has readers ignore a logical type that is unknown or ill-formed.
void ApplyLogicalType(JsonValue json, Shape& shape) {
  std::string_view name = TextOf(json, "logicalType");
  if (name.empty()) name = TextOf(json, "connect.name");
  if (shape.scalar.meaning != Meaning::kBytes) {
    const auto* found = std::ranges::find(kLogicalTypes, name, &LogicalType::name);
    if (found == kLogicalTypes.end() || found->base != shape.name) return;
    shape.column = {found->column};
    shape.scalar.scale = found->scale;
    if (found->scale > 0) shape.scalar.meaning = Meaning::kTime;
  } else if (name == "uuid" && shape.scalar.size == 16) {
    shape.column = {TypeKind::kUuid};
  } else if (name == "decimal") {
    const int64_t digits =
        std::min(MemberOf<int64_t>(json, "precision").value_or(0), kMaxDecimalDigits);
    const int64_t scale = MemberOf<int64_t>(json, "scale").value_or(0);
    if (digits < 1 || scale < 0 || scale > digits) return;
    shape.column = {TypeKind::kDecimal, static_cast<int>(digits), static_cast<int>(scale)};
    shape.scalar.meaning = Meaning::kDecimal;
    shape.scalar.scale = static_cast<int>(scale);
  }
}

std::string FullName(std::string_view name, std::string_view space) {
  if (name.starts_with('.')) return std::string(name.substr(1));
  if (space.empty() || name.find('.') != std::string_view::npos) return std::string(name);
  return fmt::format("{}.{}", space, name);
}

std::string_view SpaceOf(std::string_view full_name) {
  const size_t dot = full_name.rfind('.');
  return full_name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

template <typename T>
T RequiredMember(JsonValue json, std::string_view key, std::string_view what) {
  if (const std::optional<T> member = MemberOf<T>(json, key)) return *member;
  throw Error(ErrorKind::kInvalid, "{} lacks \"{}\", or has one of the wrong type", what, key);
}

std::vector<std::string> AliasesOf(JsonValue json, std::string_view space) {
  std::vector<std::string> aliases;
  const std::optional<array> given = MemberOf<array>(json, "aliases");
  if (!given) return aliases;
  for (const JsonValue alias : *given) {
    if (alias.is_string()) aliases.push_back(FullName(alias.get_string().value_unsafe(), space));
  }
  return aliases;
}

class AvroCompiler {
 public:
  explicit AvroCompiler(WriterSchema& out) : out_(out) {}

  const Shape* Compile(std::string_view text) {
    const std::optional<JsonValue> json = parser_.ParseValue(text, text.end());
    if (!json) throw Error(ErrorKind::kInvalid, "the schema is not JSON: {}", parser_.fault());
    return Read(*json, "", 0);
  }

 private:
  const Shape* Read(JsonValue json, std::string_view space, size_t depth) {
    if (++depth > kMaxSchemaDepth) {
      throw Error(ErrorKind::kInvalid, "types nest more than {} deep", kMaxSchemaDepth);
    }
    if (json.is_array()) return Union(json.get_array().value_unsafe(), space, depth);
    if (json.is_string()) return Named(json.get_string().value_unsafe(), json, space);
    const auto type = RequiredMember<JsonValue>(json, "type", "a schema");
    if (!type.is_string()) return Read(type, space, depth);
    const std::string_view name = type.get_string().value_unsafe();
    if (name == "record" || name == "error") return Record(json, space, depth);
    if (name == "enum") return Enum(json, space);
    if (name == "fixed") return Fixed(json, space);
    if (name == "array") {
      const Shape* element = Read(RequiredMember<JsonValue>(json, "items", name), space, depth);
      return &out_.Add({.kind = Kind::kList, .name = "array", .members = {{"element", element}}});
    }
    if (name != "map") return Named(name, json, space);
    const Shape* key = Named("string", type, space);
    const Shape* value = Read(RequiredMember<JsonValue>(json, "values", name), space, depth);
    return &out_.Add(
        {.kind = Kind::kMap, .name = "map", .members = {{"key", key}, {"value", value}}});
  }

  // A primitive type, or one that was defined before.
  const Shape* Named(std::string_view name, JsonValue json, std::string_view space) {
    if (name == "null") return &out_.Add({.name = "null"});
    const auto* primitive = std::ranges::find(kAvroPrimitives, name, &AvroPrimitive::name);
    if (primitive != kAvroPrimitives.end()) {
      Shape& shape = out_.Add({.kind = Kind::kScalar,
                               .name = std::string(name),
                               .scalar = {primitive->encoding, primitive->meaning},
                               .column = {primitive->column}});
      ApplyLogicalType(json, shape);
      return &shape;
    }
    for (const std::string& full_name : {FullName(name, space), std::string(name)}) {
      if (const auto found = named_.find(full_name); found != named_.end()) return found->second;
    }
    throw Error(ErrorKind::kInvalid, "the type \"{}\" is not defined", Excerpt(name));
  }

  Shape& Define(Kind kind, JsonValue json, std::string_view space) {
    const auto name = RequiredMember<std::string_view>(json, "name", TextOf(json, "type"));
    space = MemberOf<std::string_view>(json, "namespace").value_or(space);
    Shape& shape = out_.Add({.kind = kind, .name = FullName(name, space)});
    shape.aliases = AliasesOf(json, SpaceOf(shape.name));
    if (name.empty() || !named_.emplace(shape.name, &shape).second) {
      throw Error(ErrorKind::kInvalid, "the type name \"{}\" is empty or defined twice",
                  Excerpt(shape.name));
    }
    return shape;
  }

  const Shape* Record(JsonValue json, std::string_view space, size_t depth) {
    Shape& record = Define(Kind::kRecord, json, space);
    std::set<std::string_view> names;
    for (const JsonValue field : RequiredMember<array>(json, "fields", record.name)) {
      const auto name = RequiredMember<std::string_view>(field, "name", "a field");
      if (name.empty() || !names.insert(name).second) {
        throw Error(ErrorKind::kInvalid, "the field name \"{}\" of {} is empty or given twice",
                    Excerpt(name), record.name);
      }
      const auto type = RequiredMember<JsonValue>(field, "type", name);
      record.members.push_back({.name = std::string(name),
                                .shape = Read(type, SpaceOf(record.name), depth),
                                .aliases = AliasesOf(field, ""),
                                .has_default = MemberOf<JsonValue>(field, "default").has_value()});
    }
    return &record;
  }

  const Shape* Enum(JsonValue json, std::string_view space) {
    Shape& shape = Define(Kind::kScalar, json, space);
    shape.scalar = {Encoding::kZigZag, Meaning::kEnum};
    shape.has_default = !TextOf(json, "default").empty();
    std::set<std::string_view> names;
    for (const JsonValue symbol : RequiredMember<array>(json, "symbols", shape.name)) {
      std::string_view name;
      if (symbol.get(name) != simdjson::SUCCESS || !names.insert(name).second) {
        throw Error(ErrorKind::kInvalid, "the symbols of {} must be distinct strings", shape.name);
      }
      shape.scalar.labels.push_back({static_cast<int32_t>(names.size() - 1), std::string(name)});
    }
    return &shape;
  }

  const Shape* Fixed(JsonValue json, std::string_view space) {
    Shape& shape = Define(Kind::kScalar, json, space);
    const auto size = RequiredMember<uint64_t>(json, "size", shape.name);
    if (size > 1_GiB) throw Error(ErrorKind::kInvalid, "the size of {} is too large", shape.name);
    shape.scalar = {Encoding::kFixedSize, Meaning::kBytes, static_cast<uint32_t>(size)};
    shape.column = {TypeKind::kBinary};
    ApplyLogicalType(json, shape);
    return &shape;
  }

  // A branch is called by its type's own name, or by its full name if another has that.
  const Shape* Union(array branches, std::string_view space, size_t depth) {
    Shape shape{.kind = Kind::kUnion, .name = "union"};
    std::set<std::string_view> types;
    std::map<std::string, int> uses;
    for (const JsonValue json : branches) {
      const Shape* branch = Read(json, space, depth);
      if (branch->kind == Kind::kUnion || !types.insert(branch->name).second) {
        throw Error(ErrorKind::kInvalid, "a union holds another, or holds {} twice", branch->name);
      }
      shape.members.push_back({branch->name.substr(branch->name.rfind('.') + 1), branch});
      ++uses[shape.members.back().name];
    }
    for (Shape::Member& branch : shape.members) {
      if (uses[branch.name] > 1) branch.name = branch.shape->name;
    }
    return &out_.Add(std::move(shape));
  }

  WriterSchema& out_;
  JsonParser parser_;
  std::map<std::string, const Shape*> named_;
};

}  // namespace

void CompileAvro(const SchemaText& schema, WriterSchema& out) {
  AvroCompiler compiler(out);
  for (const SchemaText::Import& import : schema.imports) compiler.Compile(import.text);
  out.root = compiler.Compile(schema.text);
}

}  // namespace weir::codec
