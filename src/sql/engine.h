// SQL over a Store, by an embedded DuckDB that can reach no file but the tables' and its own spill.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/units.h"
#include "sql/report.h"
#include "sql/session.h"

namespace weir::table {
class Store;
}
namespace weir::queue {
class Queue;
}

namespace weir::sql {
namespace duck {
class Database;
}

struct EngineOptions {
  size_t memory_bytes = 1_GiB;
  size_t threads = 2;

  // Where queries larger than their memory spill. If empty, they fail instead.
  std::string spill_directory;

  // Views in the schema `sys`, beside `tables`.
  std::vector<Report> system_views;
};

// Thread-safe. Outlives its sessions.
class Engine {
 public:
  Engine(table::Store& store, queue::Queue& queue, const EngineOptions& options);
  ~Engine();

  std::unique_ptr<Session> Connect();

 private:
  table::Store& store_;
  queue::Queue& queue_;
  std::unique_ptr<duck::Database> database_;
};

}  // namespace weir::sql
