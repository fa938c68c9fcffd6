#include "catalog/sqlite_catalog.h"

#include <mutex>
#include <set>

#include "base/error.h"
#include "catalog/sqlite.h"

namespace weir::catalog {
namespace {

using Row = std::span<const std::string_view>;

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

class SqliteCatalog final : public Catalog {
 public:
  explicit SqliteCatalog(const std::string& path) : database_(path) {
    // A commit is one sync, and other programs read without blocking it. The journal wraps around
    // at 1 MiB, and from then on commits reuse disk space that it already has.
    database_.Run("PRAGMA journal_mode = WAL");
    database_.Run("PRAGMA synchronous = FULL");
    database_.Run("PRAGMA wal_autocheckpoint = 256");

    std::string format;
    database_.Run("PRAGMA user_version", {}, [&](Row row) { format = row[0]; });
    if (format == "0") {
      database_.Transact([&] {
        for (const std::string_view statement : kLayout) database_.Run(statement);
        return true;
      });
    } else if (format != "1") {
      throw Error(ErrorKind::kInvalid,
                  "the catalog {} has format {}, but this release reads only format 1; run the "
                  "release that wrote it",
                  path, format);
    }
  }

  std::optional<std::string> MetadataLocation(const TableName& table) override {
    const std::scoped_lock lock(mutex_);
    return Find(table);
  }

  std::map<std::string, std::string> LoadState() override {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, std::string> state;
    database_.Run("SELECT key, value FROM weir_state", {},
                  [&](Row row) { state.emplace(row[0], row[1]); });
    return state;
  }

  CommitOutcome Commit(const Change& change) override {
    const std::scoped_lock lock(mutex_);
    const bool committed = database_.Transact([&] {
      for (const Change::Pointer& pointer : change.pointers) {
        if (Find(pointer.table) != pointer.expected) return false;
        Point(pointer.table, pointer.location);
      }
      if (change.namespaces) SetNamespaces(*change.namespaces);
      for (const auto& [key, value] : change.state) SetState(key, value);
      return true;
    });
    return committed ? CommitOutcome::kCommitted : CommitOutcome::kLostRace;
  }

 private:
  std::optional<std::string> Find(const TableName& table) {
    std::optional<std::string> location;
    database_.Run(R"(SELECT metadata_location FROM iceberg_tables
                     WHERE catalog_name = 'weir' AND table_namespace = ? AND table_name = ?)",
                  {table.ns, table.name}, [&](Row row) { location = row[0]; });
    return location;
  }

  void Point(const TableName& table, const std::optional<std::string>& location) {
    if (!location) {
      database_.Run(R"(DELETE FROM iceberg_tables
                       WHERE catalog_name = 'weir' AND table_namespace = ? AND table_name = ?)",
                    {table.ns, table.name});
      return;
    }
    database_.Run(R"(INSERT INTO iceberg_tables
                       (catalog_name, table_namespace, table_name, metadata_location, iceberg_type)
                     VALUES ('weir', ?, ?, ?, 'TABLE')
                     ON CONFLICT DO UPDATE SET previous_metadata_location = metadata_location,
                                               metadata_location = excluded.metadata_location
                     WHERE metadata_location IS NOT excluded.metadata_location)",
                  {table.ns, table.name, *location});
  }

  // In this layout a namespace exists by having a property, and `exists` is the usual one.
  void SetNamespaces(const std::vector<std::string>& namespaces) {
    std::set<std::string> stale;
    database_.Run("SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = 'weir'",
                  {}, [&](Row row) { stale.emplace(row[0]); });
    for (const std::string& name : std::set(namespaces.begin(), namespaces.end())) {
      if (stale.erase(name) > 0) continue;
      database_.Run("INSERT INTO iceberg_namespace_properties VALUES ('weir', ?, 'exists', 'true')",
                    {name});
    }
    for (const std::string& name : stale) {
      database_.Run(
          "DELETE FROM iceberg_namespace_properties WHERE catalog_name = 'weir' AND namespace = ?",
          {name});
    }
  }

  void SetState(const std::string& key, const std::optional<std::string>& value) {
    using Parameter = Sqlite::Parameter;
    if (!value) {
      database_.Run("DELETE FROM weir_state WHERE key = ?", {Parameter::Blob(key)});
      return;
    }
    database_.Run(R"(INSERT INTO weir_state VALUES (?, ?)
                     ON CONFLICT DO UPDATE SET value = excluded.value)",
                  {Parameter::Blob(key), Parameter::Blob(*value)});
  }

  std::mutex mutex_;
  Sqlite database_;
};

}  // namespace

std::unique_ptr<Catalog> OpenSqliteCatalog(const std::string& path) {
  return std::make_unique<SqliteCatalog>(path);
}

}  // namespace weir::catalog
