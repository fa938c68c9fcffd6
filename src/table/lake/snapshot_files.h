// The files of one snapshot of a lake table, and which deletes apply to which.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "iceberg/foreign/manifest.h"
#include "table/lake/digest.h"
#include "table/lake/lake_state.h"
#include "table/scan.h"

namespace weir::table {

// An entry of a manifest.
struct ManifestItem {
  ManifestItem(iceberg::ForeignEntry read, const iceberg::ForeignSchema& schema);

  const iceberg::ForeignEntry entry;
  const Digest identity;

  // Of a data file: what scans prune by, with the layout's field ids.
  const iceberg::DataFile described;

  // The last id of a schema under which the file was found to need no rules, or to need them.
  mutable std::atomic<int32_t> self_contained_under = -1;
  mutable std::atomic<int32_t> needs_rules_under = -1;
};

struct LoadedManifest {
  iceberg::ListedManifest listed;
  std::deque<ManifestItem> live;
};

struct LiveFile {
  std::shared_ptr<const ManifestItem> item;

  // Those that the specification applies to it, in the order of their identities.
  std::vector<const ManifestItem*> deletes;

  // The rows that they delete.
  Positions deleted;

  const iceberg::ForeignEntry& entry() const { return item->entry; }
  int64_t deleted_count() const { return deleted ? std::ssize(*deleted) : 0; }
};

// Immutable once it is shared.
struct SnapshotFiles {
  std::string name;  // Differs for any two of a table.
  std::vector<std::shared_ptr<const LoadedManifest>> manifests;
  std::vector<LiveFile> data;  // Oldest first.
  std::vector<const ManifestItem*> deletes;

  std::vector<const LiveFile*> by_identity;

  // Null if it has none.
  const LiveFile* Find(const Digest& identity) const;

  // Visits each file of either with the same file of the other, or null: first its own, then the
  // rest. A file that is listed twice counts twice.
  void Match(const SnapshotFiles& other,
             const std::function<void(const LiveFile* own, const LiveFile* others)>& visit) const;
};

using SnapshotFilesPtr = std::shared_ptr<const SnapshotFiles>;

// The manifests that a snapshot names, by a list or not. Throws kInvalid if one is outside the
// warehouse.
std::vector<iceberg::ListedManifest> ManifestsOf(FileSystem& files, const std::string& warehouse,
                                                 const StoredSnapshot& snapshot);

// Keeps the few snapshots that were last asked for, and reads only what those lack. Thread-safe.
class SnapshotCache {
 public:
  SnapshotCache(FileSystem& files, std::string warehouse);

  // A null snapshot has no files. Throws kCorrupt for a file that is missing or damaged.
  SnapshotFilesPtr Get(const LakeState& state, const StoredSnapshot* snapshot);

  // The same without LiveFile::deleted, so that it reads only manifests.
  SnapshotFilesPtr List(const LakeState& state, const StoredSnapshot* snapshot);

  // Forgets all, unless it has been used since the last call.
  void ForgetIfIdle();

 private:
  std::vector<SnapshotFilesPtr> Kept();
  SnapshotFilesPtr FindKept(const StoredSnapshot& snapshot);
  std::shared_ptr<SnapshotFiles> List(const LakeState& state, const StoredSnapshot* snapshot,
                                      std::span<const SnapshotFilesPtr> known) const;

  FileSystem& files_;
  const std::string warehouse_;

  // So that readers who want one snapshot resolve it once.
  std::mutex load_mutex_;

  std::mutex mutex_;
  std::vector<SnapshotFilesPtr> kept_;  // The last used first.
  bool used_ = false;
};

}  // namespace weir::table
