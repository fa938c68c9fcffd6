// Reads the types out of a JSON Schema, of any draft. What it says of values is for producers to
// check.
#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "codec/framed/compilers.h"
#include "codec/json_node.h"

namespace weir::codec {
namespace {

using Kind = Shape::Kind;
using simdjson::dom::array;
using simdjson::dom::object;

// The types that a schema allows, by "type" or else by what its other keywords imply.
std::set<std::string_view> TypesOf(JsonValue json) {
  static const std::set<std::string_view> kKnown = {"null",   "boolean", "integer", "number",
                                                    "string", "array",   "object"};
  std::set<std::string_view> types;
  const auto add = [&](JsonValue type) {
    std::string_view name;
    if (type.get(name) != simdjson::SUCCESS || !kKnown.contains(name)) {
      throw Error(ErrorKind::kInvalid, "{} is not a type of JSON Schema",
                  Excerpt(simdjson::minify(type)));
    }
    types.insert(name);
  };
  if (const auto several = MemberOf<array>(json, "type")) {
    for (const JsonValue type : *several) add(type);
  } else if (const auto one = MemberOf<JsonValue>(json, "type")) {
    add(*one);
  } else if (MemberOf<object>(json, "properties")) {
    types.insert("object");
  } else if (const auto values = MemberOf<array>(json, "enum")) {
    for (const JsonValue value : *values) {
      if (!value.is_null()) types.insert(value.is_string() ? "string" : "any");
    }
  }
  if (types.size() > 1) types.erase("null");
  if (types.contains("number")) types.erase("integer");
  return types;
}

TypeKind ColumnOfString(std::string_view format) {
  if (format == "date-time") return TypeKind::kTimestampTz;
  if (format == "date") return TypeKind::kDate;
  return format == "uuid" ? TypeKind::kUuid : TypeKind::kString;
}

class JsonSchemaCompiler {
 public:
  explicit JsonSchemaCompiler(WriterSchema& out) : out_(out) {}

  const Shape* Compile(const SchemaText& schema) {
    for (const SchemaText::Import& import : schema.imports) Load(import.name, import.text);
    Load("", schema.text);
    return Target(Follow("#", "", 0));
  }

 private:
  struct Document {
    JsonParser parser;
    JsonValue root;
  };

  void Load(const std::string& name, std::string_view text) {
    Document& document = documents_[name];
    const std::optional<JsonValue> root = document.parser.ParseValue(text, text.end());
    if (!root) {
      throw Error(ErrorKind::kInvalid, "the schema is not JSON: {}", document.parser.fault());
    }
    document.root = *root;
  }

  const Shape* Read(JsonValue json, std::string_view document, size_t depth) {
    if (MemberOf<std::string_view>(json, "$ref")) {
      return Follow(TextOf(json, "$ref"), document, depth + 1);
    }
    Shape& shape = out_.Add({.kind = Kind::kAny});
    Fill(shape, json, document, depth + 1);
    return &shape;
  }

  // What it cannot find may be anything: no schema is ever fetched from its address.
  const Shape* Follow(std::string_view reference, std::string_view document, size_t depth) {
    const size_t hash = std::min(reference.find('#'), reference.size());
    if (hash > 0) document = reference.substr(0, hash);
    const std::string_view pointer = reference.substr(std::min(hash + 1, reference.size()));
    const auto [entry, is_new] = followed_.try_emplace({document, pointer});
    if (!is_new) return entry->second;
    Shape& shape = out_.Add({.kind = Kind::kAny});
    entry->second = &shape;
    const auto found = documents_.find(document);
    JsonValue json;
    if (found != documents_.end() &&
        found->second.root.at_pointer(pointer).get(json) == simdjson::SUCCESS) {
      Fill(shape, json, document, depth);
    }
    return &shape;
  }

  void Fill(Shape& shape, JsonValue json, std::string_view document, size_t depth) {
    if (json.is_bool() || depth > kMaxSchemaDepth) return;
    if (!json.is_object()) {
      throw Error(ErrorKind::kInvalid, "a schema is an object or a boolean, but one is {}",
                  Excerpt(simdjson::minify(json)));
    }
    if (MemberOf<std::string_view>(json, "$ref")) {
      return StandFor(shape, Target(Read(json, document, depth)));
    }
    const std::set<std::string_view> types = TypesOf(json);
    const std::string_view type = types.size() == 1 ? *types.begin() : "";
    if (type == "null") shape.kind = Kind::kNull;
    if (type == "boolean") BecomeScalar(shape, Meaning::kBoolean, TypeKind::kBoolean);
    if (type == "integer") BecomeScalar(shape, Meaning::kInt64, TypeKind::kLong);
    if (type == "number") BecomeScalar(shape, Meaning::kDouble, TypeKind::kDouble);
    if (type == "string") {
      BecomeScalar(shape, Meaning::kText, ColumnOfString(TextOf(json, "format")));
    }
    if (type == "array") FillList(shape, json, document, depth);
    if (type == "object") FillObject(shape, json, document, depth);
    if (types.empty() || type == "object") Combine(shape, json, document, depth);
  }

