#include "queue/row_index.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>

#include "base/clock.h"
#include "iceberg/parquet_reader.h"

namespace weir::queue {
namespace {

FieldId IdOf(SystemColumn column) { return SystemField(column).id; }

std::shared_ptr<arrow::Schema> SchemaOf(std::initializer_list<SystemColumn> columns) {
  arrow::FieldVector fields;
  for (const SystemColumn column : columns) fields.push_back(ToArrow(SystemField(column)));
  return arrow::schema(std::move(fields));
}

template <typename Value>
const Value* ValuesOf(const arrow::RecordBatch& batch, SystemColumn column) {
  const int index = batch.schema()->GetFieldIndex(SystemField(column).name);
  return batch.column_data(index)->GetValues<Value>(1);
}

class RowIds {
 public:
  explicit RowIds(const arrow::RecordBatch& batch)
      : partitions_(ValuesOf<int32_t>(batch, SystemColumn::kPartition)),
        offsets_(ValuesOf<int64_t>(batch, SystemColumn::kOffset)) {}

  PartitionId partition(int64_t row) const { return PartitionId(partitions_[row]); }
  Offset offset(int64_t row) const { return Offset(offsets_[row]); }

 private:
  const int32_t* partitions_;
  const int64_t* offsets_;
};

// The first and last offset of each partition in a row group.
using OffsetRanges = std::map<PartitionId, std::pair<Offset, Offset>>;

OffsetRanges RangesIn(iceberg::ParquetReader& reader, int row_group) {
  const auto partitions = reader.Bounds(row_group, IdOf(SystemColumn::kPartition));
  const auto offsets = reader.Bounds(row_group, IdOf(SystemColumn::kOffset));
  if (partitions && offsets && partitions->min == partitions->max) {
    return {{PartitionId(static_cast<int32_t>(partitions->min)),
             {Offset(offsets->min), Offset(offsets->max)}}};
  }
  OffsetRanges ranges;
  auto current = ranges.end();
  const BatchStream stream =
      reader.Read(SchemaOf({SystemColumn::kPartition, SystemColumn::kOffset}), row_group);
  while (const Batch batch = stream()) {
    const RowIds ids(*batch);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const Offset offset = ids.offset(row);
      if (current == ranges.end() || current->first != ids.partition(row)) {
        current = ranges.try_emplace(ids.partition(row), offset, offset).first;
      }
      auto& [first, last] = current->second;
      first = std::min(first, offset);
      last = std::max(last, offset);
    }
  }
  return ranges;
}

// Whether rows that are no earlier in offset and no later in time than this could be the answer.
using Promising = std::function<bool(TimedOffset)>;
using TimeVisitor = std::function<void(TimedOffset)>;

int64_t LatestMillis(const std::optional<iceberg::IntegerBounds>& micros) {
  return micros ? ToMillis(FromMicros(micros->max)) : std::numeric_limits<int64_t>::max();
}

void VisitStream(const TimeSearch& search, const table::Source& source, const BatchStream& stream,
                 int64_t position, const TimeVisitor& visit) {
  while (const Batch batch = stream()) {
    const RowIds ids(*batch);
    const auto* micros = ValuesOf<int64_t>(*batch, SystemColumn::kTimestamp);
    for (int64_t row = 0; row < batch->num_rows(); ++row, ++position) {
      const Offset offset = ids.offset(row);
      if (ids.partition(row) == search.partition && offset >= search.from &&
          offset < search.limit && !IsHidden(source, position)) {
        visit({offset, ToMillis(FromMicros(micros[row]))});
      }
    }
  }
}

void VisitSource(FileSystem& files, const TimeSearch& search, const table::Source& source,
                 const Promising& promising, const TimeVisitor& visit) {
  const FieldId time = IdOf(SystemColumn::kTimestamp);
  const auto times = source.file ? iceberg::IntegerBoundsOf(*source.file, time) : std::nullopt;
  if (!MayHold(source, search.partition, search.from, search.limit) ||
      !promising({source.bounds.min_offset, LatestMillis(times)})) {
    return;
  }
  if (source.file == nullptr) return VisitStream(search, source, source.open(), 0, visit);

  const auto wanted =
      SchemaOf({SystemColumn::kPartition, SystemColumn::kOffset, SystemColumn::kTimestamp});
  iceberg::ParquetReader reader(files, source.file->location);
  int64_t position = 0;
  for (int group = 0; group < reader.row_group_count(); position += reader.RowCount(group++)) {
    const auto offsets = reader.Bounds(group, IdOf(SystemColumn::kOffset));
    if (promising({Offset(offsets ? offsets->min : 0), LatestMillis(reader.Bounds(group, time))})) {
      VisitStream(search, source, reader.Read(wanted, group), position, visit);
    }
  }
}

// The best row by `promising`, which may read `best` as it is improved.
void Search(FileSystem& files, const TimeSearch& search, const auto& sources,
            const Promising& promising, std::optional<TimedOffset>& best) {
  for (const table::Source& source : sources) {
    VisitSource(files, search, source, promising, [&](TimedOffset row) {
      if (promising(row)) best = row;
    });
  }
}

}  // namespace

