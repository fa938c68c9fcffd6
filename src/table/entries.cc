#include "table/entries.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "base/unwrap.h"
#include "codec/batch_bytes.h"
#include "schema/schema_json.h"
#include "table/store.h"

namespace weir::table {

log::Entry RecordsEntry(TableId table, PartitionId partition, ProducedBatch batch) {
  const codec::BatchHeader header = batch.records.header();
  return {.kind = log::EntryKind::kRecords,
          .table = table,
          .partition = partition,
          .count = header.last_offset_delta + int64_t{1},
          .producer = {header.producer, header.producer_epoch, header.base_sequence},
          .payload = batch.records.wire(),
          .attachment = std::make_shared<const ProducedBatch>(std::move(batch))};
}

bool IsTransactional(const log::Entry& entry) {
  return codec::IsTransactional(entry.payload.view());
}

log::Entry WithoutPayload(log::Entry entry) {
  entry.payload = {};
  entry.attachment.reset();
  return entry;
}

log::Entry EndTransactionEntry(TableId table, PartitionId partition, log::ProducerStamp producer,
                               bool commit) {
  return {.kind = log::EntryKind::kEndTransaction,
          .table = table,
          .partition = partition,
          .count = 1,
          .producer = producer,
          .payload = Buffer(std::string(1, commit ? '\1' : '\0'))};
}

bool Commits(const log::Entry& end_transaction) { return end_transaction.payload.view()[0] != 0; }

log::Entry StateEntry(std::string_view key, std::optional<std::string_view> value) {
  std::string payload;
  ByteWriter out(payload);
  out.Sized(key);
  if (value) out.Sized(*value);
  return {.kind = log::EntryKind::kSetState, .payload = Buffer(std::move(payload))};
}

StateChange ParseStateChange(std::string_view payload) {
  ByteReader in(payload);
  StateChange change{.key = in.Sized()};
  if (!in.done()) change.value = in.Sized();
  return change;
}

std::string EncodeWrite(std::span<const WritePart> parts) {
  std::string payload;
  ByteWriter out(payload);
  for (const WritePart& part : parts) {
    out.Fixed<uint8_t>(static_cast<uint8_t>(part.kind));
    out.ZigZag(part.count);
    out.Varint(part.skipped.size());
    for (const int64_t row : part.skipped) out.ZigZag(row);
    out.Sized(part.bytes.view());
    if (part.bytes.empty()) WritePosition(part.chunk, out);
  }
  return payload;
}

std::vector<WritePart> ParseWrite(const Buffer& payload) {
  std::vector<WritePart> parts;
  for (ByteReader in(payload.view()); !in.done();) {
    WritePart& part = parts.emplace_back();
    part.kind = static_cast<WritePart::Kind>(in.Fixed<uint8_t>());
    part.count = in.ZigZag();
    part.skipped.resize(in.Varint());
    for (int64_t& row : part.skipped) row = in.ZigZag();
    part.bytes = payload.Slice(in.Sized());
    if (part.bytes.empty()) part.chunk = ReadPosition(in);
  }
  return parts;
}

std::string EncodeRows(const UserRows& rows) {
  const auto message =
      Unwrap(arrow::ipc::SerializeRecordBatch(*rows.rows, arrow::ipc::IpcWriteOptions::Defaults()));
  std::string bytes;
  ByteWriter out(bytes);
  out.Sized(SerializeSchema(*rows.schema));
  out.Bytes(std::string_view(*message));
  return bytes;
}

UserRows ParseRows(std::string_view bytes) {
  ByteReader in(bytes);
  SchemaPtr schema = ParseSchema(in.Sized());

  // The rows refer to this copy, which unlike the log's bytes is aligned.
  const std::shared_ptr<arrow::Buffer> message =
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(in.rest().size())));
  in.rest().copy(message->mutable_data_as<char>(), in.rest().size());
  arrow::io::BufferReader stream(message);
  Batch rows =
      Unwrap(arrow::ipc::ReadRecordBatch(arrow::schema(ToArrow(schema->columns())), nullptr,
                                         arrow::ipc::IpcReadOptions::Defaults(), &stream));
  return {std::move(schema), std::move(rows)};
}

std::string EncodeRowIds(std::span<const RowId> rows) {
  std::string payload;
  ByteWriter out(payload);
  RowId previous;
  for (const RowId row : rows) out.ZigZag(row - std::exchange(previous, row));
  return payload;
}

std::vector<RowId> ParseRowIds(std::string_view payload) {
  std::vector<RowId> rows;
  RowId row;
  for (ByteReader in(payload); !in.done();) rows.push_back(row += in.ZigZag());
  return rows;
}

void WritePosition(const log::Position& position, ByteWriter& out) {
  out.ZigZag(position.segment.value());
  out.Varint(position.start);
  out.Fixed<uint32_t>(position.size);
  out.Fixed<uint32_t>(position.crc);
}

log::Position ReadPosition(ByteReader& in) {
  return {Version(in.ZigZag()), in.Varint(), in.Fixed<uint32_t>(), in.Fixed<uint32_t>()};
}

}  // namespace weir::table
