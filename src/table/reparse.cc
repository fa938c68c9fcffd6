#include "table/reparse.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>

#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/keyed/cells.h"
#include "table/keyed/retry.h"
#include "table/stored_records.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kReparsedBatchBytes = 1_MiB;

std::string CellsOf(const std::vector<codec::ColumnView>& columns, int64_t row) {
  std::string cells;
  for (const codec::ColumnView& column : columns) AppendCell(column, row, cells);
  return cells;
}

// Tries a plain table's records on a decoder of its own, and writes those that come out
// differently.
class Reparser {
 public:
  Reparser(Transaction& transaction, TablePtr table, ReparseCounts& counts)
      : transaction_(transaction),
        table_(std::move(table)),
        counts_(counts),
        trial_(table_->flusher().contents().Current()->decoding->decoder,
               [this](codec::Decoded decoded) { decoded_.push_back(std::move(decoded)); }) {}

  void Add(Side side, const codec::Layout& layout, const Batch& rows) {
    Stored stored{side, layout, rows, StoredRecords(layout, rows)};
    std::vector<int32_t> order = stored.records.order();
    std::erase_if(order, [&](int32_t row) { return !stored.records.HasRecord(row); });
    for (std::span<const int32_t> rest = order; !rest.empty();) {
      const size_t count = Try(stored, rest);
      Write(stored.records, FindDifferent(stored, rest.first(count)));
      rest = rest.subspan(count);
    }
  }

 private:
  struct Stored {
    Side side;
    const codec::Layout& layout;
    const Batch& rows;
    StoredRecords records;
  };

  // Decodes as many of the first as make one batch, and returns how many that is.
  size_t Try(Stored& stored, std::span<const int32_t> rows) {
    const RowId first = stored.records.IdOf(rows.front());
    codec::RecordBatchBuilder batch;
    for (const int32_t row : rows) {
      const int64_t delta = stored.records.IdOf(row) - first;  // Vast, in another partition.
      if (delta > std::numeric_limits<int32_t>::max()) break;
      batch.Add(stored.records.Render(row, static_cast<int32_t>(delta)));
      if (batch.size_bytes() >= kReparsedBatchBytes) break;
    }
    const auto count = static_cast<size_t>(batch.record_count());
    decoded_.clear();
    trial_.Add(ToRecords(std::move(batch)),
               {PartitionOf(first), OffsetOf(first), transaction_.version()});
    trial_.Finish();
    return count;
  }

  // Of `tried`, by rising id.
  std::vector<int32_t> FindDifferent(const Stored& stored, std::span<const int32_t> tried) {
    const auto id_of = [&](int32_t row) { return stored.records.IdOf(row); };
    std::vector<int32_t> different;
    for (const codec::Decoded& decoded : decoded_) {
      const Schema& schema = *decoded.layout.schema;
      std::vector<int32_t> places;
      for (const RowId id : IdsOf(*decoded.rows, schema)) {
        places.push_back(*std::ranges::lower_bound(tried, id, {}, id_of));
      }
      const bool fits = decoded.side == codec::Side::kRows;
      if (fits != (stored.side == Side::kRows)) {
        (fits ? counts_.recovered : counts_.refused) += std::ssize(places);
        different.insert(different.end(), places.begin(), places.end());
        continue;
      }
      const Batch old = codec::Conform(Take(stored.rows, places), stored.layout, decoded.layout);
      const auto before = codec::ViewColumns(schema, *old);
      const auto after = codec::ViewColumns(schema, *decoded.rows);
      for (int64_t row = 0; row < old->num_rows(); ++row) {
        if (CellsOf(before, row) == CellsOf(after, row)) continue;
        different.push_back(places[row]);
        if (fits) ++counts_.changed;
      }
    }
    std::ranges::sort(different, {}, id_of);
    return different;
  }

  void Write(StoredRecords& records, std::span<const int32_t> rows) {
    if (rows.empty()) return;
    const RowId first = records.IdOf(rows.front());
    codec::RecordBatchBuilder batch(OffsetOf(first));
    for (const int32_t row : rows) {
      batch.Add(records.Render(row, static_cast<int32_t>(records.IdOf(row) - first)));
    }
    transaction_.Reparse(table_, PartitionOf(first), Buffer(std::move(batch).Finish()));
  }

  Transaction& transaction_;
  const TablePtr table_;
  ReparseCounts& counts_;
  std::vector<codec::Decoded> decoded_;
  codec::Decoder trial_;
};

}  // namespace

void Reparse(Transaction& transaction, const TablePtr& table, ReparseCounts& counts,
             const std::function<void()>& check) {
  const auto definition = table->definition();
  if (definition->is_lake() || (!definition->owner.empty() && definition->declared)) {
    definition->RequireWritable();
  }
  if (table->key() != nullptr) return RetryErrors(transaction, table, counts, check);

  // Oldest first, so that columns are inferred in the order in which their fields came.
  std::vector<std::pair<Side, Source>> sources;
  for (const Side side : {Side::kRows, Side::kErrors}) {
    for (Source& source : transaction.Read(table, side).sources) {
      sources.emplace_back(side, std::move(source));
    }
  }
  std::ranges::stable_sort(sources, {},
                           [](const auto& one) { return one.second.bounds.min_version; });

  Reparser reparser(transaction, table, counts);
  for (const auto& [side, source] : sources) {
    const BatchStream next = ReadVisible(source, source.layout);
    while (const Batch rows = next()) {
      check();
      reparser.Add(side, source.layout, rows);
    }
  }
}

}  // namespace weir::table
