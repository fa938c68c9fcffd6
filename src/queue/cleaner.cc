#include "queue/cleaner.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "cluster/cluster.h"
#include "queue/cursor.h"
#include "table/files/upkeep.h"
#include "table/retention.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::queue {
namespace {

// More keys than fit take more passes.
constexpr size_t kMaxKeyMapBytes = 32_MiB;
constexpr size_t kKeyOverheadBytes = 96;

constexpr size_t kDeletesPerCommit = 256 * 1024;

int64_t MillisBetween(Timestamp earlier, Timestamp later) {
  return ToMillis(later) - ToMillis(earlier);
}

}  // namespace

void Cleaner::Run() {
  const auto definitions = queue_.store().definitions();
  const auto is_mine = [&](TableId table) {
    return definitions->FindTable(table) != nullptr &&
           queue_.store().cluster().IsMine(table::UpkeepOf(table));
  };
  std::erase_if(progress_, [&](const auto& entry) { return !is_mine(entry.first.table); });
  std::erase_if(rows_expired_at_, [&](const auto& entry) { return !is_mine(entry.first); });
  for (const table::TablePtr& table : definitions->Topics()) {
    if (!is_mine(table->id())) continue;
    try {
      Clean(table);
      ExpireRows(table);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kNotFound) continue;
      LogWarning("cannot apply the cleanup policy of {}: {}", table->topic(), error.what());
    }
  }
}

void Cleaner::Clean(const table::TablePtr& table) {
  const auto definition = table->definition();
  if (definition->topic_config.empty() && !definition->retention) return;
  // A keyed table's policy is `compact` unless another is set, and it compacts by itself.
  if (table->key() != nullptr && !definition->topic_config.contains("cleanup.policy")) return;
  TopicConfig config(definition->topic_config);
  if (definition->retention) {
    const int64_t rows_ms = definition->retention->count() / 1000;
    config.retention_ms = std::min(config.retention_ms.value_or(rows_ms), rows_ms);
  }
  for (PartitionId index; index.value() < definition->partitions && !stopping_; ++index) {
    Retain(*table, {table->id(), index}, config);
    if (config.compacts && table->key() == nullptr) Compact(table, {table->id(), index}, config);
  }
}

// Each pass leaves a delete file, so it waits for a hundredth of the table to have aged.
void Cleaner::ExpireRows(const table::TablePtr& table) {
  const auto retention = table->definition()->retention;
  if (!retention) return;
  Timestamp& last = rows_expired_at_[table->id()];
  const auto spacing = std::min<std::chrono::microseconds>(*retention / 100, std::chrono::hours(1));
  if (std::chrono::abs(Now() - last) < spacing) return;
  table::DeleteExpiredRows(queue_.store(), table, [this] { return !stopping_; });
  last = Now();
}

void Cleaner::Retain(table::Table& table, TopicPartition partition, const TopicConfig& config) {
  const Extent extent = queue_.ExtentOf(partition).value_or(Extent());
  if (extent.start == extent.stable) return;
  Offset start = extent.start;
  if (config.retention_ms) {
    const int64_t oldest_ms = ToMillis(Now()) - *config.retention_ms;
    const auto first_kept = queue_.FindTime(partition, oldest_ms, Isolation::kReadCommitted);
    start = first_kept ? first_kept->offset : extent.stable;
  }
  if (config.retention_bytes) {
    // Partitions share files, so each record counts as the table's average.
    const table::TableStats stats = table.Stats();
    const int64_t rows = std::max<int64_t>(stats.rows + stats.error_rows, 1);
    const int64_t row_bytes = std::max<int64_t>((stats.file_bytes + stats.tail_bytes) / rows, 1);
    start = std::max(start, extent.stable - *config.retention_bytes / row_bytes);
  }
  if (start > extent.start) queue_.Truncate(partition, start);
}

