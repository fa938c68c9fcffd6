#include "table/piece.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <iterator>

#include "iceberg/parquet_reader.h"
#include "table/batches.h"

namespace weir::table {
namespace {

RowBounds MakeBounds(iceberg::IntegerBounds partitions, iceberg::IntegerBounds offsets,
                     iceberg::IntegerBounds versions) {
  return {PartitionId(static_cast<int32_t>(partitions.min)),
          PartitionId(static_cast<int32_t>(partitions.max)),
          Offset(offsets.min),
          Offset(offsets.max),
          Version(versions.min),
          Version(versions.max)};
}

RowBounds BoundsOf(const Schema& schema, const arrow::RecordBatch& rows) {
  const auto of = [](auto values) {
    const auto [min, max] = std::ranges::minmax(values);
    return iceberg::IntegerBounds{min, max};
  };
  return MakeBounds(of(Int32Column(rows, schema.IndexOf(SystemColumn::kPartition))),
                    of(Int64Column(rows, schema.IndexOf(SystemColumn::kOffset))),
                    of(Int64Column(rows, schema.IndexOf(SystemColumn::kVersion))));
}

RowBounds BoundsOf(const iceberg::DataFile& file) {
  const auto of = [&](SystemColumn column) {
    const auto bounds = iceberg::IntegerBoundsOf(file, SystemField(column).id);
    if (bounds) return *bounds;
    throw Error(ErrorKind::kCorrupt, "the manifest has no bounds of {} for {}",
                SystemField(column).name, file.location);
  };
  return MakeBounds(of(SystemColumn::kPartition), of(SystemColumn::kOffset),
                    of(SystemColumn::kVersion));
}

bool MayHoldAny(const RowBounds& bounds, const std::vector<RowId>& rows) {
  for (PartitionId partition = bounds.min_partition; partition <= bounds.max_partition;
       ++partition) {
    const auto next = std::ranges::lower_bound(rows, MakeRowId(partition, bounds.min_offset));
    if (next == rows.end()) return false;
    if (*next <= MakeRowId(partition, bounds.max_offset)) return true;
  }
  return false;
}

Positions Share(std::vector<int64_t> positions) {
  return positions.empty() ? nullptr
                           : std::make_shared<const std::vector<int64_t>>(std::move(positions));
}

Positions Unite(const Positions& left, const Positions& right) {
  if (!left || !right) return left ? left : right;
  std::vector<int64_t> both;
  std::ranges::set_union(*left, *right, std::back_inserter(both));
  return Share(std::move(both));
}

}  // namespace

BatchStream Piece::Rows::Open(const std::shared_ptr<arrow::Schema>& columns) const {
  if (batch) return StreamOf(batch->schema() == columns ? batch : Project(*batch, columns));
  return iceberg::ParquetReader(*files, file->location).Read(columns);
}

void Piece::Rows::ForEach(const std::function<void(int64_t, RowId, Version)>& visit) const {
  static const auto kColumns = arrow::schema(
      ToArrow({SystemField(SystemColumn::kPartition), SystemField(SystemColumn::kOffset),
               SystemField(SystemColumn::kVersion)}));
  const BatchStream next = Open(kColumns);
  int64_t position = 0;
  while (const Batch rows = next()) {
    const auto partitions = Int32Column(*rows, 0);
    const auto offsets = Int64Column(*rows, 1);
    const auto versions = Int64Column(*rows, 2);
    for (size_t i = 0; i < offsets.size(); ++i) {
      visit(position++, MakeRowId(PartitionId(partitions[i]), Offset(offsets[i])),
            Version(versions[i]));
    }
  }
}

Piece::Piece(codec::Layout layout, Batch rows) {
  Rows made{.layout = std::move(layout), .batch = std::move(rows)};
  made.count = made.batch->num_rows();
  made.memory_bytes = SizeOf(*made.batch);
  made.bounds = BoundsOf(*made.layout.schema, *made.batch);
  rows_ = std::make_shared<const Rows>(std::move(made));
}

Piece::Piece(FileSystem& files, codec::Layout layout, FilePtr file, Positions deleted)
    : settled_(std::move(deleted)) {
  Rows made{.layout = std::move(layout), .files = &files, .file = std::move(file)};
  made.count = made.file->record_count;
  made.bounds = BoundsOf(*made.file);
  rows_ = std::make_shared<const Rows>(std::move(made));
}

void Piece::Delete(const DeletionPtr& deletion) {
  if (!MayHoldAny(bounds(), deletion->rows)) return;
  const Positions gone = DeletedBy(Version::Max());
  std::vector<int64_t> found;
  rows_->ForEach([&](int64_t position, RowId row, Version) {
    if (std::ranges::binary_search(deletion->rows, row) &&
        !(gone && std::ranges::binary_search(*gone, position))) {
      found.push_back(position);
    }
  });
  if (!found.empty()) recent_.push_back({deletion, Share(std::move(found))});
}

std::vector<DeletionPtr> Piece::RecentDeletions() const {
  std::vector<DeletionPtr> deletions;
  std::ranges::transform(recent_, std::back_inserter(deletions), &Removal::deletion);
  return deletions;
}

void Piece::Settle(Version version) {
  settled_ = DeletedBy(version);
  std::erase_if(recent_,
                [&](const Removal& removal) { return removal.deletion->version <= version; });
}

Positions Piece::DeletedBy(Version version) const {
  std::vector<int64_t> recent;
  for (const Removal& removal : recent_) {
    if (removal.deletion->version > version) continue;
    recent.insert(recent.end(), removal.positions->begin(), removal.positions->end());
  }
  if (!std::ranges::is_sorted(recent)) std::ranges::sort(recent);
  return Unite(settled_, Share(std::move(recent)));
}

Source Piece::At(Version version) const {
  Source source = Surviving(version);
  if (bounds().max_version <= version) return source;
  std::vector<int64_t> later;
  rows_->ForEach([&](int64_t position, RowId, Version written) {
    if (written > version) later.push_back(position);
  });
  source.hidden = Unite(source.hidden, Share(std::move(later)));
  return source;
}

Source Piece::Surviving(Version version) const {
  return {.layout = layout(),
          .file = file(),
          .open = [rows = rows_] { return rows->Open(rows->layout.schema->arrow()); },
          .row_count = row_count(),
          .bounds = bounds(),
          .hidden = DeletedBy(version)};
}

void Hide(FileSystem& files, const DeletionPtr& deletion, Source& source) {
  if (!MayHoldAny(source.bounds, deletion->rows)) return;
  Piece piece = source.file ? Piece(files, source.layout, source.file)
                            : Piece(source.layout, source.open()());
  piece.Delete(deletion);
  source.hidden = Unite(source.hidden, piece.DeletedBy(Version::Max()));
}

}  // namespace weir::table
