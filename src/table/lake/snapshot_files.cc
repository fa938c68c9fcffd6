#include "table/lake/snapshot_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "table/lake/deletes.h"
#include "table/lake/locations.h"

namespace weir::table {
namespace {

using iceberg::ForeignEntry;
using iceberg::ListedManifest;
using Items = std::vector<const ManifestItem*>;

// A refresh compares two, and the optimizer's may lie between them.
constexpr size_t kKeptSnapshots = 4;

bool IsUnpartitioned(const iceberg::TableMetadata& table,
                     const iceberg::ForeignPartition& partition) {
  const auto spec = table.partition_specs.find(partition.spec_id);
  return spec != table.partition_specs.end() &&
         std::ranges::all_of(spec->second->at("fields"), [](const nlohmann::json& field) {
           return field.value("transform", "") == "void";
         });
}

class DeleteIndex {
 public:
  DeleteIndex(const iceberg::TableMetadata& table, const Items& deletes) {
    for (const ManifestItem* item : deletes) {
      const ForeignEntry& entry = item->entry;
      if (entry.role == ForeignEntry::Role::kPositionDeletes && !entry.OnlyTarget().empty()) {
        by_target_[entry.OnlyTarget()].push_back(item);
      } else if (entry.role == ForeignEntry::Role::kEqualityDeletes &&
                 IsUnpartitioned(table, entry.partition)) {
        global_.push_back(item);
      } else {
        by_partition_[entry.partition.key()].push_back(item);
      }
    }
  }

  Items For(const ForeignEntry& data) const {
    Items found;
    const auto add = [&](const Items& candidates) {
      std::ranges::copy_if(candidates, std::back_inserter(found), [&](const ManifestItem* item) {
        // A commit can delete its own rows by position, but not by value.
        const bool by_value = item->entry.role == ForeignEntry::Role::kEqualityDeletes;
        return item->entry.sequence_number >= data.sequence_number + (by_value ? 1 : 0);
      });
    };
    add(global_);
    if (const auto own = by_target_.find(data.file.location); own != by_target_.end()) {
      add(own->second);
    }
    if (const auto near = by_partition_.find(data.partition.key()); near != by_partition_.end()) {
      add(near->second);
    }
    // A vector has taken in all that was deleted by position before it.
    if (std::ranges::any_of(found, [](const auto* item) { return item->entry.is_vector(); })) {
      std::erase_if(found, [](const ManifestItem* item) {
        return item->entry.role == ForeignEntry::Role::kPositionDeletes && !item->entry.is_vector();
      });
    }
    std::ranges::sort(found, {}, &ManifestItem::identity);
    return found;
  }

 private:
  Items global_;
  std::unordered_map<std::string_view, Items> by_target_;
  std::map<std::pair<int32_t, iceberg::PartitionTuple>, Items> by_partition_;
};

std::string UniqueNameOf(const StoredSnapshot& snapshot) {
  return fmt::format("{} {}", snapshot.id, snapshot.manifest_list);
}

// What its entries inherit.
auto InheritanceOf(const ListedManifest& listed) {
  return std::tuple(listed.sequence_number, listed.added_snapshot_id, listed.first_row_id);
}

void IndexFiles(const iceberg::TableMetadata& table, SnapshotFiles& snapshot) {
  for (const auto& manifest : snapshot.manifests) {
    for (const ManifestItem& item : manifest->live) {
      if (manifest->listed.has_deletes) {
        snapshot.deletes.push_back(&item);
      } else {
        snapshot.data.push_back({.item = {manifest, &item}});
      }
    }
  }
  std::ranges::stable_sort(snapshot.data, {},
                           [](const LiveFile& file) { return file.entry().sequence_number; });
  const DeleteIndex index(table, snapshot.deletes);
  for (LiveFile& file : snapshot.data) {
    if (!snapshot.deletes.empty()) file.deletes = index.For(file.entry());
    snapshot.by_identity.push_back(&file);
  }
  std::ranges::stable_sort(snapshot.by_identity, {},
                           [](const LiveFile* file) { return file->item->identity; });
}

}  // namespace

ManifestItem::ManifestItem(ForeignEntry read, const iceberg::ForeignSchema& schema)
    : entry(std::move(read)),
      identity(DigestOf(entry.identity())),
      described(entry.role == ForeignEntry::Role::kData ? schema.Describe(entry)
                                                        : iceberg::DataFile()) {}

const LiveFile* SnapshotFiles::Find(const Digest& identity) const {
  const auto found = std::ranges::lower_bound(
      by_identity, identity, {}, [](const LiveFile* file) { return file->item->identity; });
  return found != by_identity.end() && (*found)->item->identity == identity ? *found : nullptr;
}

void SnapshotFiles::Match(
    const SnapshotFiles& other,
    const std::function<void(const LiveFile*, const LiveFile*)>& visit) const {
  std::vector<const LiveFile*> twins(data.size());
  std::vector<bool> matched(other.data.size());
  auto next = other.by_identity.begin();
  for (const LiveFile* file : by_identity) {
    while (next != other.by_identity.end() && (*next)->item->identity < file->item->identity)
      ++next;
    if (next == other.by_identity.end() || (*next)->item->identity != file->item->identity)
      continue;
    twins[file - data.data()] = *next;
    matched[*next++ - other.data.data()] = true;
  }
  for (size_t i = 0; i < data.size(); ++i) visit(&data[i], twins[i]);
  for (size_t i = 0; i < other.data.size(); ++i) {
    if (!matched[i]) visit(nullptr, &other.data[i]);
  }
}

std::vector<ListedManifest> ManifestsOf(FileSystem& files, const std::string& warehouse,
                                        const StoredSnapshot& snapshot) {
  std::vector<ListedManifest> manifests;
  if (!snapshot.manifest_list.empty()) {
    PathInWarehouse(warehouse, snapshot.manifest_list);
    manifests = iceberg::ReadForeignManifestList(files, snapshot.manifest_list);
    for (const ListedManifest& listed : manifests) PathInWarehouse(warehouse, listed.location);
    return manifests;
  }
  for (const nlohmann::json& name : snapshot.json->value("manifests", nlohmann::json::array())) {
    const std::string location = name.is_string() ? name.get<std::string>() : "";
    PathInWarehouse(warehouse, location);
    manifests.push_back(iceberg::DescribeUnlistedManifest(files, location));
  }
  return manifests;
}

SnapshotCache::SnapshotCache(FileSystem& files, std::string warehouse)
    : files_(files), warehouse_(std::move(warehouse)) {}

std::vector<SnapshotFilesPtr> SnapshotCache::Kept() {
  const std::scoped_lock lock(mutex_);
  used_ = true;
  return kept_;
}

void SnapshotCache::ForgetIfIdle() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(used_, false)) kept_.clear();
}

