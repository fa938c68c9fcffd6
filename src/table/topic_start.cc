#include "table/topic_start.h"

#include "base/text.h"
#include "table/store.h"

namespace weir::table {

Offset TopicStart(const Store& store, TableId table, PartitionId partition) {
  const auto stored = store.GetState(fmt::format("{}{}/{}", kTopicStartKeys, table, partition));
  return stored ? Offset(ParseInteger(*stored).value()) : Offset();
}

}  // namespace weir::table
