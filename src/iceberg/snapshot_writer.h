// Makes a snapshot from its parent's manifests and a change.
//
// A manifest lists either data files or delete files, of one partition spec. A new one takes in
// those that lose a file, and small ones as a binary counter carries, so an entry is rewritten
// about log2(n) times. One that would be too large is split by partition.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "iceberg/table.h"

namespace weir::iceberg {

inline constexpr size_t kMaxManifestFiles = 1024;

struct Manifest {
  ManifestFile file;
  std::vector<ManifestEntry> live;
};

// Newest first.
using Manifests = std::vector<std::shared_ptr<const Manifest>>;

// The bytes of a file that is yet to be written.
struct NewFile {
  std::string location;
  std::string bytes;
};

// Adds a snapshot, made at `metadata.last_updated`, to `metadata`, replaces `manifests` with its
// own, and appends the files that it needs to `new_files`.
void AddSnapshot(const SnapshotChange& change, Metadata& metadata, Manifests& manifests,
                 std::vector<NewFile>& new_files);

}  // namespace weir::iceberg
