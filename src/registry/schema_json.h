// A schema as the registry API spells it, in requests and in answers.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "table/logged_schemas.h"

namespace weir::registry {

// Of "schema", "schemaType" and "references". Throws a Refusal.
table::LoggedSchema SchemaFromJson(const nlohmann::json& object);

nlohmann::json ToJson(const table::LoggedSchema& schema);

}  // namespace weir::registry
