#include "table/lake/admission.h"

#include <nlohmann/json.hpp>

#include <set>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/json_members.h"
#include "table/lake/snapshot_files.h"

namespace weir::table {
namespace {

using iceberg::ForeignEntry;
using iceberg::ListedManifest;

class Admission {
 public:
  Admission(Store& store, const Locations& locations, const iceberg::TableMetadata& next)
      : files_(store.files()),
        warehouse_(store.options().warehouse),
        locations_(locations),
        rules_{.name_mapping = iceberg::ForeignSchema::Of(next).name_mapping} {}

  // `parent` is in the table already, or null.
  void AdmitSnapshot(const StoredSnapshot& snapshot, const StoredSnapshot* parent) {
    if (!snapshot.manifest_list.empty()) Admit(snapshot.manifest_list);
    const std::vector<ListedManifest> manifests = ManifestsOf(files_, warehouse_, snapshot);
    if (parent != nullptr) Inherit(*parent, manifests);
    for (const ListedManifest& manifest : manifests) {
      if (!Admit(manifest.location)) continue;
      for (const ForeignEntry& entry : iceberg::ReadForeignManifest(files_, manifest)) {
        AdmitEntry(entry);
      }
    }
  }

  // False if it has been already.
  bool Admit(const std::string& location) {
    if (!admitted_.insert(location).second) return false;
    const std::string path = locations_.Admit(location);
    for (std::string above = path; above.find('/') != std::string::npos;) {
      above = weir::DirectoryOf(above);
      directories_.insert(above);
    }
    return true;
  }

  void SyncDirectories() const {
    for (const std::string& directory : directories_) {
      files_.SyncDirectory(warehouse_ + "/" + directory);
    }
  }

 private:
  // A new manifest may take over the files of those of the parent's that it replaces.
  void Inherit(const StoredSnapshot& parent, const std::vector<ListedManifest>& manifests) {
    std::unordered_set<std::string_view> kept;
    for (const ListedManifest& manifest : manifests) kept.insert(manifest.location);
    try {
      for (const ListedManifest& manifest : ManifestsOf(files_, warehouse_, parent)) {
        if (kept.contains(manifest.location)) {
          admitted_.insert(manifest.location);
          continue;
        }
        for (const ForeignEntry& entry : iceberg::ReadForeignManifest(files_, manifest)) {
          if (entry.live()) inherited_.insert(entry.file.location);
        }
      }
    } catch (const Error& error) {
      // The commit may be what mends the table, and then all of it is checked.
      if (error.kind() != ErrorKind::kCorrupt) throw;
    }
  }

  void AdmitEntry(const ForeignEntry& entry) {
    const std::string& location = entry.file.location;
    if (!entry.live()) {
      locations_.Confine(location);
      return;
    }
    if (entry.status == iceberg::EntryStatus::kExisting && inherited_.contains(location)) return;
    if (!Admit(location) || FoldCase(entry.format) != "parquet" || entry.key_metadata) return;
    RequireRowCount(iceberg::ForeignParquet(files_, location, rules_), entry);
  }

  FileSystem& files_;
  const std::string& warehouse_;
  const Locations& locations_;
  const iceberg::ReadRules rules_;
  std::unordered_set<std::string> admitted_;
  std::unordered_set<std::string> inherited_;
  std::set<std::string> directories_;
};

}  // namespace

void BlamingTheRequest(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    throw Error(ErrorKind::kInvalid, "{}", error.what());
  }
}

void RequireRowCount(const iceberg::ForeignParquet& file, const ForeignEntry& entry) {
  if (file.row_count() == entry.file.record_count) return;
  throw Error(ErrorKind::kInvalid, "{} has {} rows, but its manifest says {}", entry.file.location,
              file.row_count(), entry.file.record_count);
}

void AdmitNewFiles(Store& store, const Locations& locations, const iceberg::TableMetadata* base,
                   const iceberg::TableMetadata& next) {
  std::map<int64_t, const StoredSnapshot*> known;
  if (base != nullptr) {
    for (const auto& snapshot : base->snapshots) known[snapshot->id] = snapshot.get();
  }
  Admission admission(store, locations, next);
  BlamingTheRequest([&] {
    for (const auto& snapshot : next.snapshots) {
      const auto same = known.find(snapshot->id);
      if (same != known.end() && same->second->json == snapshot->json) continue;
      const auto parent = snapshot->parent_id ? known.find(*snapshot->parent_id) : known.end();
      admission.AdmitSnapshot(*snapshot, parent == known.end() ? nullptr : parent->second);
    }
  });
  for (const auto member :
       {&iceberg::TableMetadata::statistics, &iceberg::TableMetadata::partition_statistics}) {
    for (const auto& [id, file] : next.*member) {
      if (base != nullptr && (base->*member).contains(id) && (base->*member).at(id) == file)
        continue;
      admission.Admit(iceberg::TextAt(*file, "statistics-path"));
    }
  }
  admission.SyncDirectories();
}

}  // namespace weir::table
