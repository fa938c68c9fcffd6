#include "table/keyed/retry.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <unordered_map>

#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/keyed/keyed_step.h"
#include "table/stored_records.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kRetriedBatchBytes = 1_MiB;
constexpr size_t kMaxRetriedKeys = 1'000'000;

// Whether a record that comes late would replace what came after it.
bool MergesByArrival(const KeyDefinition& key) {
  return key.sequence.empty() && key.sequence_groups.empty();
}

class Retry {
 public:
  Retry(Transaction& transaction, TablePtr table, std::function<void()> check)
      : transaction_(transaction),
        table_(std::move(table)),
        check_(std::move(check)),
        errors_(transaction.Read(table_, Side::kErrors)) {
    std::ranges::stable_sort(errors_.sources, {},
                             [](const Source& source) { return source.bounds.min_version; });
  }

  void Run(ReparseCounts& counts) {
    const std::shared_ptr<void> hold = table_->HoldHistory(table_->history_start());
    if (MergesByArrival(*table_->key())) FindLastChanges();
    codec::RecordBatchBuilder batch;
    const auto insert = [&] {
      if (batch.record_count() == 0) return;
      transaction_.InsertRecords(table_,
                                 ToRecords(std::exchange(batch, codec::RecordBatchBuilder())));
    };
    VisitFitting([&](const Fitting& fitting) {
      if (IsSuperseded(fitting)) return void(++counts.superseded);
      ++counts.recovered;
      codec::Record record = fitting.record;
      record.offset_delta = batch.record_count();
      batch.Add(record);
      transaction_.Delete(table_, {&fitting.id, 1});
      if (batch.size_bytes() >= kRetriedBatchBytes) insert();
    });
    insert();
  }

 private:
  struct Fitting {
    const codec::Record& record;
    RowId id;
    Version version;
    std::vector<std::string> keys;  // Those that it changes.
  };

  void VisitFitting(const std::function<void(const Fitting&)>& visit) const {
    std::vector<std::string> keys;
    bool fits = true;
    codec::ChangeDecoder decoder(
        table_->flusher().contents().Current()->decoding->decoder, RulesOf(*table_->key()),
        [&](const codec::Changes& changes) {
          VisitKeys(*table_->key(), changes, [&](std::string_view key) { keys.emplace_back(key); });
        },
        [&](const codec::Decoded&) { fits = false; });
    for (const Source& source : errors_.sources) {
      const BatchStream next = ReadVisible(source, errors_.layout);
      while (const Batch rows = next()) {
        check_();
        StoredRecords stored(errors_.layout, rows);
        const auto versions = VersionsOf(*rows, errors_.layout);
        for (const int32_t row : stored.order()) {
          const codec::Record& record = stored.Render(row, 0);
          codec::RecordBatchBuilder alone;
          alone.Add(record);
          decoder.Add(ToRecords(std::move(alone)), {.version = transaction_.version()});
          decoder.Finish();
          if (fits) visit({record, stored.IdOf(row), Version(versions[row]), keys});
          keys.clear();
          fits = true;
        }
      }
    }
  }

  static std::span<const int64_t> VersionsOf(const arrow::RecordBatch& rows,
                                             const codec::Layout& layout) {
    return Int64Column(rows, layout.schema->IndexOf(SystemColumn::kVersion));
  }

  // A key whose last change is older than the table's history counts as changed at its start.
  void FindLastChanges() {
    const Version start = table_->history_start();
    Version oldest = transaction_.version();
    VisitFitting([&](const Fitting& fitting) {
      oldest = std::min(oldest, fitting.version - 1);
      for (const std::string& key : fitting.keys) last_changes_.emplace(key, start);
      if (last_changes_.size() <= kMaxRetriedKeys) return;
      throw Error(ErrorKind::kOverLimit,
                  "REPARSE of a keyed table takes at most {} keys; delete some of {}$errors",
                  kMaxRetriedKeys, table_->name());
    });
    const Scan log = table_->ChangeLog(std::max(oldest, start), transaction_.pin());
    for (const Source& source : log.sources) {
      const BatchStream next = ReadVisible(source, log.layout);
      while (const Batch rows = next()) {
        check_();
        auto version = VersionsOf(*rows, log.layout).begin();
        VisitKeys(*table_->key(), {log.layout.schema, rows}, [&](std::string_view key) {
          const Version changed(*version++);
          const auto last = last_changes_.find(std::string(key));
          if (last != last_changes_.end()) last->second = std::max(last->second, changed);
        });
      }
    }
  }

  // A change of the record's own version may have come after it.
  bool IsSuperseded(const Fitting& fitting) const {
    return std::ranges::any_of(fitting.keys, [&](const std::string& key) {
      const auto last = last_changes_.find(key);
      return last != last_changes_.end() && last->second >= fitting.version;
    });
  }

  Transaction& transaction_;
  const TablePtr table_;
  const std::function<void()> check_;
  Scan errors_;
  std::unordered_map<std::string, Version> last_changes_;
};

}  // namespace

void RetryErrors(Transaction& transaction, const TablePtr& table, ReparseCounts& counts,
                 const std::function<void()>& check) {
  transaction.ActAsOwner();  // A table that follows another takes only its own records here.
  if (const std::optional<TableId> source = table->key()->source) {
    transaction.BeforeCommit(transaction.definitions()->FindTable(*source), [] {});
  }
  transaction.BeforeCommit(table, [&transaction, table, &counts, check] {
    transaction.Refresh();
    Retry(transaction, table, check).Run(counts);
  });
}

}  // namespace weir::table
