// The embedded catalog: one SQLite file.
#pragma once

#include <memory>
#include <string>

#include "catalog/sql_catalog.h"

namespace weir::catalog {

// Creates the file if there is none. ":memory:" keeps nothing on disk.
std::unique_ptr<SqlCatalog> OpenSqliteCatalog(const std::string& path);

// Reads all its pages, and throws kCorrupt if one is damaged. It may be open meanwhile.
void VerifySqliteFile(const std::string& path);

}  // namespace weir::catalog
