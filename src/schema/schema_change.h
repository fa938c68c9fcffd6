// What ALTER TABLE does to one column, or to one field nested in a column.
//
// Fields keep their order, and new ones come last. A field keeps its id unless its values must be
// written again, and an id is never given twice.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schema/schema.h"

namespace weir {

// The names from a column down to a field, in any letter case. A list's "element" and a map's
// "value" may be left out on the way.
using FieldPath = std::vector<std::string>;

struct SchemaChange {
  enum class Kind { kAdd, kDrop, kRename, kRetype, kAllowNull };

  Kind kind = Kind::kAdd;
  FieldPath path;
  Type type;         // Of kAdd and kRetype.
  std::string name;  // Of kRename.

  // "DROP COLUMN a.b"
  std::string ToSql() const;
};

// The fields along the path, the column first. Empty if there is none such.
std::vector<const Field*> FindPath(const Schema& schema, std::span<const std::string> path);

// Throws kNotFound for a field that is not there, kOverLimit, and kInvalid with the reason.
SchemaPtr ApplyChange(const Schema& schema, const SchemaChange& change);

}  // namespace weir
