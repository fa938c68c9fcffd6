// Names for a table as it was at one version. Each is a tag of its Iceberg table, so other engines
// see it, and it keeps its files for as long as it lasts.
//
// Tags are committed to the lake, not to the log, and so are not part of any transaction.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "table/definitions.h"
#include "table/scan.h"

namespace weir::table {

class Store;

inline constexpr size_t kMaxTags = 1000;

struct Tag {
  std::string name;
  int64_t snapshot_id = 0;
  Version version;  // The table was the same from the last write at or before this one.
  Timestamp snapshot_time;
  std::optional<Timestamp> expires_at;
};

// By name.
std::vector<Tag> ListTags(Table& table);

struct TagRequest {
  std::string name;

  // A version within the table's history, or the id of a snapshot. Nothing: all that is committed.
  std::optional<int64_t> as_of;

  std::optional<std::chrono::microseconds> retain;
};

// False if the name is taken. Durable on return.
bool CreateTag(Store& store, Table& table, const TagRequest& request);

// False if there is none.
bool DropTag(Table& table, const std::string& name);

// Returns whether any is left that will expire.
bool ExpireTags(Table& table, Timestamp now);

// The rows of a tag, with the columns that its snapshot has, however long ago that was. The scan
// holds its files. Throws kNotFound.
Scan ReadTag(const TablePtr& table, const std::string& name);

// Those whose files have rows that the table no longer has. Reads their ids.
std::vector<Tag> TagsHoldingRemovedRows(Table& table);

}  // namespace weir::table
