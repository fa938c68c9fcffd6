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

RowBounds BoundsOf(const iceberg::ParquetReader& reader, int row_group, const RowBounds& file) {
  const auto of = [&](SystemColumn column, auto min, auto max) {
    return reader.Bounds(row_group, SystemField(column).id)
        .value_or(iceberg::IntegerBounds{min.value(), max.value()});
  };
  return MakeBounds(of(SystemColumn::kPartition, file.min_partition, file.max_partition),
                    of(SystemColumn::kOffset, file.min_offset, file.max_offset),
                    of(SystemColumn::kVersion, file.min_version, file.max_version));
}

// The runs of `rows`, which rise, that lie within the bounds. None is empty.
std::vector<std::span<const RowId>> Within(const RowBounds& bounds,
                                           const std::vector<RowId>& rows) {
  std::vector<std::span<const RowId>> runs;
  for (PartitionId partition = bounds.min_partition; partition <= bounds.max_partition;
       ++partition) {
    const auto first = std::ranges::lower_bound(rows, MakeRowId(partition, bounds.min_offset));
    if (first == rows.end()) break;
    const auto end = std::upper_bound(first, rows.end(), MakeRowId(partition, bounds.max_offset));
    if (first != end) runs.emplace_back(first, end);
  }
  return runs;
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

BatchStream Piece::Rows::Open() const {
  if (batch) return StreamOf(batch);
  return iceberg::ParquetReader(*files, file->location).Read(layout.schema->arrow());
}

void Piece::Rows::ForEach(const std::function<bool(const RowBounds&)>& wanted,
                          const std::function<void(int64_t, RowId, Version)>& visit) const {
  static const auto kColumns = arrow::schema(
      ToArrow({SystemField(SystemColumn::kPartition), SystemField(SystemColumn::kOffset),
               SystemField(SystemColumn::kVersion)}));
  const auto visit_all = [&](const BatchStream& next, int64_t position) {
    while (const Batch rows = next()) {
      const auto partitions = Int32Column(*rows, 0);
      const auto offsets = Int64Column(*rows, 1);
      const auto versions = Int64Column(*rows, 2);
      for (size_t i = 0; i < offsets.size(); ++i) {
        visit(position++, MakeRowId(PartitionId(partitions[i]), Offset(offsets[i])),
              Version(versions[i]));
      }
    }
  };
  if (!wanted(bounds)) return;
  if (batch) return visit_all(StreamOf(Project(*batch, kColumns)), 0);

  iceberg::ParquetReader reader(*files, file->location);
  int64_t first = 0;
  for (int group = 0; group < reader.row_group_count(); first += reader.RowCount(group++)) {
    if (wanted(BoundsOf(reader, group, bounds))) visit_all(reader.Read(kColumns, group), first);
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

void Piece::Delete(std::span<const DeletionPtr> deletions) {
  if (deletions.empty()) return;

  // The deleted rows within the bounds that were last asked about, and which deletion has each.
  std::vector<std::pair<RowId, size_t>> candidates;
  const auto gather = [&](const RowBounds& within) {
    candidates.clear();
    for (size_t i = 0; i < deletions.size(); ++i) {
      for (const auto run : Within(within, deletions[i]->rows)) {
        for (const RowId row : run) candidates.emplace_back(row, i);
      }
    }
    if (deletions.size() > 1) std::ranges::sort(candidates);
    return !candidates.empty();
  };
  std::vector<std::vector<int64_t>> found(deletions.size());
  std::optional<Positions> gone;
  rows_->ForEach(gather, [&](int64_t position, RowId row, Version) {
    const auto hit = std::ranges::lower_bound(candidates, std::pair(row, size_t{0}));
    if (hit == candidates.end() || hit->first != row) return;
    if (!gone) gone = DeletedBy(Version::Max());
    if (*gone && std::ranges::binary_search(**gone, position)) return;
    found[hit->second].push_back(position);
  });
  for (size_t i = 0; i < deletions.size(); ++i) {
    if (!found[i].empty()) recent_.push_back({deletions[i], Share(std::move(found[i]))});
  }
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
  std::vector<int64_t> later;
  rows_->ForEach([&](const RowBounds& part) { return part.max_version > version; },
                 [&](int64_t position, RowId, Version written) {
                   if (written > version) later.push_back(position);
                 });
  source.hidden = Unite(source.hidden, Share(std::move(later)));
  return source;
}

Source Piece::Surviving(Version version) const {
  return {.layout = layout(),
          .file = file(),
          .open = [rows = rows_] { return rows->Open(); },
          .row_count = row_count(),
          .bounds = bounds(),
          .hidden = DeletedBy(version)};
}

void Hide(FileSystem& files, const DeletionPtr& deletion, Source& source) {
  if (Within(source.bounds, deletion->rows).empty()) return;
  Piece piece = source.file ? Piece(files, source.layout, source.file)
                            : Piece(source.layout, source.open()());
  piece.Delete({&deletion, 1});
  source.hidden = Unite(source.hidden, piece.DeletedBy(Version::Max()));
}

}  // namespace weir::table
