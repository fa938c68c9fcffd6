#include "table/pending_parts.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/uuid.h"
#include "table/batches.h"
#include "table/ledger.h"

namespace weir::table {
namespace {

constexpr size_t kPartBytes = 2_MiB;

UserRows Join(const std::vector<UserRows>& pieces) {
  UserRows joined{.schema = pieces.front().schema};
  const bool any_absent =
      std::ranges::any_of(pieces, [](const UserRows& piece) { return !piece.present.empty(); });
  std::vector<Batch> batches;
  for (const UserRows& piece : pieces) {
    batches.push_back(arrow::RecordBatch::Make(pieces.front().rows->schema(),
                                               piece.rows->num_rows(), piece.rows->column_data()));
    joined.kinds.insert(joined.kinds.end(), piece.kinds.begin(), piece.kinds.end());
    joined.present.insert(joined.present.end(), piece.present.begin(), piece.present.end());
    if (any_absent)
      joined.present.resize(joined.kinds.size() * joined.schema->columns().size(), true);
  }
  joined.rows = Concatenate(batches);
  return joined;
}

}  // namespace

PendingParts::PendingParts(Store& store, TableId table)
    : store_(&store), table_(table), chunks_(std::make_shared<ChunkList>()) {}

void PendingParts::Add(UserRows rows, std::optional<PartitionId> partition) {
  if (rows.rows->num_rows() == 0) return;
  if (!open_.empty() && (rows.schema != open_.back().schema || rows.kind() != open_.back().kind() ||
                         partition != open_partition_)) {
    Close();
  }
  open_partition_ = partition;
  open_bytes_ += SizeOf(*rows.rows);
  open_.push_back(std::move(rows));
  if (open_bytes_ >= kPartBytes) Close();
}

void PendingParts::Add(const codec::RecordBatch& records, std::optional<PartitionId> partition) {
  records.RequireNoGaps();
  Close();
  AddPart(WritePart::Kind::kRecords, records.header().record_count, records.wire(), nullptr,
          partition);
}

void PendingParts::AddPlaced(Buffer records, PartitionId partition) {
  AddPart(WritePart::Kind::kRecords, 1, std::move(records), nullptr, partition);
}

void PendingParts::Close() {
  if (open_.empty()) return;
  const UserRows rows = Join(open_);
  AddPart(rows.kind(), rows.rows->num_rows(), Buffer(EncodeRows(rows)), rows.schema,
          open_partition_);
  open_.clear();
  open_bytes_ = 0;
}

void PendingParts::AddPart(WritePart::Kind kind, int64_t count, Buffer bytes, SchemaPtr schema,
                           std::optional<PartitionId> partition) {
  inline_bytes_ += bytes.size();
  parts_.push_back({{.kind = kind, .count = count, .bytes = std::move(bytes)},
                    std::exchange(row_count_, row_count_ + count),
                    std::move(schema),
                    partition});
}

void PendingParts::Skip(int64_t row) {
  Part& part = *std::prev(std::ranges::upper_bound(parts_, row, {}, &Part::first_row));
  const int64_t index = row - part.first_row;
  WEIR_ASSERT(index < part.write.count);
  std::vector<int64_t>& skipped = part.write.skipped;
  const auto place = std::ranges::lower_bound(skipped, index);
  if (place == skipped.end() || *place != index) skipped.insert(place, index);
}

void PendingParts::Spill(bool in_turn) {
  Close();
  std::vector<log::Entry> entries;
  std::vector<WritePart*> spilled;
  for (Part& part : parts_) {
    if (part.write.bytes.empty()) continue;
    spilled.push_back(&part.write);
    entries.push_back({.kind = log::EntryKind::kChunk,
                       .table = table_,
                       .payload = part.write.bytes,
                       .attachment = chunks_});
  }
  if (entries.empty()) return;
  const Reservation turn = in_turn ? store_->ingest_budget().Reserve(inline_bytes_) : Reservation();
  store_->Commit(std::move(entries));

  // The log's thread added the positions before the commit returned.
  auto position = chunks_->positions.end() - std::ssize(spilled);
  for (WritePart* part : spilled) {
    part->chunk = *position++;
    part->bytes = {};
  }
  inline_bytes_ = 0;
}

const std::vector<PendingParts::Part>& PendingParts::Closed() {
  Close();
  return parts_;
}

std::function<UserRows()> PendingParts::ReaderOf(const Part& part) const {
  return [store = store_, keep = chunks_, kind = part.write.kind, bytes = part.write.bytes,
          chunk = part.write.chunk] {
    return ParseRows(kind, (bytes.empty() ? store->ReadPayload(chunk) : bytes).view());
  };
}

void PendingParts::AddEntries(int32_t partitions, std::vector<log::Entry>& entries) {
  // One partition for the whole commit keeps its new rows in order for a consumer.
  const PartitionId picked(static_cast<int32_t>(RandomBits() % static_cast<uint64_t>(partitions)));
  std::map<PartitionId, std::vector<WritePart>> writes;
  for (const Part& part : Closed()) writes[part.partition.value_or(picked)].push_back(part.write);
  for (const auto& [partition, parts] : writes) {
    int64_t count = 0;
    for (const WritePart& part : parts) count += part.count - std::ssize(part.skipped);
    if (count == 0) continue;
    entries.push_back({.kind = log::EntryKind::kWrite,
                       .table = table_,
                       .partition = partition,
                       .count = count,
                       .payload = Buffer(EncodeWrite(parts))});
  }
}

}  // namespace weir::table
