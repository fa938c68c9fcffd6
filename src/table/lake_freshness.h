// The table option `lake_freshness`: how old the state that an engine loads may be.
#pragma once

#include <chrono>
#include <string>

#include "base/text.h"
#include "table/definitions.h"

namespace weir::table {

inline constexpr const char* kLakeFreshnessProperty = "table/lake_freshness_us";

inline std::chrono::microseconds LakeFreshnessOf(const TableDefinition& definition) {
  const auto found = definition.properties.find(kLakeFreshnessProperty);
  if (found == definition.properties.end()) return {};
  return std::chrono::microseconds(ParseInteger(found->second).value_or(0));
}

inline void SetLakeFreshness(TableDefinition& definition, std::chrono::microseconds freshness) {
  definition.properties[kLakeFreshnessProperty] = std::to_string(freshness.count());
}

}  // namespace weir::table
