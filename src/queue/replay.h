// Gives records back from a table's rows: tail and lake alike. A plain table's are in `t` and
// `t$errors`. A keyed table's are in `t$changes`, and in `t` if they are older than its history.
//
// One read merges, in offset order, all sources that overlap one bounded window of offsets.
// Decoded row groups and rendered batches are shared among readers. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/shared_cache.h"
#include "queue/partitions.h"
#include "queue/row_index.h"
#include "queue/types.h"
#include "table/store.h"

namespace weir::queue {

// What a topic's records are rendered from, at the latest version.
struct TopicRows {
  // At least those of the partition from that offset on. Throws kNotFound.
  TopicRows(table::Store& store, TopicPartition partition, Offset from);

  table::TablePtr table;

  // A keyed table's may have one offset twice, as a change and as a row.
  std::vector<table::Source> sources;
};

class Replay {
 public:
  Replay(table::Store& store, size_t cache_bytes);

  // One batch from the start of `range`, which passes `max_bytes` by no more than a record, or a
  // gap marker, or both. Nothing only if it would have to decode a row group and may not.
  std::optional<Batches> Read(TopicPartition partition, const SettledRange& range, size_t max_bytes,
                              bool may_decode, bool envelopes);

  // The same, for a reader that will not be back. Also gives the version of each record.
  Batches ReadOnce(TopicPartition partition, const SettledRange& range, size_t max_bytes,
                   std::vector<Version>& versions);

 private:
  class Merge;

  struct Rendered {
    Batches batches;
    size_t bytes() const { return batches.front().wire.size(); }
  };

  table::Store& store_;

  // A file's location is never reused, so what is cached under it never goes stale.
  SharedCache<std::string, FileIndex> indexes_;
  SharedCache<std::pair<std::string, int>, IndexedRows> row_groups_;

  // By partition, first offset, the table's last delete, and the size and form asked for.
  using RenderedKey = std::tuple<TopicPartition, Offset, Version, size_t, bool>;
  SharedCache<RenderedKey, Rendered> rendered_;
};

}  // namespace weir::queue
