#include "registry/schema_json.h"

#include <nlohmann/json.hpp>

#include "registry/errors.h"

namespace weir::registry {

using nlohmann::json;

table::LoggedSchema SchemaFromJson(const json& object) try {
  const auto has = [&](std::string_view key) {
    return object.contains(key) && !object[key].is_null();
  };
  const auto type =
      codec::SchemaTypeNamed(has("schemaType") ? object["schemaType"].get<std::string>() : "AVRO");
  if (!type) throw Refusal(Code::kInvalidSchema, "schemaType is AVRO, PROTOBUF or JSON");
  table::LoggedSchema schema{*type, object.at("schema").get<std::string>()};
  if (!has("references")) return schema;
  for (const json& reference : object["references"]) {
    schema.references.push_back({reference.at("name").get<std::string>(),
                                 reference.at("subject").get<std::string>(),
                                 reference.at("version").get<int32_t>()});
  }
  return schema;
} catch (const json::exception&) {
  throw Refusal(Code::kInvalidSchema,
                "\"schema\" must be a string, and each of \"references\" must have a name, a "
                "subject and a version");
}

json ToJson(const table::LoggedSchema& schema) {
  json object = {{"schemaType", NameOf(schema.type)}, {"schema", schema.text}};
  for (const auto& reference : schema.references) {
    object["references"].push_back(
        {{"name", reference.name}, {"subject", reference.subject}, {"version", reference.version}});
  }
  return object;
}

}  // namespace weir::registry
