// Another engine, which writes to a table of one BIGINT column through an EngineCatalog.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/foreign/manifest.h"
#include "table/lake/engine_catalog.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::test {

class LakeEngine {
 public:
  LakeEngine(table::Store& store, TableName name);

  void CreateLakeTable();
  table::TablePtr table() const;

  // These write a file, for Commit().
  iceberg::ForeignEntry Rows(const std::vector<int64_t>& values);
  iceberg::ForeignEntry EqualityDeletes(const std::vector<int64_t>& values);
  iceberg::ForeignEntry PositionDeletes(const iceberg::ForeignEntry& rows, int64_t position);

  void Commit(iceberg::ForeignEntry file);

  // Sorted.
  std::vector<int64_t> Values(const table::Pin& pin) const;
  std::vector<int64_t> Values() const { return Values(store_.PinLatest()); }

 private:
  iceberg::TableMetadata Load() const;
  std::string NewLocation(std::string_view ending) const;

  table::Store& store_;
  table::EngineCatalog catalog_;
  const TableName name_;
};

}  // namespace weir::test
