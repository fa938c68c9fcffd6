// Iceberg's types as Parquet's, by the specification's appendix, with a field id on every level.
#pragma once

#include <memory>
#include <vector>

#include "schema/schema.h"

namespace parquet::schema {
class GroupNode;
}

namespace weir::iceberg {

std::shared_ptr<parquet::schema::GroupNode> ToParquetSchema(const std::vector<Field>& fields);

// One Parquet column.
struct Leaf {
  const Field* field;
  bool repeated;  // It is under a list or a map.
};

// In the order of the file's columns. They point into `fields`.
std::vector<Leaf> LeavesOf(const std::vector<Field>& fields);

}  // namespace weir::iceberg
