#include "http/rest/load_flushes.h"

#include "table/lake_freshness.h"

namespace weir::http {

void LoadFlushes::Flush(table::Table& table, table::Side side) {
  const std::chrono::microseconds freshness = table::LakeFreshnessOf(*table.definition());
  if (freshness.count() == 0) return table.Flush(side);

  const std::pair key(table.id(), side);
  const Timestamp now = clock_.Now();
  {
    const std::lock_guard lock(mutex_);
    const auto last = began_.find(key);
    if (last != began_.end() && last->second <= now && now - last->second < freshness) return;
  }
  table.Flush(side);

  const std::lock_guard lock(mutex_);
  if (began_.size() >= table::kMaxTables) began_.clear();
  began_[key] = now;
}

}  // namespace weir::http
