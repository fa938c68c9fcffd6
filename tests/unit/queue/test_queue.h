// A Queue on a simulated disk and clock, and ways to write to it and read it back.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/await.h"
#include "queue/cursor.h"
#include "queue/queue.h"
#include "queue/topic_admin.h"
#include "support/test_store.h"

namespace weir::test {

// A record that owns its bytes.
struct Produced {
  std::optional<std::string> value;
  std::optional<std::string> key;
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
  int64_t timestamp_ms = 1000;

  bool operator==(const Produced&) const = default;
};

using Messages = std::vector<std::pair<int64_t, Produced>>;  // With their offsets.

inline std::string WireOf(const std::vector<Produced>& messages) {
  codec::RecordBatchBuilder builder;
  for (const Produced& message : messages) {
    codec::Record record{builder.record_count(), message.timestamp_ms, message.key, message.value};
    for (const auto& [key, value] : message.headers) record.headers.push_back({key, value});
    builder.Add(record);
  }
  return std::move(builder).Finish();
}

inline codec::RecordBatch ParseBatch(std::string wire) {
  return codec::RecordBatch::Parse(Buffer(std::move(wire)), 1_GiB);
}

using weir::Await;

struct TestQueue {
  explicit TestQueue(queue::QueueOptions given = {}) : options(given) {
    options.background_work = false;
    queue = std::make_unique<queue::Queue>(store(), options);
  }

  table::Store& store() const { return *disk.store; }
  table::TablePtr TableOf(queue::TopicPartition id) const {
    return store().definitions()->FindTable(id.table);
  }

  // As after kill -9.
  void Restart() {
    queue.reset();
    disk.Restart();
    queue = std::make_unique<queue::Queue>(store(), options);
  }

  // Its first partition.
  queue::TopicPartition Create(std::string_view topic, int32_t partitions = 1,
                               queue::Settings settings = {}) const {
    return {queue::CreateTopic(store(), topic, partitions, std::move(settings), false).id};
  }

  Offset Produce(queue::TopicPartition to, const std::vector<Produced>& messages) const {
    auto entry = table::RecordsEntry(to.table, to.partition, {ParseBatch(WireOf(messages))});
    return store().Commit({std::move(entry)}).first_offset;
  }

  // Checks that the reader's position gets to the end.
  Messages ReadAll(queue::TopicPartition from, std::optional<Offset> first = {}) const {
    Messages read;
    const auto add = [&](PartitionId, Offset offset, const codec::Record& record) {
      Produced message{std::optional<std::string>(record.value),
                       std::optional<std::string>(record.key),
                       {},
                       record.timestamp_ms};
      for (const auto& [key, value] : record.headers) message.headers.emplace_back(key, value);
      read.emplace_back(offset.value(), std::move(message));
    };
    const queue::Extent extent = queue->ExtentOf(from).value();
    for (Offset at = first.value_or(extent.start); at < extent.stable;) {
      const Offset next = queue::VisitRecords(*queue, from, at, add);
      WEIR_ASSERT(next > at);
      at = next;
    }
    return read;
  }

  // "0=a 2=c", with "null" for a tombstone.
  std::string Show(queue::TopicPartition from) const {
    std::string shown;
    for (const auto& [offset, message] : ReadAll(from)) {
      shown +=
          fmt::format("{}{}={}", shown.empty() ? "" : " ", offset, message.value.value_or("null"));
    }
    return shown;
  }

  queue::QueueOptions options;
  TestStore disk;
  std::unique_ptr<queue::Queue> queue;
};

}  // namespace weir::test
