#include "iceberg/snapshot_writer.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "iceberg/bounds.h"
#include "iceberg/partitioning.h"

namespace weir::iceberg {
namespace {

// Manifests of fewer live files are always taken in.
constexpr size_t kMinManifestFiles = 8;

// What the files of one manifest share: their content and the id of their spec.
using ManifestKind = std::pair<Content, int32_t>;

// In the order of Operation.
constexpr auto kOperationNames =
    std::to_array<const char*>({"append", "replace", "overwrite", "delete"});

struct Tally {
  int64_t data_files = 0;
  int64_t records = 0;
  int64_t delete_files = 0;
  int64_t position_deletes = 0;
  int64_t size_bytes = 0;

  void Add(const DataFile& file) {
    const bool data = file.content == Content::kData;
    ++(data ? data_files : delete_files);
    (data ? records : position_deletes) += file.record_count;
    size_bytes += file.size_bytes;
  }
};

void Summarize(const Tally& added, const Tally& removed, const Tally& total, Properties& summary) {
  const std::initializer_list<std::pair<const char*, int64_t>> counts = {
      {"added-data-files", added.data_files},
      {"added-records", added.records},
      {"added-delete-files", added.delete_files},
      {"added-position-delete-files", added.delete_files},
      {"added-position-deletes", added.position_deletes},
      {"added-files-size", added.size_bytes},
      {"deleted-data-files", removed.data_files},
      {"deleted-records", removed.records},
      {"removed-delete-files", removed.delete_files},
      {"removed-position-delete-files", removed.delete_files},
      {"removed-position-deletes", removed.position_deletes},
      {"removed-files-size", removed.size_bytes},
      {"total-data-files", total.data_files},
      {"total-records", total.records},
      {"total-delete-files", total.delete_files},
      {"total-position-deletes", total.position_deletes},
      {"total-equality-deletes", 0},
      {"total-files-size", total.size_bytes}};
  for (const auto& [name, count] : counts) {
    if (count > 0 || std::string_view(name).starts_with("total-")) {
      summary[name] = std::to_string(count);
    }
  }
}

bool PartitionLess(const Partitioning& partitioning, const PartitionTuple& left,
                   const PartitionTuple& right) {
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] == right[i]) continue;
    if (!left[i] || !right[i]) return !left[i];
    return BoundLess(partitioning.fields()[i].type, *left[i], *right[i]);
  }
  return false;
}

// Bounds are values of rows, which must not outlast their file when they have been erased.
std::shared_ptr<const DataFile> WithoutBounds(const DataFile& file) {
  DataFile bare = file;
  if (bare.content == Content::kData) bare.columns.clear();
  return std::make_shared<const DataFile>(std::move(bare));
}

// After a restart, Flink and Spark search the summaries for the last batch that they committed, and
// Weir's own snapshots soon push theirs out. So each snapshot repeats what the last such one said.
void InheritProgress(const Properties& parent, Properties& summary) {
  for (const std::string_view engine : {"flink.", "spark.sql.streaming."}) {
    const auto is_its = [&](const auto& entry) { return entry.first.starts_with(engine); };
    if (std::ranges::any_of(summary, is_its)) continue;
    std::ranges::copy_if(parent, std::inserter(summary, summary.end()), is_its);
  }
}

class SnapshotWriter {
 public:
  SnapshotWriter(const SnapshotChange& change, const Metadata& metadata,
                 std::vector<NewFile>& new_files)
      : change_(change), metadata_(metadata), new_files_(new_files) {
    snapshot_ = {.id = change.id.value_or(file_number_),
                 .sequence_number = 1,
                 .time = metadata.last_updated,
                 .schema_id = metadata.schema_id,
                 .summary = change.summary};
    if (!metadata.snapshots.empty()) {
      snapshot_.parent_id = metadata.snapshots.back()->id;
      snapshot_.sequence_number = metadata.snapshots.back()->sequence_number + 1;
      InheritProgress(metadata.snapshots.back()->summary, snapshot_.summary);
    }
  }

  Snapshot Write(Manifests& manifests) && {
    // One that lists only removed files was for its own snapshot's readers.
    std::erase_if(manifests, [](const auto& manifest) { return manifest->live.empty(); });
    std::set<ManifestKind, std::greater<>> kinds;
    for (const DataFile& file : change_.added) kinds.emplace(file.content, file.spec_id);
    for (const auto& manifest : manifests) {
      kinds.emplace(manifest->file.content, manifest->file.spec_id);
    }
    for (const ManifestKind& kind : kinds) Apply(kind, manifests);
    if (removed_.data_files + removed_.delete_files != std::ssize(change_.removed)) {
      throw Error(ErrorKind::kConflict, "a file to be removed from {} is not in the table",
                  metadata_.location);
    }

    Tally total;
    std::vector<ManifestFile> listed;
    for (const auto& manifest : manifests) {
      listed.push_back(manifest->file);
      for (const ManifestEntry& entry : manifest->live) total.Add(*entry.file);
    }
    snapshot_.summary["operation"] = kOperationNames.at(static_cast<size_t>(change_.operation));
    Summarize(added_, removed_, total, snapshot_.summary);
    snapshot_.manifest_list =
        fmt::format("{}/metadata/snap-{}.avro", metadata_.location, file_number_);
    new_files_.push_back({snapshot_.manifest_list, EncodeManifestList(snapshot_, listed)});
    return std::move(snapshot_);
  }

