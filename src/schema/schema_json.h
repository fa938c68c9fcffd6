// Schemas in the JSON form of Iceberg's specification. Readers throw kCorrupt.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "schema/schema.h"

namespace weir {

// A struct of all fields, the system columns last. Logical types are left out.
nlohmann::json ToIcebergJson(const Schema& schema);

// What that leaves out: {"<field id>": {"type": "TINYINT"}, ...}.
nlohmann::json LogicalTypesToJson(const Schema& schema);

SchemaPtr SchemaFromIcebergJson(const nlohmann::json& fields, const nlohmann::json& logical_types,
                                FieldId last_id);

// All of a schema as one text, for the log and the catalog.
std::string SerializeSchema(const Schema& schema);
SchemaPtr ParseSchema(std::string_view text);

}  // namespace weir
