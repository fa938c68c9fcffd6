// Reads the committed records of all of a table's partitions, and waits for more.
//
// Each record comes once, and in offset order within its partition. Not thread-safe.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "codec/record_batch.h"
#include "queue/queue.h"

namespace weir::queue {

// The record is valid during the call.
using RecordVisitor = std::function<void(PartitionId, Offset, const codec::Record&)>;

// Visits about 1 MiB of a partition's committed records from `from` on, and returns the offset to
// go on from, which is `from` only at the end. Blocks.
Offset VisitRecords(Queue& queue, TopicPartition partition, Offset from,
                    const RecordVisitor& visit);

class Cursor {
 public:
  enum class Start { kBeginning, kEnd };

  // Partitions that are added later are read from their beginning.
  Cursor(Queue& queue, TableId table, Start start);

  // Visits about 1 MiB of records, first waiting up to `max_wait` if there are none. Returns how
  // many, which may be 0 before the time is up. Throws kNotFound once the table is dropped.
  size_t Poll(std::chrono::milliseconds max_wait, const RecordVisitor& visit);

 private:
  void AddPartitions(Start start);

  // Whether it moved on in some partition.
  bool Advance(const RecordVisitor& visit);
  void AwaitChange(Version seen, std::chrono::milliseconds max_wait);

  Queue& queue_;
  const TableId table_;
  std::vector<Offset> positions_;
  size_t turn_ = 0;
};

}  // namespace weir::queue