 private:
  bool IsRemoved(const ManifestEntry& entry) const {
    return change_.removed.contains(entry.file->location);
  }

  void Apply(ManifestKind kind, Manifests& manifests) {
    std::vector<ManifestEntry> entries;
    for (const DataFile& file : change_.added) {
      if (ManifestKind(file.content, file.spec_id) != kind) continue;
      added_.Add(file);
      entries.push_back({EntryStatus::kAdded, snapshot_.id, snapshot_.sequence_number,
                         std::make_shared<const DataFile>(file)});
    }
    TakeIn(kind, manifests, entries, [&](const Manifest& manifest) {
      return change_.rewrites_manifests ||
             std::ranges::any_of(manifest.live,
                                 [&](const auto& entry) { return IsRemoved(entry); });
    });
    if (entries.empty()) return;

    const auto is_small = [&](const Manifest& manifest) {
      const size_t size = manifest.live.size();
      return size < kMinManifestFiles || (size <= entries.size() && size < kMaxManifestFiles / 2);
    };
    while (TakeIn(kind, manifests, entries, is_small)) {
    }
    WriteManifests(kind, std::move(entries), manifests);
  }

  void WriteManifests(ManifestKind kind, std::vector<ManifestEntry> entries, Manifests& manifests) {
    const Partitioning partitioning(metadata_.partition_specs.by_id.at(kind.second),
                                    *metadata_.schema, kind.second);
    std::ranges::stable_sort(entries, {}, &ManifestEntry::sequence_number);
    const size_t count = (entries.size() + kMaxManifestFiles - 1) / kMaxManifestFiles;
    if (count > 1) {
      std::ranges::stable_sort(entries, [&](const ManifestEntry& left, const ManifestEntry& right) {
        return PartitionLess(partitioning, left.file->partition, right.file->partition);
      });
    }
    const auto start_of = [&](size_t part) {
      return entries.begin() + static_cast<ptrdiff_t>(entries.size() * part / count);
    };
    for (size_t part = 0; part < count; ++part) {
      manifests.insert(manifests.begin(), WriteManifest(kind.first, partitioning,
                                                        {start_of(part), start_of(part + 1)}));
    }
  }

  // Moves the entries of the `chosen` manifests to `entries`. False if none was chosen.
  bool TakeIn(ManifestKind kind, Manifests& manifests, std::vector<ManifestEntry>& entries,
              const std::function<bool(const Manifest&)>& chosen) {
    const size_t taken = std::erase_if(manifests, [&](const auto& manifest) {
      const ManifestFile& file = manifest->file;
      if (ManifestKind(file.content, file.spec_id) != kind || !chosen(*manifest)) return false;
      for (ManifestEntry entry : manifest->live) {
        entry.status = EntryStatus::kExisting;
        if (IsRemoved(entry)) {
          entry.status = EntryStatus::kDeleted;
          entry.snapshot_id = snapshot_.id;
          removed_.Add(*entry.file);
          entry.file = WithoutBounds(*entry.file);
        }
        entries.push_back(std::move(entry));
      }
      return true;
    });
    return taken > 0;
  }

  std::shared_ptr<const Manifest> WriteManifest(Content content, const Partitioning& partitioning,
                                                std::vector<ManifestEntry> entries) {
    std::string bytes =
        EncodeManifest(content, entries, *metadata_.schema_json.at(metadata_.schema_id),
                       metadata_.schema_id, partitioning);
    Manifest manifest{{.location = fmt::format("{}/metadata/{}-m{}.avro", metadata_.location,
                                               file_number_, manifests_written_++),
                       .size_bytes = std::ssize(bytes),
                       .content = content,
                       .sequence_number = snapshot_.sequence_number,
                       .min_sequence_number = snapshot_.sequence_number,
                       .added_snapshot_id = snapshot_.id,
                       .partitions = SummarizePartitions(entries, partitioning),
                       .spec_id = partitioning.spec_id()}};
    ManifestFile& file = manifest.file;
    for (ManifestEntry& entry : entries) {
      ManifestFile::Count& count = entry.status == EntryStatus::kAdded      ? file.added
                                   : entry.status == EntryStatus::kExisting ? file.existing
                                                                            : file.deleted;
      ++count.files;
      count.rows += entry.file->record_count;
      if (entry.status == EntryStatus::kDeleted) continue;
      file.min_sequence_number = std::min(file.min_sequence_number, entry.sequence_number);
      manifest.live.push_back(std::move(entry));
    }
    new_files_.push_back({file.location, std::move(bytes)});
    return std::make_shared<const Manifest>(std::move(manifest));
  }

  const SnapshotChange& change_;
  const Metadata& metadata_;
  std::vector<NewFile>& new_files_;

  // Not the snapshot's id where an engine chose that, since a commit that failed may have used it.
  const int64_t file_number_ = static_cast<int64_t>(RandomBits() >> 1U | 1U);
  Snapshot snapshot_;
  int manifests_written_ = 0;
  Tally added_;
  Tally removed_;
};

}  // namespace

void AddSnapshot(const SnapshotChange& change, Metadata& metadata, Manifests& manifests,
                 std::vector<NewFile>& new_files) {
  metadata.AddSnapshot(SnapshotWriter(change, metadata, new_files).Write(manifests));
}

}  // namespace weir::iceberg
