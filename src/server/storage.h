// The warehouse and the catalog of one data directory, wherever they are.
#pragma once

#include <memory>
#include <string>

#include "catalog/sql_catalog.h"
#include "server/binding.h"
#include "server/data_directory.h"
#include "server/file_systems.h"
#include "server/held_files.h"
#include "server/storage_options.h"

namespace weir::server {

class Storage {
 public:
  // A directory that has held no data takes what `options` name, and from then on refuses others
  // with kInvalid. If it has been moved, its tables are told their new place.
  Storage(const DataDirectory& directory, const StorageOptions& options);

  const DataDirectory& directory() const { return directory_; }
  const std::string& warehouse() const { return warehouse_; }
  const std::string& s3_endpoint() const { return binding_.s3_endpoint; }
  bool has_embedded_catalog() const { return binding_.catalog.empty(); }

  catalog::SqlCatalog& catalog() { return *catalog_; }
  HeldFiles& files() { return files_; }

  // For reading what is really stored.
  FileSystem& uncached_files() { return systems_.uncached(); }

  // Makes the tables in the warehouse, and `contents`, name their files there instead of in
  // `earlier_warehouse`, and commits `contents`. It can be repeated after a crash.
  void Adopt(const catalog::Contents& contents, const std::string& earlier_warehouse);

 private:
  void RequireNothingLost();
  void FollowMove();

  const DataDirectory& directory_;
  const Binding binding_;
  const std::string warehouse_;
  FileSystems systems_;
  HeldFiles files_;
  std::unique_ptr<catalog::SqlCatalog> catalog_;
};

}  // namespace weir::server
