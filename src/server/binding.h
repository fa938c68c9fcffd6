// What a data directory remembers of a warehouse or a catalog outside it, in `storage.json`.
//
// The log, the catalog and the warehouse make sense only together. So the directory names the
// other two, and each of them holds the directory's id.
#pragma once

#include <string>

#include "base/file_system.h"

namespace weir::server {

// In a warehouse outside its data directory. No namespace's directory has a hyphen.
inline constexpr std::string_view kOwnerFile = "weir-owner";

// A directory with both inside it has no file, and all here is empty.
struct Binding {
  std::string id;
  std::string warehouse;
  std::string s3_endpoint;
  std::string catalog;  // Without its password.

  static Binding Load(const std::string& directory);
  void Save(const std::string& directory) const;

  // Throws unless the warehouse is this directory's. With `may_claim` it takes one that is
  // nobody's.
  void RequireWarehouse(FileSystem& files, bool may_claim) const;

  bool operator==(const Binding&) const = default;
};

}  // namespace weir::server
