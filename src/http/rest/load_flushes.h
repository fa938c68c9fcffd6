// Flushes a table for an engine that loads it, no more often than its `lake_freshness` asks.
//
// After Flush() the lake holds all that was acknowledged that long before the call. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "table/table.h"

namespace weir::http {

class LoadFlushes {
 public:
  explicit LoadFlushes(const Clock& clock) : clock_(clock) {}

  // Throws as Table::Flush does.
  void Flush(table::Table& table, table::Side side);

 private:
  const Clock& clock_;

  // When the last flush that succeeded began. Forgetting one only costs a flush.
  std::mutex mutex_;
  std::map<std::pair<TableId, table::Side>, Timestamp> began_;
};

}  // namespace weir::http
