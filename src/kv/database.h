// The RocksDB that holds all caches under `state/`: key indexes and the state of views.
//
// Nothing here is the only copy of anything. A database that is missing or damaged starts empty.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/units.h"

namespace weir::kv {

class Map;

struct DatabaseOptions {
  // If empty, the files are kept in memory, for tests.
  std::string directory;

  // For all that RocksDB holds: blocks, indexes, filters and memtables. Not for the maps' buffers.
  size_t memory_bytes = 64_MiB;
};

// Opens RocksDB only when first needed. Thread-safe. Outlives its maps.
class Database {
 public:
  explicit Database(DatabaseOptions options);
  ~Database();

  // Empty if there is none of that name. One name has one Map at a time. Names start with their
  // owner's and a slash: "table/...".
  std::unique_ptr<Map> Open(const std::string& name);

  std::vector<std::string> Names();

  // Of a map that is not open. Does nothing if there is none.
  void Remove(const std::string& name);

  // As Remove(), and no file keeps any of its keys or values.
  void Erase(const std::string& name);

  // Rewrites all that is saved, so that no file keeps a value that was replaced or erased.
  void Compact();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::kv
