// What DuckDB's callbacks know of the statement that they serve.
//
// Catalog entries are made when a statement first names them and die with it. So nothing is cached
// that could grow stale, and a table named twice is read once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sql/duck/connection.h"
#include "sql/duck/lent_files.h"
#include "sql/duck/library.h"
#include "sql/errors.h"
#include "sql/report.h"
#include "sql/table_options.h"
#include "table/transaction.h"

namespace weir::sql::duck {

// What all sessions share.
struct Services {
  LentFiles* lent_files = nullptr;

  // As it was before clients were denied it.
  duckdb::TableFunction parquet_scan;

  std::vector<Report> system_views;
};

// Thread-safe.
class Scope final : public duckdb::ClientContextState {
 public:
  // Its name among a context's states, for as long as the statement lasts.
  static constexpr const char* kKey = "weir_scope";

  // Null for DuckDB's own work at start-up.
  static Scope* Find(ClientContext& context) {
    return context.registered_state->Get<Scope>(kKey).get();
  }

  static Scope& Of(ClientContext& context) {
    Scope* scope = Find(context);
    if (scope == nullptr)
      throw duckdb::InternalException("Weir's catalog is used outside a statement");
    return *scope;
  }

  Scope(const Services& services, Access access) : services_(services), access_(access) {}

  const Services& services() const { return services_; }
  table::Transaction& reader() const { return access_.transaction; }

  table::Transaction& writer() const {
    if (access_.read_only) throw ReadOnly();
    return access_.transaction;
  }

  using EntryPtr = duckdb::unique_ptr<CatalogEntry>;

  // The entry that `make` gave for this key, which may be null. `complete` runs once on a new
  // entry, and may look up others and this one.
  CatalogEntry* Remember(const std::string& key, const std::function<EntryPtr()>& make,
                         const std::function<void(CatalogEntry&)>& complete = nullptr) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second.get();
    CatalogEntry* entry = entries_.emplace(key, make()).first->second.get();
    if (entry != nullptr && complete) complete(*entry);
    return entry;
  }

  // Of the table that the statement creates. Set before it runs.
  TableOptions table_options;

  // A table without columns that the statement names, which may explain its failure. Set while an
  // entry is made.
  std::string table_without_columns;

 private:
  const Services& services_;
  const Access access_;

  std::recursive_mutex mutex_;
  std::map<std::string, EntryPtr> entries_;
};

}  // namespace weir::sql::duck
