// How a table wants its rows laid out in files: partitions, order and Bloom filters.
//
// It is kept in the properties of the table's definition. A change applies to the files written
// from then on. Columns of the order and the filters go by name, since an inferred one may not
// exist yet; until it does it is passed over.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/partition_spec.h"
#include "table/definitions.h"

namespace weir::table {

struct SortOrder {
  std::vector<std::string> columns;  // None: rows stay as they came.
  bool zorder = false;

  bool operator==(const SortOrder&) const = default;
};

// How far a rewrite may move rows.
enum class Ordering {
  kAsTheyCame,
  kWithinWindows,  // Only among as many neighbours as a consumer's replay can hold in memory.
  kFreely,         // No consumer will read them again, so they also lose their residuals.
};

struct Arrangement {
  iceberg::PartitionSpecs specs;
  SortOrder sort_by;

  // Nothing: the optimizer chooses.
  std::optional<std::vector<std::string>> bloom_filter;

  // How long the tag of each day is kept. Nothing: none are made.
  std::optional<std::chrono::microseconds> daily_tags;

  std::vector<std::string> key;  // Not stored with the rest.

  static Arrangement Of(const TableDefinition& definition);
  void StoreIn(TableDefinition& definition) const;

  // Without those that need a column which `schema` lacks.
  iceberg::PartitionSpecs SpecsFor(const Schema& schema) const;

  // Places in the schema's fields().
  std::vector<int> SortColumns(const Schema& schema) const;

  // Empty for a Z-order, which Iceberg cannot express.
  std::vector<FieldId> IcebergOrder(const Schema& schema) const;

  // Unless they are named, only rewrites have filters: on the key's columns and the order's.
  std::set<FieldId> BloomColumns(const Schema& schema, Ordering ordering) const;

  // What the name of a file that is written so has: "-w1f2e3d4c". Files that have it need no
  // rewrite for their order, filters or residuals. Empty if any file will do.
  std::string Label(const Schema& schema, Ordering ordering) const;

  bool operator==(const Arrangement&) const = default;
};

bool CanSortBy(const Field& column);

// The columns that any of the table's partition specs has used. They must keep their field ids,
// since old snapshots and manifests name them.
std::set<FieldId> PartitionSources(const TableDefinition& definition);

// For changes of a top-level column. The second throws kInvalid if the arrangement needs it.
void RenameArrangedColumn(TableDefinition& definition, std::string_view from, std::string_view to);
void RequireNotArrangedBy(const TableDefinition& definition, const Field& column);

}  // namespace weir::table
