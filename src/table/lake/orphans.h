// Removes the files that other engines have left in a table's directory and that nothing needs.
//
// A file that an engine is still writing looks just like one that it has abandoned. So a file that
// no snapshot ever had must be three days old, as Iceberg's own procedure has it.
#pragma once

#include <chrono>
#include <set>
#include <string>

#include "table/lake/lake_state.h"
#include "table/store.h"

namespace weir::table {

class LakeTable;

inline constexpr std::chrono::days kAbandonedAfter{3};

// The paths of the files that some metadata leads to. Methods throw kCorrupt if a manifest is gone.
class NeededFiles {
 public:
  NeededFiles(FileSystem& files, std::string warehouse);

  // These read only the manifests that are new to it.
  void Add(const LakeState& state);
  void Add(const StoredSnapshot& snapshot);

  const std::set<std::string>& paths() const { return paths_; }

 private:
  bool Add(std::string_view location);

  FileSystem& files_;
  const std::string warehouse_;
  std::set<std::string> paths_;
};

struct Orphans {
  int64_t removed = 0;
  int64_t waiting = 0;  // For their grace to end.
};

// Of a lake table, a file goes once calls `grace` apart have found it unneeded. Of any other table,
// these are the files of appends that were never committed.
Orphans RemoveOrphans(Store& store, Table& table, std::chrono::microseconds grace);

// Whether Weir may delete them when the table is dropped.
bool OwnsItsFiles(LakeTable& lake);

// Of a plain table: what engines have written in its directory, and may yet commit.
std::vector<std::string> ListUncommittedAppends(Store& store, const Table& table);

}  // namespace weir::table
