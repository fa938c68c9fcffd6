#include "table/retention.h"

#include <arrow/record_batch.h>

#include "table/batches.h"
#include "table/stored_records.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::table {
namespace {

// Well within what one transaction may hold on the smallest server.
constexpr int64_t kExpiredRowsPerCommit = 64 * 1024;

class Expiry {
 public:
  Expiry(Store& store, TablePtr table, Timestamp cutoff, const std::function<bool()>& go_on)
      : store_(store), table_(std::move(table)), cutoff_(ToMicros(cutoff)), go_on_(go_on) {}

  // Each turn reads the table anew, so that a keyed row is judged as it is at its commit's version.
  int64_t Run() {
    int64_t total = 0;
    do {
      Transaction transaction(store_);
      transaction.ActAsOwner();
      found_ = 0;
      for (const Side side : {Side::kRows, Side::kErrors}) {
        for (const Source& source : table_->Read(transaction.pin(), side).sources) {
          if (found_ < kExpiredRowsPerCommit && MayHaveAny(source)) {
            DeleteFrom(source, side, transaction);
          }
        }
      }
      try {
        transaction.Commit();
      } catch (const WriteConflict&) {
        break;  // The next call finds the rest.
      }
      total += found_;
    } while (found_ >= kExpiredRowsPerCommit && (!go_on_ || go_on_()));
    return total;
  }

 private:
  bool MayHaveAny(const Source& source) const {
    if (source.hidden && std::ssize(*source.hidden) == source.row_count) return false;
    if (!source.file) return true;
    const auto times =
        iceberg::IntegerBoundsOf(*source.file, SystemField(SystemColumn::kTimestamp).id);
    return !times || times->min < cutoff_;
  }

  void DeleteFrom(const Source& source, Side side, Transaction& transaction) {
    const codec::Layout layout = table_->CurrentLayout(side);
    const bool by_key = side == Side::kRows && table_->key() != nullptr;
    const BatchStream next = ReadVisible(source, layout);
    while (found_ < kExpiredRowsPerCommit) {
      const Batch rows = next();
      if (!rows) break;
      std::vector<int32_t> old;
      const auto times = Int64Column(*rows, layout.schema->IndexOf(SystemColumn::kTimestamp));
      for (int32_t row = 0; row < std::ssize(times) && found_ < kExpiredRowsPerCommit; ++row) {
        if (times[row] >= cutoff_) continue;
        old.push_back(row);
        ++found_;
      }
      if (old.empty()) continue;
      const Batch expired = Take(rows, old);
      by_key ? EraseKeys(layout.schema, expired, transaction)
             : DeleteIds(IdsOf(*expired, *layout.schema), transaction);
    }
  }

  void EraseKeys(const SchemaPtr& schema, const Batch& rows, Transaction& transaction) const {
    const Batch columns = Project(*rows, arrow::schema(ToArrow(schema->columns())));
    const std::vector kinds(rows->num_rows(), codec::ChangeKind::kErase);
    transaction.Change(table_, {schema, columns, kinds}, Basis::kRead);
  }

  void DeleteIds(std::span<const RowId> ids, Transaction& transaction) const {
    if (table_->key() == nullptr && table_->definition()->history_retention.count() == 0) {
      transaction.Discard(table_, ids);
    } else {
      transaction.Delete(table_, ids);
    }
  }

  Store& store_;
  const TablePtr table_;
  const int64_t cutoff_;
  const std::function<bool()>& go_on_;
  int64_t found_ = 0;  // In this turn.
};

}  // namespace

int64_t DeleteExpiredRows(Store& store, const TablePtr& table, const std::function<bool()>& go_on) {
  const auto retention = table->definition()->retention;
  if (!retention) return 0;
  return Expiry(store, table, store.clock().Now() - *retention, go_on).Run();
}

}  // namespace weir::table
