// The numbers and names by which the parts of Weir refer to things.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/strong_int.h"

namespace weir {

// A commit's place in the one sequence of all commits. The first is 1.
using Version = StrongInt<struct VersionTag, int64_t>;

// Never reused: a table that is dropped and created again has another id.
using TableId = StrongInt<struct TableIdTag, int64_t>;

// A topic's partition, which has nothing to do with Iceberg's partitioning of files.
using PartitionId = StrongInt<struct PartitionIdTag, int32_t>;
using Offset = StrongInt<struct OffsetTag, int64_t>;

// Iceberg's id of a column or nested field.
using FieldId = StrongInt<struct FieldIdTag, int32_t>;

using ProducerId = StrongInt<struct ProducerIdTag, int64_t>;

inline constexpr std::string_view kDefaultNamespace = "main";

struct TableName {
  std::string ns;
  std::string name;

  auto operator<=>(const TableName&) const = default;

  // Lets fmt print it.
  friend std::string format_as(const TableName& table) { return table.ns + "." + table.name; }
};

}  // namespace weir
