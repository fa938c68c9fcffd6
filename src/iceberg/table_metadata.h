// The metadata file of a table that any engine made, in formats 1 to 3.
//
// Nothing is lost between Parse() and ToJson(): schemas, specs, orders and snapshots keep the JSON
// that they came as, types that Weir lacks and all, and unknown members are carried along. Copies
// share that JSON. iceberg/table_change.h makes the next state.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "iceberg/table.h"

namespace weir::iceberg {

using JsonPtr = std::shared_ptr<const nlohmann::json>;

inline constexpr int kMaxFormatVersion = 3;
inline constexpr size_t kMaxMetadataBytes = 64_MiB;
inline constexpr const char* kMainBranch = "main";

struct TableMetadata {
  // What the JSON leaves out is 0 or empty here, and a missing `schema_id` is -1. In format 1 it
  // may have "manifests" in place of a manifest list.
  struct StoredSnapshot : Snapshot {
    JsonPtr json;

    static StoredSnapshot Parse(const nlohmann::json& described);
  };

  struct Ref {
    int64_t snapshot_id = 0;
    bool is_branch = true;  // Otherwise a tag.
    std::optional<int64_t> max_ref_age_ms;
    std::optional<int64_t> max_snapshot_age_ms;
    std::optional<int64_t> min_snapshots_to_keep;

    static Ref Parse(const nlohmann::json& described);
    nlohmann::json ToJson() const;
    bool operator==(const Ref&) const = default;
  };

  struct SnapshotLogEntry {
    Timestamp time;
    int64_t snapshot_id = 0;

    bool operator==(const SnapshotLogEntry&) const = default;
  };

  struct MetadataLogEntry {
    Timestamp time;
    std::string location;

    bool operator==(const MetadataLogEntry&) const = default;
  };

  int format_version = 2;
  Uuid uuid;
  std::string location;
  Timestamp last_updated;
  Properties properties;
  int64_t last_sequence_number = 0;
  int64_t next_row_id = 0;  // From format 3 on.

  // Each by its id, as the specification writes it: an object with that id and "fields". Partition
  // fields always have a "field-id".
  std::map<int32_t, JsonPtr> schemas;
  std::map<int32_t, JsonPtr> partition_specs;
  std::map<int32_t, JsonPtr> sort_orders;
  int32_t current_schema_id = -1;
  int32_t default_spec_id = -1;
  int32_t default_sort_order_id = -1;
  int32_t last_column_id = 0;
  int32_t last_partition_id = 999;

  // In the order in which they were added, of all branches.
  std::vector<std::shared_ptr<const StoredSnapshot>> snapshots;
  std::map<std::string, Ref> refs;

  // Oldest first: what the main branch has pointed to, and the earlier metadata files.
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;

  // By snapshot id. Each names its file in "statistics-path".
  std::map<int64_t, JsonPtr> statistics;
  std::map<int64_t, JsonPtr> partition_statistics;

  std::map<std::string, JsonPtr> encryption_keys;  // By "key-id".
  std::map<std::string, JsonPtr> unknown_members;

  const nlohmann::json& current_schema() const { return *schemas.at(current_schema_id); }

  // Null if there is none.
  const StoredSnapshot* FindSnapshot(int64_t id) const;
  const StoredSnapshot* current_snapshot() const;

  // Throws kOverLimit past kMaxMetadataBytes.
  std::string ToJson() const;

  // Throws kInvalid, saying what is wrong.
  static TableMetadata Parse(std::string_view text);

  // JSON is equal only if it is shared.
  bool operator==(const TableMetadata&) const = default;
};

// The file that follows `previous`, which may be empty:
// <table>/metadata/00012-<uuid>.metadata.json.
std::string NextMetadataLocation(const std::string& table_location, std::string_view previous);

}  // namespace weir::iceberg