std::shared_ptr<SnapshotFiles> SnapshotCache::List(const LakeState& state,
                                                   const StoredSnapshot* snapshot,
                                                   std::span<const SnapshotFilesPtr> known) const {
  auto listing = std::make_shared<SnapshotFiles>();
  if (snapshot == nullptr) return listing;
  listing->name = UniqueNameOf(*snapshot);
  std::unordered_map<std::string_view, std::shared_ptr<const LoadedManifest>> loaded;
  for (const SnapshotFilesPtr& other : known) {
    for (const auto& manifest : other->manifests) loaded[manifest->listed.location] = manifest;
  }
  for (ListedManifest& listed : ManifestsOf(files_, warehouse_, *snapshot)) {
    const auto found = loaded.find(listed.location);
    if (found != loaded.end() && InheritanceOf(found->second->listed) == InheritanceOf(listed)) {
      listing->manifests.push_back(found->second);
      continue;
    }
    auto manifest = std::make_shared<LoadedManifest>();
    for (ForeignEntry& entry : iceberg::ReadForeignManifest(files_, listed)) {
      if (!entry.live()) continue;
      // The commit was checked, but an engine can change a manifest afterwards.
      PathInWarehouse(warehouse_, entry.file.location);
      manifest->live.emplace_back(std::move(entry), state.schema);
    }
    manifest->listed = std::move(listed);
    listing->manifests.push_back(std::move(manifest));
  }
  IndexFiles(state.metadata, *listing);
  return listing;
}

SnapshotFilesPtr SnapshotCache::List(const LakeState& state, const StoredSnapshot* snapshot) {
  return List(state, snapshot, Kept());
}

SnapshotFilesPtr SnapshotCache::FindKept(const StoredSnapshot& snapshot) {
  const std::scoped_lock lock(mutex_);
  used_ = true;
  const auto found = std::ranges::find(kept_, UniqueNameOf(snapshot), &SnapshotFiles::name);
  if (found == kept_.end()) return nullptr;
  std::rotate(kept_.begin(), found, found + 1);
  return kept_.front();
}

SnapshotFilesPtr SnapshotCache::Get(const LakeState& state, const StoredSnapshot* snapshot) {
  if (snapshot == nullptr) return List(state, snapshot);
  if (SnapshotFilesPtr kept = FindKept(*snapshot)) return kept;
  const std::scoped_lock load_lock(load_mutex_);
  if (SnapshotFilesPtr kept = FindKept(*snapshot)) return kept;

  const std::vector<SnapshotFilesPtr> known = Kept();
  const std::shared_ptr<SnapshotFiles> loaded = List(state, snapshot, known);
  FindDeletedRows(files_, state, known, *loaded);
  const std::scoped_lock lock(mutex_);
  kept_.insert(kept_.begin(), loaded);
  kept_.resize(std::min(kept_.size(), kKeptSnapshots));
  return loaded;
}

}  // namespace weir::table
