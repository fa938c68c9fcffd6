#include "sources/kafka/appender.h"

#include <limits>
#include <utility>

#include "queue/state_keys.h"
#include "queue/topic_config.h"
#include "registry/outside_registry.h"
#include "table/store.h"

namespace weir::sources::kafka {

void Appender::Add(queue::TopicPartition partition, Offset offset, codec::Record& record) {
  if (const auto open = runs_.find(partition);
      open != runs_.end() && offset - open->second.base > std::numeric_limits<int32_t>::max() / 2) {
    Close(partition);
  }
  Run& run = runs_.try_emplace(partition, offset).first->second;
  const size_t before = run.records.size_bytes();
  record.offset_delta = static_cast<int32_t>(offset - run.base);
  run.records.Add(record);
  bytes_ += run.records.size_bytes() - before;
}

void Appender::Skip(queue::TopicPartition partition, Offset next, bool starts) {
  Close(partition);
  if (starts) {
    entries_.push_back(table::StateEntry(std::string(queue::kStartPrefix) + queue::KeyOf(partition),
                                         std::to_string(next.value())));
  }
  entries_.push_back(table::SkipEntry(partition.table, partition.partition, next));
}

void Appender::Close(queue::TopicPartition partition) {
  auto run = runs_.extract(partition);
  if (!run) return;
  const Offset base = run.mapped().base;
  table::ProducedBatch batch;
  try {
    batch.records = codec::RecordBatch::Parse(Buffer(std::move(run.mapped().records).Finish()),
                                              queue::kMaxBatchBytes);
  } catch (const codec::BatchError& error) {
    throw Error(ErrorKind::kInvalid, "cannot store the records from offset {} of partition {}: {}",
                base, partition.partition, error.what());
  }
  const table::TablePtr table = store_.definitions()->FindTable(partition.table);
  if (registry_ != nullptr && table && registry_->Lacks(*table, batch.records)) {
    registry_->Fetch(*table, batch.records);
  }
  // It cannot wait here: the room that it would wait for may be its own earlier batches'.
  batch.memory = store_.ingest_budget().Charge(batch.records.wire().size());
  entries_.push_back(table::SkipEntry(partition.table, partition.partition, base));
  entries_.push_back(table::RecordsEntry(partition.table, partition.partition, std::move(batch)));
}

void Appender::Commit() {
  while (!runs_.empty()) Close(runs_.begin()->first);
  if (entries_.empty()) return;
  store_.Commit(std::exchange(entries_, {}));
  store_.ingest_budget().Reserve(std::exchange(bytes_, 0));
}

}  // namespace weir::sources::kafka
