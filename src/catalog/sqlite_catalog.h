// The embedded catalog: one SQLite file, in which Weir's tables have the catalog name `weir`.
#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"

namespace weir::catalog {

// Creates the file if there is none. ":memory:" keeps nothing on disk.
std::unique_ptr<Catalog> OpenSqliteCatalog(const std::string& path);

}  // namespace weir::catalog
