#include "table/pending_write.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "base/unwrap.h"
#include "base/uuid.h"
#include "table/batches.h"
#include "table/ledger.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kPartBytes = 2_MiB;

// Its other system columns stay null until it commits.
Batch WithUncommittedIds(const UserRows& written, int64_t first_row) {
  const Schema& schema = *written.schema;
  const int64_t count = written.rows->num_rows();
  arrow::Int64Builder offsets;
  for (int64_t row = 0; row < count; ++row) Unwrap(offsets.Append(first_row + row));

  arrow::ArrayVector columns = Project(*written.rows, schema.arrow())->columns();
  columns[schema.IndexOf(SystemColumn::kPartition)] =
      Unwrap(arrow::MakeArrayFromScalar(arrow::Int32Scalar(kUncommitted.value()), count));
  columns[schema.IndexOf(SystemColumn::kOffset)] = Unwrap(offsets.Finish());
  return arrow::RecordBatch::Make(schema.arrow(), count, std::move(columns));
}

}  // namespace

PendingWrite::PendingWrite(Store& store, TablePtr table)
    : store_(store), table_(std::move(table)), chunks_(std::make_shared<ChunkList>()) {}

void PendingWrite::Insert(const SchemaPtr& schema, const Batch& rows) {
  if (rows->num_rows() == 0) return;
  WEIR_ASSERT(rows->num_columns() == std::ssize(schema->columns()));
  if (schema != open_schema_) ClosePart();
  open_schema_ = schema;
  open_rows_.push_back(rows);
  open_bytes_ += SizeOf(*rows);
  if (open_bytes_ >= kPartBytes) ClosePart();
}

void PendingWrite::InsertRecords(const codec::RecordBatch& records) {
  records.RequireNoGaps();
  ClosePart();
  AddPart(WritePart::Kind::kRecords, records.header().record_count, records.wire(), nullptr);
}

void PendingWrite::ClosePart() {
  if (open_rows_.empty()) return;
  const Batch rows = Concatenate(open_rows_);
  AddPart(WritePart::Kind::kRows, rows->num_rows(), Buffer(EncodeRows({open_schema_, rows})),
          open_schema_);
  open_rows_.clear();
  open_bytes_ = 0;
}

void PendingWrite::AddPart(WritePart::Kind kind, int64_t count, Buffer bytes, SchemaPtr schema) {
  inline_bytes_ += bytes.size();
  parts_.push_back({{.kind = kind, .count = count, .bytes = std::move(bytes)},
                    std::exchange(row_count_, row_count_ + count),
                    std::move(schema)});
}

void PendingWrite::Delete(std::span<const RowId> rows) {
  std::vector<RowId> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted);
  const auto committed = std::ranges::lower_bound(sorted, RowId(0));

  // Its own rows were read through Amend(), which closed their parts.
  for (const RowId row : std::span(sorted.begin(), committed)) {
    const int64_t number = OffsetOf(row).value();
    Part& part = *std::prev(std::ranges::upper_bound(parts_, number, {}, &Part::first_row));
    const int64_t index = number - part.first_row;
    WEIR_ASSERT(index < part.write.count);
    std::vector<int64_t>& skipped = part.write.skipped;
    const auto place = std::ranges::lower_bound(skipped, index);
    if (place == skipped.end() || *place != index) skipped.insert(place, index);
  }
  unsorted_deleted_.insert(unsorted_deleted_.end(), committed, sorted.end());
}

const DeletionPtr& PendingWrite::Deleted() {
  if (unsorted_deleted_.empty()) return deleted_;
  std::vector<RowId> rows = std::exchange(unsorted_deleted_, {});
  if (deleted_) rows.insert(rows.end(), deleted_->rows.begin(), deleted_->rows.end());
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  deleted_ = std::make_shared<const Deletion>(Version(), std::move(rows));
  return deleted_;
}

void PendingWrite::Spill() {
  ClosePart();
  std::vector<log::Entry> entries;
  std::vector<WritePart*> spilled;
  for (Part& part : parts_) {
    if (part.write.bytes.empty()) continue;
    spilled.push_back(&part.write);
    entries.push_back({.kind = log::EntryKind::kChunk,
                       .table = table_->id(),
                       .payload = part.write.bytes,
                       .attachment = chunks_});
  }
  if (entries.empty()) return;
  const Reservation turn = store_.ingest_budget().Reserve(inline_bytes_);
  store_.Commit(std::move(entries));

  // The log's thread added the positions before the commit returned.
  auto position = chunks_->positions.end() - std::ssize(spilled);
  for (WritePart* part : spilled) {
    part->chunk = *position++;
    part->bytes = {};
  }
  inline_bytes_ = 0;
}

void PendingWrite::Amend(Scan& scan, Side side) {
  if (const DeletionPtr& deleted = Deleted()) {
    for (Source& source : scan.sources) Hide(store_.files(), deleted, source);
  }
  if (side != Side::kRows) return;
  ClosePart();
  for (const Part& part : parts_) {
    if (part.schema) scan.sources.push_back(SourceOf(part, scan.layout.format));
  }
}

Source PendingWrite::SourceOf(const Part& part, codec::Format format) const {
  const WritePart& write = part.write;
  const auto open = [&store = store_, keep = chunks_, bytes = write.bytes, chunk = write.chunk,
                     first_row = part.first_row] {
    const Buffer encoded = bytes.empty() ? store.ReadPayload(chunk) : bytes;
    return StreamOf(WithUncommittedIds(ParseRows(encoded.view()), first_row));
  };
  return {.layout = {format, part.schema},
          .open = open,
          .row_count = write.count,
          .bounds = {kUncommitted, kUncommitted, Offset(part.first_row),
                     Offset(part.first_row + write.count - 1)},
          .hidden = write.skipped.empty()
                        ? nullptr
                        : std::make_shared<const std::vector<int64_t>>(write.skipped)};
}

void PendingWrite::RequireNotDeletedSince(Version version) {
  const DeletionPtr& own = Deleted();
  if (!own) return;
  for (const DeletionPtr& other : table_->DeletionsAfter(version)) {
    const auto is_own = [&](RowId row) { return std::ranges::binary_search(own->rows, row); };
    if (std::ranges::any_of(other->rows, is_own)) {
      throw Error(ErrorKind::kConflict, "another transaction deleted the same row of {} first",
                  table_->name());
    }
  }
}

void PendingWrite::AddEntries(std::vector<log::Entry>& entries) {
  ClosePart();
  std::vector<WritePart> parts;
  int64_t count = 0;
  for (const Part& part : parts_) {
    if (part.schema && !table_->CurrentLayout(Side::kRows).schema->Extends(*part.schema)) {
      throw Error(ErrorKind::kConflict,
                  "a record widened a column of {} after this transaction wrote to it",
                  table_->name());
    }
    parts.push_back(part.write);
    count += part.write.count - std::ssize(part.write.skipped);
  }
  if (count > 0) {
    // One partition for the whole commit keeps its rows in order for a consumer.
    const auto partitions = static_cast<uint64_t>(table_->definition()->partitions);
    entries.push_back({.kind = log::EntryKind::kWrite,
                       .table = table_->id(),
                       .partition = PartitionId(static_cast<int32_t>(RandomBits() % partitions)),
                       .count = count,
                       .payload = Buffer(EncodeWrite(parts))});
  }
  if (const DeletionPtr& deleted = Deleted()) {
    entries.push_back({.kind = log::EntryKind::kDelete,
                       .table = table_->id(),
                       .payload = Buffer(EncodeRowIds(deleted->rows))});
  }
}

}  // namespace weir::table