bool MayHold(const table::Source& source, PartitionId partition, Offset from, Offset limit) {
  const table::RowBounds& bounds = source.bounds;
  return bounds.min_partition <= partition && partition <= bounds.max_partition &&
         bounds.min_offset < limit && from <= bounds.max_offset;
}

bool IsHidden(const table::Source& source, int64_t position) {
  return source.hidden && std::ranges::binary_search(*source.hidden, position);
}

IndexedRows::IndexedRows(const BatchStream& stream, table::RowId from, table::RowId limit) {
  int64_t position = 0;
  while (Batch batch = stream()) {
    const RowIds ids(*batch);
    const auto number = static_cast<int32_t>(batches.size());
    const int64_t count = batch->num_rows();
    for (int32_t row = 0; row < count; ++row) {
      const table::RowId id = table::MakeRowId(ids.partition(row), ids.offset(row));
      if (id >= from && id < limit) rows.push_back({id, number, row});
    }
    first_positions.push_back(std::exchange(position, position + count));
    batches.push_back(std::move(batch));
  }
  if (!std::ranges::is_sorted(rows, {}, &Row::id)) std::ranges::stable_sort(rows, {}, &Row::id);
}

size_t IndexedRows::bytes() const {
  size_t total = rows.capacity() * sizeof(Row);
  for (const Batch& batch : batches) total += arrow::util::TotalBufferSize(*batch);
  return total;
}

FileIndex::FileIndex(FileSystem& files, const table::Source& source) {
  iceberg::ParquetReader reader(files, source.file->location);
  int64_t position = 0;
  for (int group = 0; group < reader.row_group_count(); position += reader.RowCount(group++)) {
    for (const auto& [partition, range] : RangesIn(reader, group)) {
      spans.push_back({partition, range.first, range.second, group, position});
    }
  }
  std::ranges::sort(spans, {}, &Span::partition);
}

std::optional<TimedOffset> TimeSearch::FirstAtOrAfter(FileSystem& files,
                                                      int64_t timestamp_ms) const {
  std::optional<TimedOffset> best;
  const auto promising = [&](TimedOffset row) {
    return row.timestamp_ms >= timestamp_ms && (!best || row.offset < best->offset);
  };
  Search(files, *this, sources, promising, best);
  return best;
}

std::optional<TimedOffset> TimeSearch::Latest(FileSystem& files) const {
  std::optional<TimedOffset> best;
  const auto promising = [&](TimedOffset row) {
    return !best || row.timestamp_ms > best->timestamp_ms ||
           (row.timestamp_ms == best->timestamp_ms && row.offset < best->offset);
  };
  Search(files, *this, std::views::reverse(sources), promising, best);
  return best;
}

}  // namespace weir::queue
