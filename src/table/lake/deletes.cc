#include "table/lake/deletes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "base/unwrap.h"
#include "iceberg/foreign/deletion_vector.h"
#include "iceberg/position_deletes.h"
#include "table/row_set.h"

namespace weir::table {
namespace {

using iceberg::ForeignEntry;

// Keys are gathered up to about this many, 24 bytes each, and then looked for in the data files.
constexpr size_t kMaxDeletedKeys = 1'000'000;

// A data file that has deletes yet to be applied.
struct DeleteTarget {
  LiveFile* file = nullptr;
  std::vector<int64_t> found;  // In any order, and perhaps more than once.
};

using DeleteTargets = std::vector<DeleteTarget*>;

bool ByIdentity(const ManifestItem* a, const ManifestItem* b) { return a->identity < b->identity; }

// Takes over the most that a known snapshot has done, and returns the deletes that remain.
std::vector<const ManifestItem*> InheritDeleted(std::span<const SnapshotFilesPtr> known,
                                                LiveFile& file) {
  const LiveFile* best = nullptr;
  for (const SnapshotFilesPtr& snapshot : known) {
    const LiveFile* other = snapshot->Find(file.item->identity);
    if (other == nullptr || (best != nullptr && best->deletes.size() >= other->deletes.size()))
      continue;
    if (std::ranges::includes(file.deletes, other->deletes, ByIdentity)) best = other;
  }
  if (best == nullptr) return file.deletes;
  file.deleted = best->deleted;
  std::vector<const ManifestItem*> remaining;
  std::ranges::set_difference(file.deletes, best->deletes, std::back_inserter(remaining),
                              ByIdentity);
  return remaining;
}

void ApplyPositionDeletes(FileSystem& files, const ForeignEntry& deletes,
                          const DeleteTargets& targets) {
  if (deletes.is_vector()) {
    for (DeleteTarget* target : targets) {
      const int64_t rows = target->file->entry().file.record_count;
      std::ranges::copy(iceberg::ReadDeletionVector(files, deletes, rows),
                        std::back_inserter(target->found));
    }
    return;
  }
  RequireParquet(deletes);
  std::unordered_multimap<std::string_view, DeleteTarget*> by_location;
  for (DeleteTarget* target : targets)
    by_location.emplace(target->file->entry().file.location, target);
  const BatchStream next = iceberg::ForeignParquet(files, deletes.file.location)
                               .Read(arrow::schema(ToArrow(iceberg::PositionDeleteFields())));
  while (const Batch rows = next()) {
    const arrow::StringArray locations(rows->column_data(0));
    const arrow::Int64Array positions(rows->column_data(1));
    if (locations.null_count() + positions.null_count() > 0) {
      throw Error(ErrorKind::kCorrupt, "{} is not a position delete file", deletes.file.location);
    }
    for (int64_t i = 0; i < rows->num_rows(); ++i) {
      for (auto [at, end] = by_location.equal_range(locations.GetView(i)); at != end; ++at) {
        const int64_t position = positions.Value(i);
        if (position < 0 || position >= at->second->file->entry().file.record_count) continue;
        at->second->found.push_back(position);
      }
    }
  }
}

// Equality deletes on the same fields and of one partition, or all global. So one of them applies
// to any of their targets that is older than it.
class DeletedKeys {
 public:
  DeletedKeys(FileSystem& files, const LakeState& state, const std::vector<int32_t>& ids)
      : files_(files), state_(state) {
    if (ids.empty()) throw Error(ErrorKind::kCorrupt, "an equality delete file names no field");
    std::vector<Field> paths;
    paths.reserve(ids.size());
    for (const int32_t id : ids) paths.push_back(iceberg::PathToField(state.metadata, id));
    columns_ = arrow::schema(ToArrow(paths));
  }

  void Add(const ForeignEntry& deletes, const DeleteTargets& targets) {
    ForEachKey(deletes, [&](const Digest& key, int64_t) {
      keys_.emplace_back(key, -deletes.sequence_number);
      if (keys_.size() < kMaxDeletedKeys) return;
      targets_.insert(targets.begin(), targets.end());
      Apply();
    });
    targets_.insert(targets.begin(), targets.end());
  }

  void Apply() {
    std::ranges::sort(keys_);
    for (DeleteTarget* target : std::exchange(targets_, {})) {
      const ForeignEntry& data = target->file->entry();
      ForEachKey(data, [&](const Digest& key, int64_t position) {
        const auto newest = std::ranges::lower_bound(keys_, key, {}, &Key::first);
        if (newest != keys_.end() && newest->first == key &&
            -newest->second > data.sequence_number) {
          target->found.push_back(position);
        }
      });
    }
    keys_.clear();
  }

 private:
  // With its sequence number negated, so that the newest sorts first.
  using Key = std::pair<Digest, int64_t>;

  template <typename Visit>
  void ForEachKey(const ForeignEntry& entry, const Visit& visit) const {
    RequireParquet(entry);
    const BatchStream next =
        iceberg::ForeignParquet(files_, entry.file.location, state_.RulesFor(entry)).Read(columns_);
    int64_t position = 0;
    while (const Batch rows = next()) {
      arrow::ArrayVector leaves = rows->columns();
      for (auto& leaf : leaves) {
        while (leaf->type_id() == arrow::Type::STRUCT) {
          leaf = Unwrap(static_cast<const arrow::StructArray&>(*leaf).GetFlattenedField(0));
        }
      }
      for (const Digest& key : DigestRows(leaves, rows->num_rows())) visit(key, position++);
    }
  }

  FileSystem& files_;
  const LakeState& state_;
  std::shared_ptr<arrow::Schema> columns_;
  std::vector<Key> keys_;
  std::set<DeleteTarget*> targets_;
};

}  // namespace

void RequireParquet(const ForeignEntry& entry) {
  if (FoldCase(entry.format) == "parquet") return;
  throw Error(ErrorKind::kInvalid, "{} is in the format {:.20}, and Weir reads only Parquet",
              entry.file.location, entry.format);
}

void FindDeletedRows(FileSystem& files, const LakeState& state,
                     std::span<const SnapshotFilesPtr> known, SnapshotFiles& snapshot) {
  std::deque<DeleteTarget> targets;
  std::map<const ManifestItem*, DeleteTargets> work;
  for (LiveFile& file : snapshot.data) {
    if (file.deletes.empty()) continue;
    DeleteTarget& target = targets.emplace_back(DeleteTarget{&file});
    for (const ManifestItem* deletes : InheritDeleted(known, file))
      work[deletes].push_back(&target);
  }

  using Scope = std::pair<std::vector<int32_t>, std::pair<int32_t, iceberg::PartitionTuple>>;
  std::map<Scope, std::vector<const ManifestItem*>> by_scope;
  for (const auto& [item, its_targets] : work) {
    if (item->entry.role == ForeignEntry::Role::kPositionDeletes) {
      ApplyPositionDeletes(files, item->entry, its_targets);
    } else {
      by_scope[{item->entry.equality_ids, item->entry.partition.key()}].push_back(item);
    }
  }
  for (const auto& [scope, items] : by_scope) {
    DeletedKeys keys(files, state, scope.first);
    for (const ManifestItem* item : items) keys.Add(item->entry, work[item]);
    keys.Apply();
  }

  for (DeleteTarget& target : targets) {
    std::ranges::sort(target.found);
    target.found.erase(std::ranges::unique(target.found).begin(), target.found.end());
    target.file->deleted = Unite(target.file->deleted, Share(std::move(target.found)));
  }
}

}  // namespace weir::table
