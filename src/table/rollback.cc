#include "table/rollback.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/unwrap.h"
#include "table/batches.h"
#include "table/keyed/applier.h"
#include "table/row_locator.h"
#include "table/stored_records.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kRestoredBatchBytes = 1_MiB;

// Beyond this, a key that gets its row back is deleted first, which consumers see.
constexpr size_t kMaxRememberedKeyBytes = 32_MiB;
constexpr size_t kBytesPerRememberedKey = 64;

class Rollback {
 public:
  Rollback(Transaction& transaction, TablePtr table, const std::function<void()>& check)
      : transaction_(transaction),
        table_(std::move(table)),
        check_(check),
        layout_(table_->CurrentLayout(Side::kRows)) {
    table_->definition()->RequireWritable();
  }

  // A row that is in both, by its id, stays as it is.
  void Run(const Scan& now, const Scan& then, Version version) {
    const RowLocator ids_now = Locate(now);
    const RowLocator ids_then = Locate(then);
    if (table_->key() != nullptr) {
      VisitOthers(then, ids_now, [&](const Batch& rows) { RememberKeys(rows); });
      VisitOthers(now, ids_then, [&](const Batch& rows) { Erase(rows); });
      VisitOthers(then, ids_now, [&](const Batch& rows) { Change(rows, codec::ChangeKind::kPut); });
    } else {
      VisitOthers(now, ids_then, [&](const Batch& rows) {
        transaction_.Delete(table_, IdsOf(*rows, *layout_.schema));
      });
      VisitOthers(then, ids_now, [&](const Batch& rows) { Append(rows); });
    }
    DeleteErrorsAfter(version);
  }

 private:
  void Visit(const Scan& scan, const codec::Layout& layout,
             const std::function<void(const Batch&)>& visit) const {
    for (const Source& source : scan.sources) {
      const BatchStream next = ReadVisible(source, layout);
      while (const Batch rows = next()) {
        check_();
        visit(rows);
      }
    }
  }

  RowLocator Locate(const Scan& scan) const {
    RowLocator locator;
    Visit(scan, layout_, [&](const Batch& rows) {
      std::vector<RowId> ids = IdsOf(*rows, *layout_.schema);
      std::ranges::sort(ids);
      for (const RowId id : ids) locator.Add(id);
    });
    locator.Finish();
    return locator;
  }

  // The rows that are not among `known`, each batch by rising id.
  void VisitOthers(const Scan& scan, const RowLocator& known,
                   const std::function<void(const Batch&)>& visit) const {
    Visit(scan, layout_, [&](const Batch& rows) {
      std::vector<RowId> ids = IdsOf(*rows, *layout_.schema);
      std::vector<int32_t> order = OrderOf(ids);
      std::ranges::sort(ids);
      for (const RowLocator::Found& found : known.Find(ids)) order[found.index] = -1;
      std::erase(order, -1);
      if (!order.empty()) visit(Take(rows, order));
    });
  }

  void RememberKeys(const Batch& rows) {
    VisitKeys(*table_->key(), {layout_.schema, rows}, [&](std::string_view key) {
      restored_bytes_ += key.size() + kBytesPerRememberedKey;
      if (restored_bytes_ <= kMaxRememberedKeyBytes) restored_.emplace(key);
    });
  }

  void Erase(const Batch& rows) {
    std::vector<int64_t> kept;
    int64_t row = 0;
    VisitKeys(*table_->key(), {layout_.schema, rows}, [&](std::string_view key) {
      if (restored_.contains(std::string(key))) kept.push_back(row);
      ++row;
    });
    Change(Without(rows, kept), codec::ChangeKind::kErase);
  }

  void Change(const Batch& rows, codec::ChangeKind kind) {
    transaction_.Change(table_, {layout_.schema, rows, std::vector(rows->num_rows(), kind)},
                        Basis::kRead);
  }

  void Append(const Batch& rows) {
    StoredRecords stored(layout_, rows);
    const auto count = static_cast<int32_t>(rows->num_rows());
    for (int32_t first = 0, end = 0; first < count; first = end) {
      const PartitionId partition = PartitionOf(stored.IdOf(first));
      const bool are_records = stored.HasRecord(first);
      codec::RecordBatchBuilder records;
      for (; end < count && PartitionOf(stored.IdOf(end)) == partition &&
             stored.HasRecord(end) == are_records && records.size_bytes() < kRestoredBatchBytes;
           ++end) {
        if (are_records) records.Add(stored.Render(end, end - first));
      }
      if (are_records) {
        transaction_.InsertRecords(table_, ToRecords(std::move(records)), partition);
      } else {
        transaction_.Insert(table_, layout_.schema,
                            WithEnvelopes(*rows->Slice(first, end - first)));
      }
    }
  }

  // As Transaction::Insert() takes rows that replace others.
  Batch WithEnvelopes(const arrow::RecordBatch& rows) const {
    using enum SystemColumn;
    std::vector<int> columns(layout_.schema->columns().size());
    std::iota(columns.begin(), columns.end(), 0);
    for (const SystemColumn column : {kPartition, kKey, kHeaders}) {
      columns.push_back(layout_.schema->IndexOf(column));
    }
    return Unwrap(rows.SelectColumns(columns));
  }

  void DeleteErrorsAfter(Version version) {
    const Scan errors = transaction_.Read(table_, Side::kErrors);
    Visit(errors, errors.layout, [&](const Batch& rows) {
      const Schema& schema = *errors.layout.schema;
      const auto versions = Int64Column(*rows, schema.IndexOf(SystemColumn::kVersion));
      const std::vector<RowId> ids = IdsOf(*rows, schema);
      std::vector<RowId> later;
      for (size_t i = 0; i < ids.size(); ++i) {
        if (Version(versions[i]) > version) later.push_back(ids[i]);
      }
      if (!later.empty()) transaction_.Delete(table_, later);
    });
  }

  Transaction& transaction_;
  const TablePtr table_;
  const std::function<void()>& check_;
  const codec::Layout layout_;
  std::unordered_set<std::string> restored_;
  size_t restored_bytes_ = 0;
};

}  // namespace

void RollBack(Transaction& transaction, const TablePtr& table, Version version,
              const std::function<void()>& check) {
  const Delta delta = table->Changes(version, transaction.pin());
  Rollback(transaction, table, check).Run(delta.added, delta.removed, version);
}

void RollBack(Transaction& transaction, const TablePtr& table, Version version, const Scan& rows,
              const std::function<void()>& check) {
  const Scan now = transaction.Read(table, Side::kRows);
  Rollback(transaction, table, check).Run(now, rows, version);
}

}  // namespace weir::table
