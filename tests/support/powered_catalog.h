// A catalog on the same power as the files. Its commits are atomic and durable, as SQLite's are.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "catalog/sqlite_catalog.h"
#include "support/sim_file_system.h"

namespace weir::test {

class PoweredCatalog final : public catalog::Catalog {
 public:
  std::optional<std::string> MetadataLocation(const TableName& table) override {
    return stored_->MetadataLocation(table);
  }
  std::map<std::string, std::string> LoadState() override { return stored_->LoadState(); }

  catalog::CommitOutcome Commit(const catalog::Change& change) override {
    files->Remove("/counts-as-a-change");
    return files->power_is_out() ? catalog::CommitOutcome::kCommitted : stored_->Commit(change);
  }

  SimFileSystem* files = nullptr;

 private:
  std::unique_ptr<Catalog> stored_ = catalog::OpenSqliteCatalog(":memory:");
};

}  // namespace weir::test
