// The content of a table's metadata file, and its JSON form.
//
// Snapshots and schemas keep their JSON beside them, so that a commit serializes only what is new.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/table.h"

namespace weir::iceberg {

struct Metadata {
  struct LogEntry {
    Timestamp time;
    std::string location;
  };

  Uuid uuid;
  std::string location;
  Timestamp last_updated;
  Properties properties;

  SchemaPtr schema;
  int32_t schema_id = 0;
  std::map<int32_t, std::shared_ptr<const std::string>> schema_json;  // By id.

  PartitionSpecs partition_specs;

  // Files name no order, so earlier ones are not kept.
  std::vector<FieldId> sort_order;
  int32_t sort_order_id = 0;

  // Their snapshots need not be among those below.
  std::map<std::string, Tag> tags;

  // Oldest first, and each the parent of the next.
  std::vector<std::shared_ptr<const Snapshot>> snapshots;
  std::vector<std::shared_ptr<const std::string>> snapshot_json;

  // Earlier metadata files, oldest first.
  std::vector<LogEntry> log;

  // Gives it a new id, unless it equals the current one.
  void SetSchema(const SchemaPtr& next);

  // Returns its id, and leaves the current one.
  int32_t AddEarlierSchema(const Schema& earlier);

  SchemaPtr SchemaOf(const Snapshot& snapshot) const;
  void SetSortOrder(const std::vector<FieldId>& next);

  void AddSnapshot(Snapshot snapshot);

  // Also drops the schemas that only they used.
  void DropOldestSnapshots(size_t count);

  std::string ToJson() const;

  // Throws kCorrupt for a text that ToJson() would not give back: what it cannot hold, such as a
  // branch that another engine added, the next commit would silently drop.
  static Metadata Parse(std::string_view text);
};

std::string SchemaJson(const Schema& schema, int32_t schema_id);

}  // namespace weir::iceberg
