// Manifests, which list files, and manifest lists, which list a snapshot's manifests, as the bytes
// of Iceberg v2's Avro files. Readers throw kCorrupt, naming the file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "iceberg/data_file.h"

namespace weir::iceberg {

class Partitioning;
struct Snapshot;

enum class EntryStatus { kExisting = 0, kAdded = 1, kDeleted = 2 };

struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  int64_t snapshot_id = 0;      // Which added the file or, if it is kDeleted, removed it.
  int64_t sequence_number = 0;  // Of the snapshot that added the file.
  std::shared_ptr<const DataFile> file;
};

// The values of one partition field in a manifest, by which engines skip it unread.
struct PartitionSummary {
  bool contains_null = false;
  std::optional<std::string> lower_bound;  // Nothing if all are null.
  std::optional<std::string> upper_bound;
};

// A manifest, as a manifest list describes it.
struct ManifestFile {
  struct Count {
    int64_t files = 0;
    int64_t rows = 0;
  };

  std::string location;
  int64_t size_bytes = 0;
  Content content = Content::kData;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;  // Of its live entries.
  int64_t added_snapshot_id = 0;
  Count added;
  Count existing;
  Count deleted;
  std::vector<PartitionSummary> partitions;
  int32_t spec_id = 0;
};

std::vector<PartitionSummary> SummarizePartitions(const std::vector<ManifestEntry>& entries,
                                                  const Partitioning& partitioning);

std::string EncodeManifest(Content content, const std::vector<ManifestEntry>& entries,
                           const std::string& schema_json, int32_t schema_id,
                           const Partitioning& partitioning);
std::vector<ManifestEntry> ReadManifest(FileSystem& files, const ManifestFile& manifest);

std::string EncodeManifestList(const Snapshot& snapshot,
                               const std::vector<ManifestFile>& manifests);
std::vector<ManifestFile> ReadManifestList(FileSystem& files, const std::string& location);

}  // namespace weir::iceberg
