// Gives records back from a table's rows: tail and lake, `t` and `t$errors` alike.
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

#include "queue/partitions.h"
#include "queue/row_index.h"
#include "queue/shared_cache.h"
#include "queue/types.h"
#include "table/store.h"

namespace weir::queue {

// Of both sides, at the latest version. Throws kNotFound.
std::vector<table::Source> SourcesOf(table::Store& store, TableId table);

class Replay {
 public:
  Replay(table::Store& store, size_t cache_bytes);

  // One batch from the start of `range`, which passes `max_bytes` by no more than a record, or a
  // gap marker, or both. Nothing only if it would have to decode a row group and may not.
  std::optional<Batches> Read(TopicPartition partition, const SettledRange& range, size_t max_bytes,
                              bool may_decode);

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

  // By partition, first offset, the table's last delete and the size asked for.
  SharedCache<std::tuple<TopicPartition, Offset, Version, size_t>, Rendered> rendered_;
};

}  // namespace weir::queue
