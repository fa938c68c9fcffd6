// Manifests and manifest lists as any engine writes them, in formats 1 to 3.
//
// An entry keeps all that the specification defines, so that it can move to another manifest.
// Readers throw kCorrupt, naming the file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "iceberg/manifest.h"
#include "iceberg/table_metadata.h"

namespace weir::iceberg {

struct AvroNode;

// A manifest, as a manifest list describes it. Format 1 may leave the counts out, and they are then
// zero.
struct ListedManifest {
  struct Summary {
    bool contains_null = false;
    std::optional<bool> contains_nan;
    std::optional<std::string> lower_bound;
    std::optional<std::string> upper_bound;
  };

  std::string location;
  int64_t size_bytes = 0;
  int32_t spec_id = 0;
  bool has_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  ManifestFile::Count added;
  ManifestFile::Count existing;
  ManifestFile::Count deleted;
  std::optional<std::vector<Summary>> partitions;
  std::optional<std::string> key_metadata;
  std::optional<int64_t> first_row_id;
};

// The partition of a file.
struct ForeignPartition {
  int32_t spec_id = 0;

  // Comparable however the source columns have been promoted: an integer, date or time is eight
  // bytes, a float is a double, and the rest are in the single-value binary form.
  PartitionTuple values;

  std::shared_ptr<const AvroNode> type;
  std::string avro;  // The values, encoded as `type`.

  // The type of a field's values, and its value in the single-value form of that type.
  const AvroNode& TypeOf(size_t field) const;
  std::optional<std::string> SingleValue(size_t field) const;

  std::pair<int32_t, PartitionTuple> key() const { return {spec_id, values}; }
};

// A file of rows or deletes, with the numbers that it inherits filled in.
struct ForeignEntry {
  enum class Role { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

  // Where the manifest has no size or no value count of a column.
  static constexpr int64_t kUnknown = -1;

  EntryStatus status = EntryStatus::kAdded;
  int64_t snapshot_id = 0;
  int64_t sequence_number = 0;  // Of its data, which decides the deletes that apply.
  std::optional<int64_t> file_sequence_number;

  Role role = Role::kData;
  std::string format = "PARQUET";
  DataFile file;  // Its `content` and `partition` are not used.
  ForeignPartition partition;
  std::optional<std::string> key_metadata;
  std::vector<int32_t> equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;

  // Of a deletion vector: its place in the Puffin file.
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size_bytes;

  bool live() const { return status != EntryStatus::kDeleted; }
  bool is_vector() const { return content_offset.has_value(); }

  // Differs for any two live entries of a snapshot, since vectors share files.
  std::string identity() const;

  // Of position deletes: the one data file that they are for, or empty.
  std::string_view OnlyTarget() const;
};

std::vector<ListedManifest> ReadForeignManifestList(FileSystem& files, const std::string& location);

// For a snapshot of format 1 that names its manifests without a list.
ListedManifest DescribeUnlistedManifest(FileSystem& files, const std::string& location);

std::vector<ForeignEntry> ReadForeignManifest(FileSystem& files, const ListedManifest& manifest);

// `entries` are not empty, all data or all deletes, and share a partition spec and type. The result
// is as `snapshot` adds it, without a `first_row_id`. Syncs the file; the caller syncs its
// directory.
ListedManifest WriteForeignManifest(FileSystem& files, const std::string& location,
                                    const TableMetadata& table, const Snapshot& snapshot,
                                    const std::vector<ForeignEntry>& entries);

// To `snapshot.manifest_list`, with the same duties.
void WriteForeignManifestList(FileSystem& files, const TableMetadata& table,
                              const Snapshot& snapshot,
                              const std::vector<ListedManifest>& manifests);

}  // namespace weir::iceberg
