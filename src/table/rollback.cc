#include "table/rollback.h"

#include <arrow/array/array_base.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/text.h"
#include "base/unwrap.h"
#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/keyed/applier.h"
#include "table/reparse.h"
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
    RequireNoReparseAfter(version);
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
  codec::DecoderState DecoderNow() const {
    return table_->flusher().contents().Current()->decoding->decoder;
  }

  // A record that was decoded again has the version of that, and would pass for one that came then.
  void RequireNoReparseAfter(Version version) const {
    const codec::DecoderState state = DecoderNow();
    const auto noted = state.notes.find(kReparsedAtNote);
    if (noted == state.notes.end() || ParseInteger(noted->second) <= version.value()) return;
    throw Error(ErrorKind::kInvalid,
                "{} was reparsed at version {}, and cannot be rolled back to before that",
                table_->name(), noted->second);
  }

  // Under today's columns a record may fit otherwise than it did, or not at all.
  bool DecodesAs(const codec::RecordBatch& records, const Batch& rows) const {
    int64_t alike = 0;
    codec::Decoder trial(DecoderNow(), [&](const codec::Decoded& decoded) {
      if (decoded.side != codec::Side::kRows) return;
      const Batch old =
          codec::Conform(rows->Slice(alike, decoded.rows->num_rows()), layout_, decoded.layout);
      for (int column = 0; column < std::ssize(decoded.layout.schema->columns()); ++column) {
        const auto exactly = arrow::EqualOptions::Defaults().nans_equal(true);
        if (!old->column(column)->Equals(decoded.rows->column(column), exactly)) return;
      }
      alike += decoded.rows->num_rows();
    });
    trial.Add(records, {.version = transaction_.version()});
    trial.Finish();
    return alike == rows->num_rows();
  }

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
    if (const auto followers = transaction_.definitions()->FollowersOf(table_->id());
        !followers.empty()) {
      throw Error(ErrorKind::kInvalid,
                  "{} cannot get deleted rows back, since {} follows it and would take them twice",
                  table_->name(), followers.front()->name());
    }
    StoredRecords stored(layout_, rows);
    const auto count = static_cast<int32_t>(rows->num_rows());
    for (int32_t first = 0, end = 0; first < count; first = end) {
      const PartitionId partition = PartitionOf(stored.IdOf(first));
      const bool are_records = stored.HasRecord(first);
      size_t bytes = 0;
      for (; end < count && PartitionOf(stored.IdOf(end)) == partition &&
             stored.HasRecord(end) == are_records && bytes < kRestoredBatchBytes;
           ++end) {
        if (are_records) bytes += stored.Render(end, 0).value.value_or("").size();
      }
      are_records ? AppendRecords(stored, rows, first, end) : AppendRows(rows, first, end);
    }
  }

  // Halves the run until it has singled out the records that would decode differently.
  void AppendRecords(StoredRecords& stored, const Batch& rows, int32_t first, int32_t end) {
    codec::RecordBatchBuilder builder;
    for (int32_t row = first; row < end; ++row) builder.Add(stored.Render(row, row - first));
    const codec::RecordBatch records = ToRecords(std::move(builder));
    if (DecodesAs(records, rows->Slice(first, end - first))) {
      return transaction_.InsertRecords(table_, records, PartitionOf(stored.IdOf(first)));
    }
    if (end - first == 1) return AppendRows(rows, first, end);
    AppendRecords(stored, rows, first, std::midpoint(first, end));
    AppendRecords(stored, rows, std::midpoint(first, end), end);
  }

  void AppendRows(const Batch& rows, int32_t first, int32_t end) {
    transaction_.Insert(table_, layout_.schema, WithEnvelopes(*rows->Slice(first, end - first)));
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
