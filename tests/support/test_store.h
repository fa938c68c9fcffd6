// A Store on a simulated disk and clock, for the tests of table/ and the parts above it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/sqlite_catalog.h"
#include "codec/record_batch.h"
#include "support/manual_clock.h"
#include "support/sim_file_system.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::test {

inline codec::RecordBatch BatchOf(const std::vector<std::string>& values) {
  codec::RecordBatchBuilder builder;
  for (const std::string& value : values) {
    builder.Add({.offset_delta = builder.record_count(), .timestamp_ms = 1000, .value = value});
  }
  return codec::RecordBatch::Parse(Buffer(std::move(builder).Finish()), 1_GiB);
}

struct TestStore {
  explicit TestStore(table::StoreOptions given = {.background_work = false})
      : options(std::move(given)) {
    options.directory = "/data";
    options.warehouse = "/data/warehouse";
    Restart();
  }

  // As after kill -9: nothing is flushed first.
  void Restart() {
    store.reset();
    store = std::make_unique<table::Store>(files, clock, *catalog, options);
  }

  // Returns the offset of the first.
  Offset Produce(std::string_view topic, const std::vector<std::string>& values,
                 PartitionId partition = {}) const {
    const TableId id = store->FindOrCreateTopic(topic)->id();
    return store->Commit({table::RecordsEntry(id, partition, {BatchOf(values)})}).first_offset;
  }

  table::StoreOptions options;
  SimFileSystem files;
  ManualClock clock;
  std::unique_ptr<catalog::Catalog> catalog = catalog::OpenSqliteCatalog(":memory:");
  std::unique_ptr<table::Store> store;
};

}  // namespace weir::test