  void FillList(Shape& shape, JsonValue json, std::string_view document, size_t depth) {
    if (!MemberOf<object>(json, "items") || MemberOf<array>(json, "prefixItems")) return;
    shape.kind = Kind::kList;
    shape.members = {{"element", Read(*MemberOf<JsonValue>(json, "items"), document, depth)}};
  }

  void FillObject(Shape& shape, JsonValue json, std::string_view document, size_t depth) {
    if (const auto properties = MemberOf<object>(json, "properties")) {
      shape.kind = Kind::kRecord;
      std::set<std::string_view> names;
      for (const auto [name, property] : *properties) {
        if (!names.insert(name).second) continue;
        shape.members.push_back({std::string(name), Read(property, document, depth)});
      }
    } else if (MemberOf<object>(json, "additionalProperties") &&
               !MemberOf<object>(json, "patternProperties")) {
      Shape& key = out_.Add({});
      BecomeScalar(key, Meaning::kText, TypeKind::kString);
      const Shape* value =
          Read(*MemberOf<JsonValue>(json, "additionalProperties"), document, depth);
      shape.kind = Kind::kMap;
      shape.members = {{"key", &key}, {"value", value}};
    }
  }

  // Alternatives that are all objects make one, with the properties of each.
  void Combine(Shape& shape, JsonValue json, std::string_view document, size_t depth) {
    std::vector<const Shape*> parts;
    for (const std::string_view keyword : {"allOf", "anyOf", "oneOf"}) {
      const std::optional<array> given = MemberOf<array>(json, keyword);
      if (!given) continue;
      for (const JsonValue part : *given) parts.push_back(Target(Read(part, document, depth)));
    }
    std::erase_if(parts,
                  [&](const Shape* part) { return part->kind == Kind::kNull || part == &shape; });
    if (parts.size() == 1 && shape.kind == Kind::kAny) return StandFor(shape, parts[0]);
    const auto is_record = [](const Shape* part) { return part->kind == Kind::kRecord; };
    if (parts.empty() || shape.kind == Kind::kMap || !std::ranges::all_of(parts, is_record)) return;
    shape.kind = Kind::kRecord;
    for (const Shape* part : parts) {
      for (const Shape::Member& member : part->members) Merge(member, shape);
    }
  }

  void Merge(const Shape::Member& member, Shape& record) {
    // A short schema could otherwise copy a wide object into each of many others.
    constexpr size_t kMaxCopies = 200'000;
    copies_ += 1 + (record.members.size() / 64);
    if (copies_ > kMaxCopies) throw Error(ErrorKind::kInvalid, "it combines too many properties");
    const auto same = std::ranges::find(record.members, member.name, &Shape::Member::name);
    if (same == record.members.end()) return record.members.push_back(member);
    const bool agree = same->shape->kind == Kind::kScalar && member.shape->kind == Kind::kScalar &&
                       same->shape->column == member.shape->column;
    if (!agree && same->shape != member.shape) same->shape = &out_.Add({.kind = Kind::kAny});
  }

  static void StandFor(Shape& shape, const Shape* target) {
    if (target != &shape) shape = {.kind = Kind::kWrapper, .members = {{"value", target}}};
  }
  static const Shape* Target(const Shape* shape) {
    return shape->kind == Kind::kWrapper ? shape->members[0].shape : shape;
  }

  static void BecomeScalar(Shape& shape, Meaning meaning, TypeKind column) {
    shape = {.kind = Kind::kScalar, .scalar = {.meaning = meaning}, .column = {column}};
  }

  WriterSchema& out_;
  std::map<std::string, Document, std::less<>> documents_;
  std::map<std::pair<std::string_view, std::string_view>, const Shape*> followed_;
  size_t copies_ = 0;
};

}  // namespace

void CompileJsonSchema(const SchemaText& schema, WriterSchema& out) {
  out.root = JsonSchemaCompiler(out).Compile(schema);
}

}  // namespace weir::codec