void Cleaner::Compact(const table::TablePtr& table, TopicPartition partition,
                      const TopicConfig& config) {
  const Extent extent = queue_.ExtentOf(partition).value_or(Extent());
  const Timestamp now = Now();
  Progress& progress = progress_[partition];
  progress.clean_end = std::max(progress.clean_end, extent.start);

  const auto dirty = static_cast<double>(extent.stable - progress.clean_end);
  if (dirty > 0 && !progress.dirty_since) progress.dirty_since = now;
  const bool dirty_enough =
      dirty > 0 &&
      (dirty >= config.min_dirty_ratio * (dirty + static_cast<double>(progress.clean_records)) ||
       MillisBetween(*progress.dirty_since, now) >= config.max_compaction_lag_ms);
  const bool tombstones_due =
      progress.tombstones_seen &&
      MillisBetween(*progress.tombstones_seen, now) >= config.delete_retention_ms;
  if (!dirty_enough && !tombstones_due) return;

  // With no lag asked for, a record from the future is as ready as any.
  const int64_t before_ms = config.min_compaction_lag_ms > 0
                                ? ToMillis(now) - config.min_compaction_lag_ms
                                : std::numeric_limits<int64_t>::max();
  const LatestOffsets latest = MapKeys(partition, progress.clean_end, extent.stable, before_ms);
  if (latest.end == progress.clean_end && !tombstones_due) return;

  const Kept kept = DeleteSuperseded(table, partition, latest,
                                     tombstones_due ? progress.tombstones_end : Offset());
  progress.clean_end = latest.end;
  progress.clean_records = kept.records;
  if (latest.end == extent.stable) progress.dirty_since.reset();
  if (tombstones_due || !progress.tombstones_seen) {
    progress.tombstones_end = latest.end;
    progress.tombstones_seen = kept.tombstones ? std::optional(now) : std::nullopt;
  }
}

Cleaner::LatestOffsets Cleaner::MapKeys(TopicPartition partition, Offset from, Offset limit,
                                        int64_t before_ms) {
  LatestOffsets latest{.end = limit};
  size_t bytes = 0;
  const auto map = [&](PartitionId, Offset offset, const codec::Record& record) {
    if (offset >= latest.end) return;
    if (record.timestamp_ms > before_ms || bytes > kMaxKeyMapBytes) {
      latest.end = offset;
    } else if (record.key &&
               latest.by_key.insert_or_assign(std::string(*record.key), offset).second) {
      bytes += record.key->size() + kKeyOverheadBytes;
    }
  };
  while (from < latest.end && !stopping_) from = VisitRecords(queue_, partition, from, map);
  return latest;
}

// In offset order, so that a tombstone never goes before the values that it hides.
Cleaner::Kept Cleaner::DeleteSuperseded(const table::TablePtr& table, TopicPartition partition,
                                        const LatestOffsets& latest, Offset tombstones_end) {
  Kept kept;
  std::vector<table::RowId> doomed;
  const auto judge = [&](PartitionId, Offset offset, const codec::Record& record) {
    if (offset >= latest.end) return;
    const auto found =
        record.key ? latest.by_key.find(std::string(*record.key)) : latest.by_key.end();
    const bool tombstone = record.key && !record.value;
    if ((found != latest.by_key.end() && found->second > offset) ||
        (tombstone && offset < tombstones_end)) {
      doomed.push_back(table::MakeRowId(partition.partition, offset));
    } else {
      ++kept.records;
      kept.tombstones |= tombstone;
    }
  };
  Offset from = queue_.ExtentOf(partition).value_or(Extent()).start;
  while (from < latest.end && !stopping_) {
    from = VisitRecords(queue_, partition, from, judge);
    if (doomed.size() >= kDeletesPerCommit || (from >= latest.end && !doomed.empty())) {
      table::Transaction transaction(queue_.store());
      transaction.Discard(table, std::exchange(doomed, {}));
      transaction.Commit();
    }
  }
  return kept;
}

}  // namespace weir::queue
