// SQL over a Store, by an embedded DuckDB that can reach no file but the tables' and its own spill.
#pragma once

#include <memory>
#include <string>

#include "base/units.h"
#include "sql/session.h"

namespace weir::table {
class Store;
}
namespace weir::queue {
class Queue;
}

namespace weir::sql {

struct EngineOptions {
  size_t memory_bytes = 1_GiB;
  size_t threads = 2;

  // Where queries larger than their memory spill.
  std::string spill_directory;
};

// Thread-safe. Outlives its sessions.
class Engine {
 public:
  Engine(table::Store& store, queue::Queue& queue, const EngineOptions& options);
  ~Engine();

  std::unique_ptr<Session> Connect();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::sql
