#include "table/plain_step.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "table/batches.h"
#include "table/changes.h"
#include "table/history.h"
#include "table/stored_records.h"

namespace weir::table {
namespace {

// Rising ids as runs, which is how they mostly come.
std::function<std::vector<RowId>()> PackIds(std::span<const RowId> rows) {
  std::vector<std::pair<RowId, RowId>> runs;
  for (const RowId row : rows) {
    if (runs.empty() || runs.back().second != row) runs.emplace_back(row, row);
    ++runs.back().second;
  }
  return [runs = std::move(runs)] {
    std::vector<RowId> unpacked;
    for (auto [row, end] : runs) {
      for (; row < end; ++row) unpacked.push_back(row);
    }
    return unpacked;
  };
}

// Whether SQL wrote them while the table was raw, and its format changed before they committed.
bool WereWrittenRaw(const Schema& written, const codec::DecoderState& state) {
  return std::ranges::any_of(state.earlier, [&](const codec::Layout& layout) {
    return layout.format == codec::Format::kRaw && layout.schema->last_id() == written.last_id();
  });
}

}  // namespace

codec::Decoder& PlainStep::decoder() {
  if (!decoder_) {
    decoder_.emplace(decoding().decoder, [this](codec::Decoded rows) { Receive(std::move(rows)); });
  }
  return *decoder_;
}

void PlainStep::AddRecords(const codec::RecordBatch& records, const codec::Origin& origin) {
  decoder().Add(records, origin);
}

void PlainStep::AddRows(const UserRows& rows, const codec::Origin& origin, Timestamp time) {
  if (rows.has_envelopes()) {
    decoder().Finish();
    updated_ = &rows;
    first_updated_ = origin.first_offset;
  }
  if (WereWrittenRaw(*rows.schema, decoding().decoder)) {
    AddFormerlyRaw(rows, origin, time);
  } else {
    decoder().AddRows(updated_ != nullptr ? rows.UserColumns() : rows.rows, rows.schema, origin,
                      time);
  }
  updated_ = nullptr;
}

void PlainStep::AddFormerlyRaw(const UserRows& rows, const codec::Origin& origin, Timestamp time) {
  FinishDecoder();
  const codec::Layout& layout = decoding().LayoutOf(Side::kRows);
  codec::Decoder raw({.layout = {codec::Format::kRaw, rows.schema}},
                     [&](const codec::Decoded& made) {
                       Receive({made.side, layout, codec::Conform(made.rows, made.layout, layout)});
                     });
  raw.AddRows(rows.UserColumns(), rows.schema, origin, time);
}

void PlainStep::Receive(codec::Decoded decoded) {
  if (decoded.side == codec::Side::kErrors) {
    return Add(Side::kErrors, std::move(decoded.layout), std::move(decoded.rows));
  }
  if (updated_ != nullptr) {
    const Schema& schema = *decoded.layout.schema;
    const Offset first(Int64Column(*decoded.rows, schema.IndexOf(SystemColumn::kOffset)).front());
    decoded.rows = updated_->WithEnvelopes(*decoded.rows, schema, first - first_updated_);
  }
  Add(Side::kRows, std::move(decoded.layout), std::move(decoded.rows));
}

void PlainStep::Delete(const Write& write, std::vector<RowId> rows) {
  if (write.entry.kind == log::EntryKind::kDiscard && !history_is_held_) {
    Settle();
    RemoveRows({Side::kRows, rows, write.version});
  } else {
    FinishDecoder();
    for (const RowId row : rows) deleted_.push_back({row, &write});
  }
  if (!base().pieces[Side::kErrors].empty() || !added(Side::kErrors).empty()) {
    Remove({Side::kErrors, std::move(rows), write.version});
  }
}

void PlainStep::Truncate(const Write& write) {
  Settle();
  for (const Piece& piece : LivePieces()) {
    if (!piece.empty()) Record(piece.Surviving(), [&]() -> const Write& { return write; });
  }
  RemoveRows({Side::kRows});
}

void PlainStep::Reparse(const Write& write, std::span<const codec::RecordBatch> batches) {
  Settle();
  const auto id_of = [&](const codec::RecordBatch& batch, const codec::Record& record) {
    return MakeRowId(write.entry.partition, batch.header().base_offset + record.offset_delta);
  };
  std::vector<RowId> rows;
  for (const codec::RecordBatch& batch : batches) {
    codec::RecordReader reader(batch);
    while (const codec::Record* record = reader.Next()) rows.push_back(id_of(batch, *record));
  }
  std::ranges::sort(rows);

  std::vector<bool> live(rows.size());
  for (const size_t place : RecordAll(rows, [&](size_t) -> const Write& { return write; })) {
    live[place] = true;
  }
  for (const Piece& piece : base().pieces[Side::kErrors]) {
    for (const RowLocator::Found& found : piece.Find(rows)) live[found.index] = true;
  }
  RemoveRows({.side = Side::kRows, .unpack_rows = PackIds(rows)});
  Remove({.side = Side::kErrors, .unrecorded = write.version, .unpack_rows = PackIds(rows)});

  for (const codec::RecordBatch& batch : batches) {
    codec::RecordBatchBuilder kept;
    codec::RecordReader reader(batch);
    while (const codec::Record* record = reader.Next()) {
      if (live[std::ranges::lower_bound(rows, id_of(batch, *record)) - rows.begin()])
        kept.Add(*record);
    }
    if (kept.record_count() == 0) continue;
    AddRecords(ToRecords(std::move(kept)),
               {write.entry.partition, batch.header().base_offset, write.version});
  }
}

void PlainStep::Settle() {
  FinishDecoder();
  if (!deleted_.empty()) RecordDeleted();
}

void PlainStep::FinishDecoder() {
  if (!decoder_) return;
  decoder_->Finish();
  decoding().SetDecoder(decoder_->state());
  decoder_.reset();
}

void PlainStep::RecordDeleted() {
  std::vector<Deleted> deleted = std::exchange(deleted_, {});
  std::ranges::stable_sort(deleted, {}, &Deleted::row);
  deleted.erase(std::ranges::unique(deleted, {}, &Deleted::row).begin(), deleted.end());
  std::vector<RowId> rows(deleted.size());
  std::ranges::transform(deleted, rows.begin(), &Deleted::row);

  RecordAll(rows, [&](size_t place) -> const Write& { return *deleted[place].by; });
  RemoveRows({Side::kRows, std::move(rows)});
}

std::vector<size_t> PlainStep::RecordAll(std::span<const RowId> rows,
                                         const std::function<const Write&(size_t)>& writes) {
  std::vector<size_t> places;
  for (const Piece& piece : LivePieces()) {
    size_t next = places.size();
    std::vector<int64_t> positions;
    for (const RowLocator::Found& found : piece.Find(rows)) {
      positions.push_back(found.position);
      places.push_back(found.index);
    }
    for (const Source& source : Pick(piece, positions)) {
      Record(source, [&]() -> const Write& { return writes(places[next++]); });
    }
  }
  return places;
}

void PlainStep::Record(const Source& rows, const std::function<const Write&()>& writes) {
  const codec::Layout& layout = decoding().LayoutOf(Side::kChanges);
  const BatchStream next = ReadVisible(rows, decoding().LayoutOf(Side::kRows));
  while (const Batch batch = next()) {
    std::vector<int64_t> versions;
    std::vector<int64_t> times;
    while (std::ssize(versions) < batch->num_rows()) {
      const Write& write = writes();
      versions.push_back(write.version.value());
      times.push_back(ToMicros(FromMillis(ToMillis(write.time))));
    }
    Add(Side::kChanges, layout, AsDeleted(*batch, *layout.schema, versions, times));
  }
}

Pieces PlainStep::LivePieces() {
  Pieces pieces = base_pieces_ ? *base_pieces_ : base().pieces[Side::kRows];
  pieces.insert(pieces.end(), added(Side::kRows).begin(), added(Side::kRows).end());
  return pieces;
}

void PlainStep::RemoveRows(Removal removal) {
  if (!base_pieces_) base_pieces_ = base().pieces[Side::kRows];
  std::vector<Retired> kept_by_the_contents;
  removal.ApplyTo(*base_pieces_, kept_by_the_contents);
  Remove(std::move(removal));
}

}  // namespace weir::table
