#include "schema/schema_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

using nlohmann::json;

// In the order of TypeKind.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"boolean", "int", "long", "float", "double", "decimal", "date", "time", "timestamp",
     "timestamptz", "string", "uuid", "binary", "struct", "list", "map"});

json TypeToJson(const Type& type);

json StructToJson(const std::vector<Field>& fields) {
  json list = json::array();
  for (const Field& field : fields) {
    list.push_back({{"id", field.id.value()},
                    {"name", field.name},
                    {"required", field.required},
                    {"type", TypeToJson(field.type)}});
  }
  return {{"type", "struct"}, {"fields", std::move(list)}};
}

json TypeToJson(const Type& type) {
  const std::string_view name = kTypeNames.at(static_cast<size_t>(type.kind));
  if (type.kind == TypeKind::kDecimal) {
    return fmt::format("decimal({}, {})", type.precision, type.scale);
  }
  if (!type.nested()) return name;
  if (type.kind == TypeKind::kStruct) return StructToJson(type.children);
  json result = {{"type", name}};
  for (const Field& child : type.children) {
    result[child.name] = TypeToJson(child.type);
    result[child.name + "-id"] = child.id.value();
    if (child.name != "key") result[child.name + "-required"] = child.required;
  }
  return result;
}

Type TypeNamed(std::string_view name) {
  const size_t open = name.find('(');
  const auto* found = std::ranges::find(kTypeNames, name.substr(0, open));
  if (found == kTypeNames.end()) throw Error(ErrorKind::kCorrupt, "unknown type \"{}\"", name);
  Type type{.kind = static_cast<TypeKind>(found - kTypeNames.begin())};
  if (type.kind != TypeKind::kDecimal) return type;

  std::string numbers(name.substr(open + 1));
  std::erase_if(numbers, [](char c) { return c == ' ' || c == ')'; });
  const size_t comma = numbers.find(',');
  const auto precision = ParseInteger(numbers.substr(0, comma));
  const auto scale = ParseInteger(numbers.substr(comma + 1));
  if (!precision || !scale) throw Error(ErrorKind::kCorrupt, "unknown type \"{}\"", name);
  type.precision = static_cast<int>(*precision);
  type.scale = static_cast<int>(*scale);
  return type;
}

Type TypeFromJson(const json& source, const json& logical_types);

Field FieldFromJson(const json& id, std::string name, const json& type, bool required,
                    const json& logical_types) {
  Field field{FieldId(id.get<int32_t>()), std::move(name), TypeFromJson(type, logical_types),
              required};
  if (const auto logical = logical_types.find(id.dump()); logical != logical_types.end()) {
    field.type.logical = logical->at("type").get<std::string>();
    field.type.labels = logical->value("labels", std::vector<std::string>());
  }
  return field;
}

Type TypeFromJson(const json& source, const json& logical_types) {
  if (source.is_string()) return TypeNamed(source.get<std::string>());
  Type type = TypeNamed(source.at("type").get<std::string>());
  if (type.kind == TypeKind::kStruct) {
    for (const json& field : source.at("fields")) {
      type.children.push_back(FieldFromJson(field.at("id"), field.at("name"), field.at("type"),
                                            field.at("required"), logical_types));
    }
    return type;
  }
  for (const std::string name : {"element", "key", "value"}) {
    if (!source.contains(name)) continue;
    type.children.push_back(FieldFromJson(source.at(name + "-id"), name, source.at(name),
                                          source.value(name + "-required", true), logical_types));
  }
  return type;
}

// {"<field id>": {"former-ids": [...], "aliases": [...], "stated": true}, ...}
json PastsToJson(const Schema& schema) {
  json pasts = json::object();
  VisitFields(schema.columns(), [&](const Field& field) {
    json past = json::object();
    for (const FieldId id : field.former_ids) past["former-ids"].push_back(id.value());
    if (!field.aliases.empty()) past["aliases"] = field.aliases;
    if (field.stated) past["stated"] = true;
    if (!past.empty()) pasts[std::to_string(field.id.value())] = std::move(past);
  });
  return pasts;
}

void ReadPasts(const json& pasts, std::vector<Field>& fields) {
  for (Field& field : fields) {
    ReadPasts(pasts, field.type.children);
    const auto past = pasts.find(std::to_string(field.id.value()));
    if (past == pasts.end()) continue;
    for (const json& id : past->value("former-ids", json::array())) {
      field.former_ids.emplace_back(id.get<int32_t>());
    }
    field.aliases = past->value("aliases", field.aliases);
    field.stated = past->value("stated", false);
  }
}

}  // namespace

json ToIcebergJson(const Schema& schema) { return StructToJson(schema.fields()); }

json LogicalTypesToJson(const Schema& schema) {
  json types = json::object();
  VisitFields(schema.columns(), [&](const Field& field) {
    if (field.type.logical.empty()) return;
    json& entry = types[std::to_string(field.id.value())];
    entry["type"] = field.type.logical;
    if (!field.type.labels.empty()) entry["labels"] = field.type.labels;
  });
  return types;
}

SchemaPtr SchemaFromIcebergJson(const json& fields, const json& logical_types, FieldId last_id) {
  try {
    std::vector<Field> columns = TypeFromJson(fields, logical_types).children;
    std::erase_if(columns, [](const Field& field) { return field.id <= SystemFields().back().id; });
    return std::make_shared<const Schema>(std::move(columns), last_id);
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "a stored schema is damaged: {}", error.what());
  }
}

std::string SerializeSchema(const Schema& schema) {
  json stored = {{"columns", StructToJson(schema.columns())},
                 {"logical-types", LogicalTypesToJson(schema)},
                 {"last-id", schema.last_id().value()}};
  if (json pasts = PastsToJson(schema); !pasts.empty()) stored["pasts"] = std::move(pasts);
  return stored.dump();
}

SchemaPtr ParseSchema(std::string_view text) {
  try {
    const json stored = json::parse(text);
    std::vector<Field> columns =
        TypeFromJson(stored.at("columns"), stored.at("logical-types")).children;
    if (stored.contains("pasts")) ReadPasts(stored.at("pasts"), columns);
    return std::make_shared<const Schema>(std::move(columns),
                                          FieldId(stored.at("last-id").get<int32_t>()));
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "a stored schema is damaged: {}", error.what());
  }
}

}  // namespace weir
