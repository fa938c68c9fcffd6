#include "table/lake/replacement.h"

#include <algorithm>
#include <map>

#include "iceberg/foreign/avro_schema.h"
#include "iceberg/table_change.h"

namespace weir::table {
namespace {

using iceberg::EntryStatus;
using iceberg::ForeignEntry;
using iceberg::ListedManifest;

// A manifest with fewer live entries is joined to others, and none is written with more than the
// second.
constexpr size_t kSmallManifestEntries = 256;
constexpr size_t kMaxManifestEntries = 4096;

class ReplaceSnapshot {
 public:
  ReplaceSnapshot(FileSystem& files, const iceberg::TableMetadata& table, Timestamp now)
      : files_(files),
        table_(table),
        snapshot_{.id = static_cast<int64_t>(RandomBits() >> 1U | 1U),
                  .parent_id = table.current_snapshot()->id,
                  .sequence_number = table.last_sequence_number + 1,
                  .time = std::max(now, table.current_snapshot()->time),
                  .manifest_list = NewOwnLocation(table, "metadata", ".avro"),
                  .schema_id = table.current_schema_id} {
    for (const char* total :
         {"total-data-files", "total-records", "total-delete-files", "total-files-size",
          "total-position-deletes", "total-equality-deletes"}) {
      counts_[total] = 0;
    }
  }

  void Add(ForeignEntry entry) {
    entry.snapshot_id = snapshot_.id;
    entry.file_sequence_number = snapshot_.sequence_number;
    Count("added", entry);
    Count("total", entry);
    Rewrite(std::move(entry));
  }

  void Inherit(const LoadedManifest& manifest, const std::set<Digest>& removed) {
    const auto goes = [&](const ManifestItem& item) { return removed.contains(item.identity); };
    for (const ManifestItem& item : manifest.live)
      Count(goes(item) ? "removed" : "total", item.entry);
    // What format 1 wrote may lack the counts that a list now needs.
    const bool is_counted = manifest.listed.added.files + manifest.listed.existing.files > 0;
    if (manifest.live.size() >= kSmallManifestEntries && is_counted &&
        std::ranges::none_of(manifest.live, goes)) {
      return manifests_.push_back(manifest.listed);
    }
    for (const ManifestItem& item : manifest.live) {
      ForeignEntry entry = item.entry;
      entry.status = goes(item) ? EntryStatus::kDeleted : EntryStatus::kExisting;
      if (goes(item)) entry.snapshot_id = snapshot_.id;
      Rewrite(std::move(entry));
    }
  }

  iceberg::TableChange Finish() && {
    for (auto& [kind, entries] : rewritten_) WriteManifests(entries);
    int64_t next_row_id = table_.next_row_id;
    for (ListedManifest& manifest : manifests_) {
      if (table_.format_version < 3 || manifest.has_deletes || manifest.first_row_id) continue;
      manifest.first_row_id = next_row_id;
      next_row_id += manifest.added.rows + manifest.existing.rows;
    }
    for (const auto& [name, count] : counts_) snapshot_.summary[name] = std::to_string(count);
    MarkAsOwnMerge(snapshot_);
    iceberg::WriteForeignManifestList(files_, table_, snapshot_, manifests_);
    files_.SyncDirectory(weir::DirectoryOf(ToPath(snapshot_.manifest_list)));

    iceberg::TableChange change;
    change.AppendToMain(table_, snapshot_, next_row_id - table_.next_row_id);
    return change;
  }

 private:
  // What the entries of one manifest share: their content, spec and partition type.
  using Kind = std::tuple<bool, int32_t, std::string_view>;

  void Rewrite(ForeignEntry entry) {
    const Kind kind{entry.role != ForeignEntry::Role::kData, entry.partition.spec_id,
                    entry.partition.type->json};
    rewritten_[kind].push_back(std::move(entry));
  }

  // In the order of their partitions, so that engines can skip whole manifests.
  void WriteManifests(std::vector<ForeignEntry>& entries) {
    std::ranges::stable_sort(entries, {}, [](const ForeignEntry& entry) -> const auto& {
      return entry.partition.values;
    });
    for (auto first = entries.begin(); first != entries.end();) {
      const auto end = first + std::min<ptrdiff_t>(entries.end() - first, kMaxManifestEntries);
      manifests_.push_back(iceberg::WriteForeignManifest(
          files_, NewOwnLocation(table_, "metadata", ".avro"), table_, snapshot_, {first, end}));
      // Part of its Avro schema is another engine's text, and the table is about to depend on it.
      iceberg::ReadForeignManifest(files_, manifests_.back());
      first = end;
    }
  }

  // `how` is "added", "removed" or "total".
  void Count(const std::string& how, const ForeignEntry& entry) {
    counts_[how + "-files-size"] += entry.file.size_bytes;
    if (entry.role == ForeignEntry::Role::kData) {
      const std::string of_data = how == "removed" ? "deleted" : how;
      ++counts_[of_data + "-data-files"];
      counts_[of_data + "-records"] += entry.file.record_count;
      return;
    }
    const bool by_value = entry.role == ForeignEntry::Role::kEqualityDeletes;
    ++counts_[how + "-delete-files"];
    counts_[how + (by_value ? "-equality-deletes" : "-position-deletes")] +=
        entry.file.record_count;
  }

  FileSystem& files_;
  const iceberg::TableMetadata& table_;
  iceberg::Snapshot snapshot_;
  std::map<std::string, int64_t> counts_;
  std::map<Kind, std::vector<ForeignEntry>> rewritten_;
  std::vector<ListedManifest> manifests_;
};

// The data files that go, and the deletes that apply to none that stays or comes.
std::set<Digest> WithSpentDeletes(const Replacement& replacement, const SnapshotFiles& files) {
  std::set<const ManifestItem*> needed;
  for (const LiveFile& file : files.data) {
    if (replacement.removed.contains(file.item->identity)) continue;
    needed.insert(file.deletes.begin(), file.deletes.end());
  }
  int64_t oldest_added = std::numeric_limits<int64_t>::max();
  for (const ForeignEntry& entry : replacement.added) {
    oldest_added = std::min(oldest_added, entry.sequence_number);
  }
  std::set<Digest> spent = replacement.removed;
  for (const ManifestItem* item : files.deletes) {
    if (item->entry.sequence_number > oldest_added) needed.insert(item);
    spent.insert(item->identity);
  }
  for (const ManifestItem* item : needed) spent.erase(item->identity);
  return spent;
}

}  // namespace

iceberg::TableMetadata Replacement::Apply(FileSystem& file_system, const LakeState& base,
                                          const SnapshotFiles& files, Timestamp now) const {
  file_system.CreateDirectory(
      weir::DirectoryOf(ToPath(NewOwnLocation(base.metadata, "metadata", ""))));
  ReplaceSnapshot snapshot(file_system, base.metadata, now);
  for (const ForeignEntry& entry : added) snapshot.Add(entry);
  const std::set<Digest> spent = WithSpentDeletes(*this, files);
  for (const auto& manifest : files.manifests) snapshot.Inherit(*manifest, spent);
  return iceberg::Apply(std::move(snapshot).Finish(), &base.metadata, base.location, now).value();
}

}  // namespace weir::table
