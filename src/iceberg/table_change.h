// A commit as Iceberg's REST specification states it: what it requires of a table, and its updates.
//
// Only metadata is looked at here. Whether the files that it names exist is the caller's to check.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include "iceberg/table_metadata.h"

namespace weir::iceberg {

struct TableChange {
  // The specification's TableRequirement and TableUpdate objects.
  std::vector<nlohmann::json> requirements;
  std::vector<nlohmann::json> updates;

  // Whether it requires that the table does not exist, as the end of a staged creation does.
  bool Creates() const;

  // Those of its "add-snapshot" updates, in order. Throws kInvalid.
  std::vector<TableMetadata::StoredSnapshot> AddedSnapshots() const;

  // For Weir's own commits: adds the snapshot and moves the main branch to it, provided that the
  // branch is still at its parent. In format 3 it takes `added_rows` row ids from `next_row_id`.
  void AppendToMain(const TableMetadata& base, const Snapshot& snapshot, int64_t added_rows = 0);
  void RemoveSnapshots(const std::vector<int64_t>& ids);
};

// Throws kConflict for a requirement that does not hold, and kInvalid for one that is malformed.
// `base` is null if the table does not exist.
void CheckRequirements(const TableChange& change, const TableMetadata* base);

// Checks the requirements, and gives the state after the updates, or nothing if they change
// nothing. `base_location` is the file of `base`, for the metadata log. Throws as above, kConflict
// also for a snapshot whose sequence number or row ids are taken, and kInvalid for a bad update.
std::optional<TableMetadata> Apply(const TableChange& change, const TableMetadata* base,
                                   const std::string& base_location, Timestamp now);

// The change that creates the table of a CreateTableRequest, with ids assigned afresh. The
// request's name and location are not looked at. Throws kInvalid.
TableChange CreationOf(const nlohmann::json& request, const Uuid& uuid,
                       const std::string& location);

}  // namespace weir::iceberg
