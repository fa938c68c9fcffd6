#include <map>
#include <set>

#include "base/text.h"
#include "iceberg/checksums.h"
#include "iceberg/foreign/manifest.h"
#include "iceberg/table_metadata.h"
#include "iceberg/whole_parquet.h"
#include "server/check/parts.h"
#include "table/stored_state.h"

namespace weir::server {
namespace {

using iceberg::ForeignEntry;
using iceberg::ListedManifest;

// Says which file an error is about, if it does not itself.
template <typename Read>
auto Reading(const std::string& location, const Read& read) {
  try {
    return read(ToPath(location));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) Damaged("{} is missing", location);
    const std::string_view name = std::string_view(location).substr(location.rfind('/') + 1);
    if (error.kind() == ErrorKind::kUnavailable ||
        std::string_view(error.what()).find(name) != std::string_view::npos) {
      throw;
    }
    Damaged("{} is damaged: {}", location, error.what());
  }
}

void RequireCount(const std::string& location, std::string_view what, int64_t found,
                  int64_t expected) {
  if (found != expected)
    Damaged("{} has {} {}, and should have {}", location, found, what, expected);
}

// Snapshots share most of their files, and each is read once.
class TableWalk {
 public:
  TableWalk(FileSystem& files, std::string table, Findings& findings)
      : files_(files), table_(std::move(table)), findings_(findings) {}

  void Metadata(const std::string& location) {
    iceberg::TableMetadata metadata;
    Once(location, [&](const std::string& path) {
      metadata = iceberg::TableMetadata::Parse(ReadCounted(path));
    });
    for (const auto& snapshot : metadata.snapshots) {
      if (snapshot->manifest_list.empty()) continue;  // Only format 1 allows that.
      Once(snapshot->manifest_list, [&](const std::string& path) {
        iceberg::VerifyAvroChecksum(ReadCounted(path));
        Snapshot(*snapshot, snapshot.get() == metadata.current_snapshot());
      });
    }
  }

 private:
  void Snapshot(const iceberg::Snapshot& snapshot, bool is_current) {
    const auto manifests = iceberg::ReadForeignManifestList(files_, snapshot.manifest_list);
    int64_t data_files = 0;
    bool sound = true;
    for (const ListedManifest& manifest : manifests) {
      if (!manifest.has_deletes) data_files += manifest.added.files + manifest.existing.files;
      sound &= Once(manifest.location, [&](const std::string& path) { Manifest(path, manifest); });
    }
    // An Avro file that is cut at the end of a block still parses. Other engines' totals may be
    // off.
    const auto total = snapshot.summary.find("total-data-files");
    if (total != snapshot.summary.end() &&
        (snapshot.summary.contains("weir.version") || manifests.empty())) {
      RequireCount(snapshot.manifest_list, "data files", data_files,
                   ParseInteger(total->second).value_or(-1));
    }
    if (is_current && sound) RequireEachOnce(manifests);
  }

  void Manifest(const std::string& path, const ListedManifest& manifest) {
    std::string bytes = ReadCounted(path);
    RequireCount(manifest.location, "bytes", std::ssize(bytes), manifest.size_bytes);
    iceberg::VerifyAvroChecksum(std::move(bytes));
    for (const ForeignEntry& entry : iceberg::ReadForeignManifest(files_, manifest)) {
      if (!entry.live()) continue;
      Once(entry.file.location, [&](const std::string& file) { File(file, entry); });
    }
  }

  void File(const std::string& path, const ForeignEntry& entry) {
    const iceberg::DataFile& file = entry.file;
    const auto size = static_cast<int64_t>(files_.OpenForRead(path)->Size());
    Count(size);
    RequireCount(file.location, "bytes", size, file.size_bytes);
    if (FoldCase(entry.format) != "parquet") return;
    RequireCount(file.location, "rows", iceberg::VerifyParquet(files_, path), file.record_count);
  }

  void RequireEachOnce(const std::vector<ListedManifest>& manifests) {
    std::set<std::string> live;
    for (const ListedManifest& manifest : manifests) {
      for (const ForeignEntry& entry : iceberg::ReadForeignManifest(files_, manifest)) {
        if (!entry.live() || live.insert(entry.identity()).second) continue;
        Damaged("it lists {} twice", entry.file.location);
      }
    }
  }

  bool Once(const std::string& location, const std::function<void(const std::string&)>& check) {
    const auto [passed, is_new] = passed_.try_emplace(location);
    if (is_new) passed->second = findings_.Try(table_, [&] { Reading(location, check); });
    return passed->second;
  }

  std::string ReadCounted(const std::string& path) {
    std::string bytes = ReadFile(files_, path);
    Count(std::ssize(bytes));
    return bytes;
  }

  void Count(int64_t bytes) {
    ++findings_.covered().files;
    findings_.covered().file_bytes += bytes;
  }

  FileSystem& files_;
  const std::string table_;
  Findings& findings_;
  std::map<std::string, bool> passed_;
};

}  // namespace

void CheckFiles(FileSystem& files, const catalog::Contents& catalog, Findings& findings) {
  std::map<std::string, std::string> tables;  // By the location of their metadata.
  for (const auto& [name, location] : catalog.pointers) tables[location] = fmt::to_string(name);

  // A dropped table that can still be brought back has no pointer.
  for (const auto& [key, value] : catalog.state) {
    if (!key.starts_with(table::kProgressKeys)) continue;
    findings.Try("catalog", [&] {
      const table::Progress progress = table::Progress::Parse(value);
      for (const table::Side side : table::kSides) {
        const std::string& location = progress.metadata_locations[side];
        if (location.empty()) continue;
        tables.try_emplace(location, "the table with id " + key.substr(key.find('/') + 1));
      }
    });
  }
  for (const auto& [location, name] : tables) TableWalk(files, name, findings).Metadata(location);
}

}  // namespace weir::server
