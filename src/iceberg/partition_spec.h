// How a table's rows are divided among files, by Iceberg's transforms of its columns.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/ids.h"
#include "schema/schema.h"

namespace weir::iceberg {

struct PartitionField {
  FieldId source;  // A top-level column.

  // As the specification spells it: "identity", "day", "bucket[16]", "truncate[4]".
  std::string transform;

  // Left out, they follow from the field's place in its spec and from its column.
  int32_t id = 0;
  std::string name;

  // Whether they divide rows alike.
  bool operator==(const PartitionField& other) const {
    return source == other.source && transform == other.transform;
  }
};

// Empty: the table is not partitioned.
using PartitionSpec = std::vector<PartitionField>;

// All that a table has had. A file keeps the one that it was written with.
struct PartitionSpecs {
  std::map<int32_t, PartitionSpec> by_id = {{0, {}}};
  int32_t current_id = 0;

  const PartitionSpec& current() const { return by_id.at(current_id); }
  bool operator==(const PartitionSpecs&) const = default;
};

// Throws kInvalid, naming the column, if a transform is unknown, repeated or not for its type.
void CheckPartitionSpec(const PartitionSpec& spec, const Schema& schema);

}  // namespace weir::iceberg
