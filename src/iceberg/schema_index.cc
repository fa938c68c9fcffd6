#include "iceberg/schema_index.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/json_members.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;

// The number in "bucket[16]" for the name "bucket", or 0.
int64_t BracketedNumber(std::string_view text, std::string_view name) {
  if (!text.starts_with(fmt::format("{}[", name)) || !text.ends_with(']')) return 0;
  const auto number = ParseInteger(text.substr(name.size() + 1, text.size() - name.size() - 2));
  return number > 0 && number <= INT32_MAX ? *number : 0;
}

bool IsDecimalType(std::string text) {
  constexpr std::string_view kStart = "decimal(";
  std::erase(text, ' ');
  const size_t comma = text.find(',');
  if (!text.starts_with(kStart) || !text.ends_with(')') || comma == std::string::npos) return false;
  const auto precision = ParseInteger(text.substr(kStart.size(), comma - kStart.size()));
  const auto scale = ParseInteger(text.substr(comma + 1, text.size() - comma - 2));
  return precision >= 1 && precision <= 38 && scale >= 0 && scale <= INT32_MAX;
}

// The first format version that has this primitive type, or 0.
int FormatOfType(const std::string& type, const std::string& kind) {
  if (IsAmong(type, {"boolean", "int", "long", "float", "double", "date", "time", "timestamp",
                     "timestamptz", "string", "uuid", "binary"}) ||
      BracketedNumber(type, "fixed") > 0 || IsDecimalType(type)) {
    return 1;
  }
  const bool newer = IsAmong(type, {"timestamp_ns", "timestamptz_ns", "unknown", "variant"}) ||
                     IsAmong(kind, {"geometry", "geography"});
  return newer ? 3 : 0;
}

bool TransformTakes(const std::string& transform, const std::string& kind) {
  if (transform == "identity") {
    return !IsAmong(kind, {"struct", "list", "map", "variant", "geometry", "geography"});
  }
  const bool timestamp = kind.starts_with("timestamp");
  if (transform == "hour") return timestamp;
  if (IsAmong(transform, {"year", "month", "day"})) return timestamp || kind == "date";
  const bool truncates = IsAmong(kind, {"int", "long", "decimal", "string", "binary"});
  if (BracketedNumber(transform, "truncate") > 0) return truncates;
  if (BracketedNumber(transform, "bucket") > 0) {
    return truncates || timestamp || IsAmong(kind, {"date", "time", "uuid", "fixed"});
  }
  throw Error(ErrorKind::kInvalid, "there is no transform \"{}\"", transform);
}

void Renumber(json& type, std::map<int32_t, int32_t>& fresh) {
  if (!type.is_object()) return;
  const auto assign = [&](json& id) {
    id = fresh.emplace(id.get<int32_t>(), fresh.size() + 1).first->second;
  };
  if (type["type"] == "list") {
    assign(type["element-id"]);
    Renumber(type["element"], fresh);
  } else if (type["type"] == "map") {
    assign(type["key-id"]);
    assign(type["value-id"]);
    Renumber(type["key"], fresh);
    Renumber(type["value"], fresh);
  } else {
    for (json& field : type["fields"]) assign(field["id"]);
    for (json& field : type["fields"]) Renumber(field["type"], fresh);
  }
}

void RequireFlag(const json& object, const char* name) {
  if (const json* flag = FindMember(object, name); flag == nullptr || !flag->is_boolean()) {
    throw Error(ErrorKind::kInvalid, "\"{}\" must be true or false", name);
  }
}

}  // namespace

SchemaIndex::SchemaIndex(const json& schema, int format_version) : format_version_(format_version) {
  if (TextAt(schema, "type") != "struct") {
    throw Error(ErrorKind::kInvalid, "a schema must be of the type \"struct\"");
  }
  AddStruct(schema, "", false);
  for (const int64_t id : LongsAt(schema, "identifier-field-ids")) {
    if (id >= 0 && id <= highest_id() && fields_.contains(static_cast<int32_t>(id))) continue;
    throw Error(ErrorKind::kInvalid, "the identifier field {} is not in the schema", id);
  }
}

