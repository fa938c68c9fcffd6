#include "queue/lag.h"

#include "queue/groups.h"
#include "table/table.h"

namespace weir::queue {

std::vector<ConsumerLag> ListLags(Queue& queue) {
  const auto definitions = queue.store().definitions();
  std::vector<ConsumerLag> lags;
  for (const GroupSummary& group : queue.groups().List()) {
    for (const auto& [id, committed] : queue.groups().offsets().Of(group.name)) {
      const table::TablePtr table = definitions->FindTable(id.table);
      const std::optional<Extent> extent = queue.ExtentOf(id);
      if (table == nullptr || !extent) continue;
      lags.push_back({group.name, std::string(group.state), static_cast<int64_t>(group.members),
                      table->topic(), id.partition, committed.offset, extent->end});
    }
  }
  return lags;
}

}  // namespace weir::queue
