#include "table/lake/rebase.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "iceberg/json_members.h"
#include "table/lake/snapshot_files.h"

namespace weir::table {
namespace {

using iceberg::ListedManifest;
using nlohmann::json;

// The wanted snapshot, if the main branch has had merges since, and nothing else.
const StoredSnapshot* BeforeOwnMerges(const iceberg::TableMetadata& table, int64_t wanted_id) {
  const StoredSnapshot* snapshot = table.current_snapshot();
  for (size_t left = table.snapshots.size(); left > 0; --left) {
    if (snapshot == nullptr || !IsOwnMerge(*snapshot) || !snapshot->parent_id) break;
    snapshot = table.FindSnapshot(*snapshot->parent_id);
    if (snapshot != nullptr && snapshot->id == wanted_id) return snapshot;
  }
  return nullptr;
}

bool MovesMainTo(const json& update, int64_t snapshot_id) {
  return iceberg::TextAt(update, "action") == "set-snapshot-ref" &&
         iceberg::TextAt(update, "ref-name") == iceberg::kMainBranch &&
         iceberg::LongAt(update, "snapshot-id") == snapshot_id;
}

// Nothing unless the others are exactly the parent's, and these only add data files.
std::optional<std::vector<ListedManifest>> AddedManifests(
    std::vector<ListedManifest> own, const std::vector<ListedManifest>& parents) {
  for (const ListedManifest& inherited : parents) {
    const auto same = std::ranges::find(own, inherited.location, &ListedManifest::location);
    if (same != own.end()) {
      own.erase(same);
    } else if (inherited.added.files + inherited.existing.files > 0) {
      return std::nullopt;
    }
  }
  const bool only_add = std::ranges::all_of(own, [](const ListedManifest& manifest) {
    return !manifest.has_deletes && manifest.existing.files + manifest.deleted.files == 0;
  });
  return only_add ? std::optional(std::move(own)) : std::nullopt;
}

void MoveTotals(const StoredSnapshot& from, const StoredSnapshot& to,
                iceberg::Properties& summary) {
  for (auto& [key, text] : summary) {
    if (!key.starts_with("total-") || !from.summary.contains(key) || !to.summary.contains(key))
      continue;
    const auto number = [](const std::string& digits) {
      return static_cast<uint64_t>(ParseInteger(digits).value_or(0));
    };
    text = std::to_string(number(text) + number(to.summary.at(key)) - number(from.summary.at(key)));
  }
}

}  // namespace

std::optional<iceberg::TableChange> RebaseOverMerges(Store& store, const Locations& locations,
                                                     const LakeState& base,
                                                     iceberg::TableChange change) {
  const iceberg::TableMetadata& table = base.metadata;
  const std::vector<StoredSnapshot> added = change.AddedSnapshots();
  // In format 3 its row ids would have to move too.
  if (table.format_version != 2 || added.size() != 1 || change.updates.size() != 2) return {};
  iceberg::Snapshot snapshot = added.front();
  const StoredSnapshot* parent =
      snapshot.parent_id ? BeforeOwnMerges(table, *snapshot.parent_id) : nullptr;
  if (parent == nullptr || OperationOf(snapshot) != "append" ||
      !MovesMainTo(change.updates.back(), snapshot.id)) {
    return {};
  }

  FileSystem& files = store.files();
  const auto manifests_of = [&](const StoredSnapshot& of) {
    return ManifestsOf(files, store.options().warehouse, of);
  };
  locations.Admit(snapshot.manifest_list);
  auto manifests = AddedManifests(manifests_of(added.front()), manifests_of(*parent));
  if (!manifests) return {};

  const StoredSnapshot& head = *table.current_snapshot();
  snapshot.parent_id = head.id;
  snapshot.sequence_number = table.last_sequence_number + 1;
  snapshot.time = std::max(snapshot.time, head.time);
  snapshot.manifest_list = NewOwnLocation(table, "metadata", ".avro");
  MoveTotals(*parent, head, snapshot.summary);
  for (ListedManifest& manifest : *manifests) manifest.sequence_number = snapshot.sequence_number;
  std::ranges::move(manifests_of(head), std::back_inserter(*manifests));
  iceberg::WriteForeignManifestList(files, table, snapshot, *manifests);

  std::erase_if(change.requirements, [&](const json& requirement) {
    return RequiresMain(requirement) &&
           iceberg::OptionalLongAt(requirement, "snapshot-id") == parent->id;
  });
  change.updates.clear();
  change.AppendToMain(table, snapshot);
  return change;
}

bool RequiresMain(const json& requirement) {
  return iceberg::TextAt(requirement, "type") == "assert-ref-snapshot-id" &&
         iceberg::TextAt(requirement, "ref") == iceberg::kMainBranch;
}

}  // namespace weir::table