void SchemaIndex::AddStruct(const json& type, const std::string& prefix, bool repeated) {
  if (FindMember(type, "fields") == nullptr) {
    throw Error(ErrorKind::kInvalid, "a struct has no \"fields\"");
  }
  std::set<std::string_view> names;
  for (const json& field : ArrayAt(type, "fields")) {
    const std::string name = prefix + TextAt(field, "name");
    if (!names.insert(TextAt(field, "name")).second) {
      throw Error(ErrorKind::kInvalid, "two fields are named {}", name);
    }
    RequireFlag(field, "required");
    if (format_version_ < 3 && FindMember(field, "initial-default") != nullptr) {
      throw Error(ErrorKind::kInvalid, "the default of {} is not supported until v3", name);
    }
    Add(IntAt(field, "id"), name, FindMember(field, "type"), repeated);
  }
}

void SchemaIndex::Add(int32_t id, const std::string& name, const json* type, bool repeated) {
  if (type == nullptr) throw Error(ErrorKind::kInvalid, "the field {} has no type", name);
  const std::string text = type->is_string() ? type->get<std::string>() : TextAt(*type, "type");
  const std::string kind = text.substr(0, text.find_first_of("(["));

  // Names only serve messages, and would otherwise grow with each level.
  const std::string brief = name.substr(0, 200);
  if (id < 0 || !fields_.emplace(id, Entry{brief, kind, repeated}).second) {
    throw Error(ErrorKind::kInvalid, "the id {} of the field {} is negative or taken", id, name);
  }
  if (type->is_object() && text == "struct") {
    AddStruct(*type, brief + ".", repeated);
  } else if (type->is_object() && text == "list") {
    RequireFlag(*type, "element-required");
    Add(IntAt(*type, "element-id"), brief + ".element", FindMember(*type, "element"), true);
  } else if (type->is_object() && text == "map") {
    RequireFlag(*type, "value-required");
    Add(IntAt(*type, "key-id"), brief + ".key", FindMember(*type, "key"), true);
    Add(IntAt(*type, "value-id"), brief + ".value", FindMember(*type, "value"), true);
  } else if (const int since = FormatOfType(text, kind); since == 0 || !type->is_string()) {
    throw Error(ErrorKind::kInvalid, "the field {} has the unknown type \"{}\"", name, text);
  } else if (since > format_version_) {
    throw Error(ErrorKind::kInvalid, "the type of {}: {} is not supported until v{}", name, text,
                since);
  }
}

void SchemaIndex::CheckTransform(const json& field) const {
  const std::string& transform = TextAt(field, "transform");
  const int32_t id = IntAt(field, "source-id");
  if (transform == "void") return;
  const auto source = fields_.find(id);
  if (source == fields_.end()) {
    throw Error(ErrorKind::kInvalid, "the source {} of the transform {} is not in the schema", id,
                transform);
  }
  const auto& [name, kind, repeated] = source->second;
  if (!TransformTakes(transform, kind) || repeated) {
    throw Error(ErrorKind::kInvalid, "the transform {} does not take {}, which is {}", transform,
                name, repeated ? "inside a list or map" : "of the type " + kind);
  }
}

std::map<int32_t, int32_t> AssignFreshIds(json& schema) {
  std::map<int32_t, int32_t> fresh;
  Renumber(schema, fresh);
  if (const auto ids = schema.find("identifier-field-ids"); ids != schema.end()) {
    for (json& id : *ids) id = fresh.at(id.get<int32_t>());
  }
  return fresh;
}

bool SameSchema(const json& a, const json& b) {
  const auto identifiers = [](const json& schema) {
    const std::vector<int64_t> ids = LongsAt(schema, "identifier-field-ids");
    return std::set(ids.begin(), ids.end());
  };
  return ArrayAt(a, "fields") == ArrayAt(b, "fields") && identifiers(a) == identifiers(b);
}

}  // namespace weir::iceberg
