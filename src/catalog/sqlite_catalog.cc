#include "catalog/sqlite_catalog.h"

#include "base/error.h"
#include "catalog/sqlite.h"

namespace weir::catalog {
namespace {

using Row = Database::Row;

// The first two are Iceberg's JDBC catalog, in the layout that has `iceberg_type`.
constexpr std::string_view kLayout[] = {
    R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
         catalog_name VARCHAR(255) NOT NULL,
         table_namespace VARCHAR(255) NOT NULL,
         table_name VARCHAR(255) NOT NULL,
         metadata_location VARCHAR(1000),
         previous_metadata_location VARCHAR(1000),
         iceberg_type VARCHAR(5),
         PRIMARY KEY (catalog_name, table_namespace, table_name)))",
    R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
         catalog_name VARCHAR(255) NOT NULL,
         namespace VARCHAR(255) NOT NULL,
         property_key VARCHAR(255) NOT NULL,
         property_value VARCHAR(1000),
         PRIMARY KEY (catalog_name, namespace, property_key)))",
    "CREATE TABLE weir_state (key BLOB NOT NULL PRIMARY KEY, value BLOB NOT NULL)",
    "PRAGMA user_version = 1",
};

}  // namespace

std::unique_ptr<SqlCatalog> OpenSqliteCatalog(const std::string& path) {
  auto database = std::make_unique<Sqlite>(path);

  // A commit is one sync, and other programs read without blocking it. The journal wraps around at
  // 1 MiB, and from then on commits reuse disk space that it already has.
  database->Run("PRAGMA journal_mode = WAL");
  database->Run("PRAGMA synchronous = FULL");
  database->Run("PRAGMA wal_autocheckpoint = 256");

  std::string format;
  database->Run("PRAGMA user_version", {}, [&](Row row) { format = row[0]; });
  if (format == "0") {
    database->Transact([&] {
      for (const std::string_view statement : kLayout) database->Run(statement);
      return true;
    });
  } else if (format != "1") {
    throw Error(ErrorKind::kInvalid,
                "the catalog {} has format {}, but this release reads only format 1; run the "
                "release that wrote it",
                path, format);
  }
  return std::make_unique<SqlCatalog>(std::move(database));
}

void VerifySqliteFile(const std::string& path) {
  std::string verdict;
  Sqlite(path).Run("PRAGMA integrity_check(1)", {}, [&](Row row) { verdict = row[0]; });
  if (verdict == "ok") return;
  throw Error(ErrorKind::kCorrupt, "the catalog {} is damaged: {}", path, verdict);
}

}  // namespace weir::catalog
