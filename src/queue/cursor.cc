#include "queue/cursor.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <semaphore>

namespace weir::queue {

Offset VisitRecords(Queue& queue, TopicPartition partition, Offset from,
                    const RecordVisitor& visit) {
  const Batches batches =
      queue.Read({.partition = partition, .from = from, .max_bytes = 1_MiB}, Effort::kAny).value();
  for (const ServedBatch& served : batches) {
    // Its size was bounded when it was produced.
    const auto batch = codec::RecordBatch::Parse(served.wire, std::numeric_limits<int32_t>::max());
    if (batch.header().control) continue;
    codec::RecordReader reader(batch);
    while (const codec::Record* record = reader.Next()) {
      const Offset offset = served.base + record->offset_delta;
      if (offset >= from) visit(partition.partition, offset, *record);
    }
  }
  return batches.empty() ? from : batches.back().end;
}

Cursor::Cursor(Queue& queue, TableId table, Start start) : queue_(queue), table_(table) {
  AddPartitions(start);
}

size_t Cursor::Poll(std::chrono::milliseconds max_wait, const RecordVisitor& visit) {
  size_t count = 0;
  const RecordVisitor counted = [&](PartitionId partition, Offset at, const codec::Record& record) {
    ++count;
    visit(partition, at, record);
  };
  const Version seen = queue_.version();
  if (!Advance(counted)) {
    AwaitChange(seen, max_wait);
    Advance(counted);
  }
  return count;
}

void Cursor::AddPartitions(Start start) {
  for (PartitionId next(static_cast<int32_t>(positions_.size()));
       const auto extent = queue_.ExtentOf({table_, next}); ++next) {
    positions_.push_back(start == Start::kBeginning ? extent->start : extent->stable);
  }
}

bool Cursor::Advance(const RecordVisitor& visit) {
  if (!queue_.ExtentOf({.table = table_}))
    throw Error(ErrorKind::kNotFound, "the table was dropped");
  AddPartitions(Start::kBeginning);
  for (size_t tried = 0; tried < positions_.size(); ++tried) {
    const size_t index = turn_++ % positions_.size();
    const TopicPartition partition{table_, PartitionId(static_cast<int32_t>(index))};
    const Offset from =
        std::max(positions_[index], queue_.ExtentOf(partition).value_or(Extent()).start);
    positions_[index] = VisitRecords(queue_, partition, from, visit);
    if (positions_[index] > from) return true;
  }
  return false;
}

void Cursor::AwaitChange(Version seen, std::chrono::milliseconds max_wait) {
  std::vector<TopicPartition> partitions;
  for (PartitionId id; partitions.size() < positions_.size(); ++id) {
    partitions.push_back({table_, id});
  }
  const auto changed = std::make_shared<std::binary_semaphore>(0);
  const auto watch = queue_.Watch(partitions, seen, [changed] { changed->release(); });
  std::ignore = changed->try_acquire_for(max_wait);
}

}  // namespace weir::queue
