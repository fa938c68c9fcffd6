// What printing needs to know of a PostgreSQL type.
#pragma once

#include <cstdint>

#include "schema/type_map.h"

namespace weir::cli {

struct ValueKind {
  enum Scalar { kText, kBoolean, kNumber, kJson };

  Scalar scalar = kText;
  bool is_array = false;

  static ValueKind Of(uint32_t oid) {
    for (const TypeMapping& type : TypeMappings()) {
      if (oid != type.postgres_oid && oid != type.postgres_array_oid) continue;
      return {ScalarOf(type), oid == type.postgres_array_oid};
    }
    return {};
  }

 private:
  static Scalar ScalarOf(const TypeMapping& type) {
    if (type.sql == "BOOLEAN") return kBoolean;
    if (type.sql == "JSON") return kJson;
    const bool is_fraction = type.sql == "FLOAT" || type.sql == "DOUBLE" || type.sql == "DECIMAL";
    return type.range || is_fraction ? kNumber : kText;
  }
};

// The text of a cell, with PostgreSQL's `t` and `f` spelled out.
inline std::string_view SpelledOut(std::string_view text, ValueKind kind) {
  if (kind.scalar != ValueKind::kBoolean || kind.is_array) return text;
  return text == "t" ? "true" : "false";
}

}  // namespace weir::cli
