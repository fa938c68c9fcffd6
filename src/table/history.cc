#include "table/history.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <iterator>

#include "codec/column_view.h"
#include "table/batches.h"
#include "table/changes.h"

namespace weir::table {
namespace {

using Sources = std::vector<Source>;

void Extend(Sources& to, Sources more) { std::ranges::move(more, std::back_inserter(to)); }

Source PickFromPart(const Piece& piece, const Part& part, std::vector<int64_t> positions) {
  const int64_t count = std::ssize(positions);
  const auto open = [part, fields = piece.layout().schema->arrow(),
                     wanted = Share(std::move(positions))]() -> BatchStream {
    if (std::ssize(*wanted) == part.row_count) return part.read(fields);
    return [next = part.read(fields), wanted, at = wanted->begin(),
            first = part.first_position]() mutable -> Batch {
      while (at != wanted->end()) {
        const Batch rows = next();
        std::vector<int32_t> indexes;
        for (; at != wanted->end() && *at < first + rows->num_rows(); ++at) {
          indexes.push_back(static_cast<int32_t>(*at - first));
        }
        first += rows->num_rows();
        if (!indexes.empty()) return Take(rows, indexes);
      }
      return nullptr;
    };
  };
  return {.layout = piece.layout(), .open = open, .row_count = count, .bounds = part.bounds};
}

// What a row is chosen by. For a change that removed one, `id` and `written` are that row's.
struct Stamp {
  int64_t position = 0;
  Version version;
  bool removal = false;
  RowId id;
  Version written;
};

// Only rows with a version in the range are offered to `wanted`.
template <typename Wanted>
Sources Select(const Piece& piece, bool of_changes, VersionRange range, const Wanted& wanted) {
  if (!range.Overlaps(piece.bounds())) return {};
  std::vector<Field> fields = {
      SystemField(SystemColumn::kVersion), SystemField(SystemColumn::kPartition),
      SystemField(SystemColumn::kOffset), SystemField(SystemColumn::kVersion)};
  if (of_changes) {
    fields[2] = piece.layout().schema->columns()[kRowOffsetColumn];
    fields[3] = piece.layout().schema->columns()[kRowVersionColumn];
  } else {
    fields.pop_back();
  }
  const auto columns = arrow::schema(ToArrow(fields));

  Sources sources;
  for (const Part& part : piece.Parts()) {
    if (!range.Overlaps(part.bounds)) continue;
    std::vector<int64_t> positions;
    int64_t position = part.first_position;
    const BatchStream next = part.read(columns);
    while (const Batch rows = next()) {
      const auto versions = Int64Column(*rows, 0);
      const auto partitions = Int32Column(*rows, 1);
      const auto offsets = Int64Column(*rows, 2);
      const auto written = of_changes ? Int64Column(*rows, 3) : versions;
      const codec::ColumnView removals(fields[2], *rows->column_data(2));
      for (size_t i = 0; i < versions.size(); ++i, ++position) {
        if (range.Contains(Version(versions[i])) &&
            wanted(Stamp{position, Version(versions[i]),
                         of_changes && !removals.IsNull(static_cast<int64_t>(i)),
                         MakeRowId(PartitionId(partitions[i]), Offset(offsets[i])),
                         Version(written[i])})) {
          positions.push_back(position);
        }
      }
    }
    if (!positions.empty()) sources.push_back(PickFromPart(piece, part, std::move(positions)));
  }
  return sources;
}

// `source` with its visible rows brought to `from`, and then turned into rows under `to`.
Source Convert(const Source& source, const codec::Layout& from, const codec::Layout& to,
               std::function<Batch(const arrow::RecordBatch&)> convert) {
  const auto open = [source, from, convert = std::move(convert)]() -> BatchStream {
    return [next = ReadVisible(source, from), convert]() -> Batch {
      const Batch rows = next();
      return rows ? convert(*rows) : nullptr;
    };
  };
  return {.layout = to,
          .open = open,
          .row_count = source.row_count - (source.hidden ? std::ssize(*source.hidden) : 0),
          .bounds = source.bounds};
}

Sources RetiredRows(const Retired& retired, VersionRange written, std::span<const RowId> without) {
  return Select(retired.piece, false, written, [&](const Stamp& row) {
    return std::ranges::binary_search(*retired.positions, row.position) &&
           !std::ranges::binary_search(without, row.id);
  });
}

Sources Removed(const State& state, Side side, VersionRange written, VersionRange removed,
                std::span<const RowId> without) {
  Sources sources;
  for (const Retired& retired : state.retired) {
    if (retired.side == side && removed.Contains(retired.version)) {
      Extend(sources, RetiredRows(retired, written, without));
    }
  }
  if (side != Side::kRows) return sources;

  const auto wanted = [&](const Stamp& change) {
    return change.removal && written.Contains(change.written) &&
           !std::ranges::binary_search(without, change.id);
  };
  const codec::Layout& layout = state.LayoutOf(Side::kRows);
  for (const Piece& piece : state.pieces[Side::kChanges]) {
    for (const Source& removals : Select(piece, true, removed, wanted)) {
      Source& rows = sources.emplace_back(Convert(
          removals, state.LayoutOf(Side::kChanges), layout,
          [schema = layout.schema](const auto& batch) { return RowsBefore(batch, *schema); }));
      // A row is older than the change that removed it, by any amount.
      rows.bounds.min_offset = Offset();
      rows.bounds.min_version = Version();
    }
  }
  return sources;
}

}  // namespace

void RequireHistory(const State& state, Version version) {
  if (version >= state.history_start) return;
  throw Error(ErrorKind::kNotFound,
              "the table's history starts at version {}, so version {} can no longer be read; "
              "history_retention says how long it is kept",
              state.history_start, version);
}

std::vector<Source> Pick(const Piece& piece, std::span<const int64_t> positions) {
  Sources sources;
  if (positions.empty()) return sources;
  for (const Part& part : piece.Parts()) {
    const auto first = std::ranges::lower_bound(positions, part.first_position);
    const auto end = std::ranges::lower_bound(positions, part.first_position + part.row_count);
    if (first != end) sources.push_back(PickFromPart(piece, part, {first, end}));
  }
  return sources;
}

Scan ReadAt(const State& state, Side side, Version version, std::span<const RowId> without,
            const BoundsFilter& wanted) {
  Scan scan{.layout = state.LayoutOf(side)};
  if (version < state.version) {
    scan.sources = Removed(state, side, {.through = version}, {.after = version}, without);
  }
  for (const Piece& stored : state.pieces[side]) {
    if (stored.bounds().min_version > version || (wanted && !wanted(stored.bounds()))) continue;
    Piece piece = stored;
    piece.Remove(without);
    if (piece.empty()) continue;
    Source source = piece.At(version);
    if (source.hidden && std::ssize(*source.hidden) == source.row_count) continue;
    scan.sources.push_back(std::move(source));
  }
  return scan;
}

std::vector<Source> RemovedRows(const State& state, VersionRange written, VersionRange removed) {
  if (removed.after >= state.version) return {};
  return Removed(state, Side::kRows, written, removed, {});
}

std::vector<Source> LiveRows(const State& state, Side side, VersionRange written) {
  Sources sources;
  for (const Piece& piece : state.pieces[side]) {
    if (piece.empty()) continue;
    if (written.Contains(piece.bounds().min_version) &&
        written.Contains(piece.bounds().max_version)) {
      sources.push_back(piece.Surviving());
    } else {
      Extend(sources, Select(piece, false, written,
                             [&](const Stamp& row) { return !piece.IsRemoved(row.position); }));
    }
  }
  return sources;
}

Delta NetChanges(const State& state, VersionRange range) {
  const codec::Layout& layout = state.LayoutOf(Side::kRows);
  Delta delta{.added = {layout, RemovedRows(state, range, {.after = range.through})},
              .removed = {layout, RemovedRows(state, {.through = range.after}, range)}};
  Extend(delta.added.sources, LiveRows(state, Side::kRows, range));
  return delta;
}

Scan KeyedChangeLog(const State& state, VersionRange range) {
  return {state.LayoutOf(Side::kChanges), LiveRows(state, Side::kChanges, range)};
}

Scan PlainChangeLog(const State& state, VersionRange range) {
  const codec::Layout& layout = state.LayoutOf(Side::kRows);
  Scan log = KeyedChangeLog(state, range);
  const SchemaPtr& schema = log.layout.schema;

  Sources inserted = RemovedRows(state, range, {.after = range.after});
  Extend(inserted, LiveRows(state, Side::kRows, range));
  for (const Source& source : inserted) {
    log.sources.push_back(Convert(source, layout, log.layout, [schema](const auto& rows) {
      return AsWritten(rows, *schema, RepeatOp(kInserted, rows.num_rows()));
    }));
  }

  for (const Retired& retired : state.retired) {
    if (retired.side != Side::kRows || !range.Contains(retired.version)) continue;
    const auto as_deleted = [schema, version = retired.version](const arrow::RecordBatch& rows) {
      const int time = schema->IndexOf(SystemColumn::kTimestamp) - kChangeColumnCount;
      return AsDeleted(rows, *schema, std::vector(rows.num_rows(), version.value()),
                       Int64Column(rows, time));
    };
    for (const Source& source : Pick(retired.piece, *retired.positions)) {
      RowBounds& bounds =
          log.sources.emplace_back(Convert(source, layout, log.layout, as_deleted)).bounds;
      bounds.min_version = bounds.max_version = retired.version;
    }
  }
  return log;
}

}  // namespace weir::table
