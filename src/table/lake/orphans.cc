#include "table/lake/orphans.h"

#include <algorithm>
#include <array>

#include "iceberg/json_members.h"
#include "table/files/flusher.h"
#include "table/files/own_files.h"
#include "table/lake/lake_table.h"

namespace weir::table {
namespace {

// Hadoop keeps the checksums of `x` in `.x.crc`, which shares its fate.
std::string WithoutChecksumName(const std::string& path) {
  constexpr std::string_view kEnding = ".crc";
  const size_t name = path.rfind('/') + 1;
  if (path[name] != '.' || !path.ends_with(kEnding)) return path;
  return path.substr(0, name) + path.substr(name + 1, path.size() - kEnding.size() - name - 1);
}

// Anything else in the directory is not ours to judge.
bool IsIcebergFile(std::string_view path) {
  constexpr std::array kEndings = {".parquet", ".avro",  ".orc",
                                   ".puffin",  ".stats", ".metadata.json"};
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return path.ends_with(end); });
}

bool IsAbandoned(const FileInfo& file, Timestamp now) {
  return now - file.modified >= kAbandonedAfter;
}

bool IsEnginesFile(const FileInfo& file) {
  const std::string path = WithoutChecksumName(file.path);
  return IsIcebergFile(path) && !IsOwnFileName(path.substr(path.rfind('/') + 1));
}

Orphans RemoveAbandonedAppends(Store& store, const std::vector<FileInfo>& listed) {
  Orphans orphans;
  for (const FileInfo& file : listed) {
    if (IsEnginesFile(file) && IsAbandoned(file, store.clock().Now())) {
      store.files().Remove(file.path);
      ++orphans.removed;
    }
  }
  return orphans;
}

}  // namespace

NeededFiles::NeededFiles(FileSystem& files, std::string warehouse)
    : files_(files), warehouse_(std::move(warehouse)) {}

bool NeededFiles::Add(std::string_view location) { return paths_.insert(ToPath(location)).second; }

void NeededFiles::Add(const StoredSnapshot& snapshot) {
  if (!snapshot.manifest_list.empty() && !Add(snapshot.manifest_list)) return;
  for (const iceberg::ListedManifest& manifest : ManifestsOf(files_, warehouse_, snapshot)) {
    if (!Add(manifest.location)) continue;
    for (const iceberg::ForeignEntry& entry : iceberg::ReadForeignManifest(files_, manifest)) {
      if (entry.live()) Add(entry.file.location);
    }
  }
}

void NeededFiles::Add(const LakeState& state) {
  const iceberg::TableMetadata& table = state.metadata;
  Add(state.location);
  for (const auto& snapshot : table.snapshots) Add(*snapshot);
  for (const auto* statistics : {&table.statistics, &table.partition_statistics}) {
    for (const auto& [id, file] : *statistics) Add(iceberg::TextAt(*file, "statistics-path"));
  }
}

bool OwnsItsFiles(LakeTable& lake) {
  try {
    return lake.Current()->Allows("gc.enabled");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    return false;
  }
}

std::vector<std::string> ListUncommittedAppends(Store& store, const Table& table) {
  std::vector<std::string> paths;
  for (FileInfo& file : store.files().ListTree(DirectoryOf(store.options(), *table.definition()))) {
    if (IsEnginesFile(file)) paths.push_back(std::move(file.path));
  }
  return paths;
}

Orphans RemoveOrphans(Store& store, Table& table, std::chrono::microseconds grace) {
  FileSystem& files = store.files();
  const std::vector<FileInfo> listed =
      files.ListTree(DirectoryOf(store.options(), *table.definition()));
  if (table.lake() == nullptr) return RemoveAbandonedAppends(store, listed);

  LakeTable& lake = *table.lake();
  LakeTable::Sweeps& sweeps = lake.sweeps();
  const std::scoped_lock sweep_lock(sweeps.mutex);
  NeededFiles needed(files, store.options().warehouse);
  needed.Add(*lake.Current());

  // From here on no commit can adopt a file, and the catalog names nothing older.
  const auto commit_lock = lake.LockCommits();
  const LakeStatePtr state = lake.Current();
  if (!state->Allows("gc.enabled")) return {};
  lake.Publish();
  needed.Add(*state);
  std::set<std::string> earlier_metadata;
  for (const auto& entry : state->metadata.metadata_log)
    earlier_metadata.insert(ToPath(entry.location));

  const Timestamp now = store.clock().Now();
  Orphans orphans;
  std::map<Digest, Timestamp> waiting;
  std::set<Digest> released;
  for (const FileInfo& file : listed) {
    const std::string path = WithoutChecksumName(file.path);
    if (!IsIcebergFile(path) || needed.paths().contains(path) || earlier_metadata.contains(path))
      continue;
    const Digest name = DigestOf(path);
    const bool was_needed =
        sweeps.released.contains(name) ||
        (path.ends_with(".metadata.json") && file.modified <= state->metadata.last_updated);
    if (!was_needed && !IsAbandoned(file, now)) continue;
    const Timestamp since = sweeps.unneeded_since.try_emplace(name, now).first->second;
    if (now - since >= grace) {
      files.Remove(file.path);
      ++orphans.removed;
      continue;
    }
    ++orphans.waiting;
    waiting[name] = since;
    if (was_needed) released.insert(name);
  }
  sweeps.unneeded_since = std::move(waiting);
  sweeps.released = std::move(released);
  return orphans;
}

}  // namespace weir::table
