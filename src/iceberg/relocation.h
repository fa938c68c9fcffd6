// Makes the Iceberg tables in a directory that was moved or copied name their files where they now
// are, since the format has only absolute locations.
//
// Metadata files, manifest lists, manifests and position delete files are replaced under their own
// names, each atomically, so every snapshot and tag survives and an interrupted run can be
// repeated.
#pragma once

#include <string>
#include <string_view>

#include "base/file_system.h"

namespace weir::iceberg {

// Both are paths.
struct Move {
  std::string from;
  std::string to;

  // Text that is no location below `from` stays as it is.
  std::string Apply(std::string_view location) const;
};

// Rewrites what is below `move.to`. A file that cannot be parsed is left alone: it is what a crash
// left unfinished, or damage for a check to find.
void Relocate(FileSystem& files, const Move& move);

}  // namespace weir::iceberg
