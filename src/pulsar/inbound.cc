#include "pulsar/inbound.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/utf8.h"
#include "pulsar/compression.h"
#include "pulsar/protobuf.h"
#include "queue/message.h"

namespace weir::pulsar {
namespace {

// The end of the year 9999, past which a table holds no time.
constexpr int64_t kLastPublishTimeMs = 253'402'300'799'999;

// A record's lengths, its envelope's numbers and a registry's frame.
constexpr size_t kRecordOverheadBytes = 64;

// What a batch says once and each of its records repeats.
size_t SharedBytes(const MessageMetadata& metadata) {
  return kRecordOverheadBytes + metadata.producer.size() +
         metadata.replicated_from.value_or("").size() + metadata.schema_id.value_or("").size();
}

// Nothing unless encoding the bytes gives the text back.
std::optional<std::string> BinaryKeyOf(const Particulars& own) {
  if (!own.key || !own.key_in_base64.value_or(false)) return std::nullopt;
  return FromBase64(*own.key);
}

}  // namespace

size_t UnpackedBytes(const MessageMetadata& metadata, size_t payload_bytes) {
  const Packing& packing = metadata.packing;
  const int32_t count = packing.batch_size.value_or(1);
  if (count < 1 || count > kMaxSendMessages) {
    throw Error(ErrorKind::kOverLimit, "a batch has {} messages, and must have 1 to {}", count,
                kMaxSendMessages);
  }
  const size_t sent = metadata.is_chunk()
                          ? static_cast<uint32_t>(metadata.chunked_bytes.value_or(0))
                          : payload_bytes;
  const size_t plain = packing.compressed() ? packing.uncompressed_size.value_or(0) : 0;
  const size_t bytes = std::max(sent, plain) + (count * SharedBytes(metadata));
  if (bytes > kMaxSendBytes) {
    throw Error(ErrorKind::kOverLimit, "the message comes to {}, and the limit is {}",
                FormatBytes(bytes), FormatBytes(kMaxSendBytes));
  }
  return bytes;
}

std::optional<int64_t> SchemaVersionOf(std::optional<std::string_view> bytes) {
  if (!bytes || bytes->size() != sizeof(int64_t)) return std::nullopt;
  return LoadBigEndian<int64_t>(bytes->data());
}

Inbound::Inbound(const MessageMetadata& metadata, std::string_view payload)
    : metadata_(metadata), batched_(metadata.packing.batch_size && !metadata.packing.encrypted()) {
  UnpackedBytes(metadata, payload.size());
  if (metadata.publish_time_ms < 0 || metadata.publish_time_ms > kLastPublishTimeMs) {
    throw Error(ErrorKind::kInvalid, "the publish time {} is not in the years 1970 to 9999",
                metadata.publish_time_ms);
  }
  const Packing& packing = metadata.packing;
  if (packing.compressed() && !packing.encrypted()) {
    payload = decompressed_ =
        Decompress(*packing.compression, payload, packing.uncompressed_size.value_or(0));
  }
  if (batched_) {
    Split(payload, *packing.batch_size);
  } else {
    Add({metadata.own, metadata.sequence, payload});
  }
}

void Inbound::Split(std::string_view payload, int32_t count) {
  ByteReader in(payload);
  size_t properties = 0;
  for (int32_t index = 0; index < count; ++index) {
    auto single = ProtoReader::Read<SingleMessageMetadata>(in.Bytes(in.Fixed<uint32_t>()));
    properties += single.own.properties.size();
    if (properties > 10 * kMaxElements) {
      throw Error(ErrorKind::kOverLimit, "a batch has more than {} properties", 10 * kMaxElements);
    }
    // A client that does not number them may give the next batch the very next sequence.
    const int64_t sequence = single.sequence.value_or(metadata_.sequence);
    Add({std::move(single.own), sequence, in.Bytes(single.payload_size)});
  }
  if (!in.done()) throw Error(ErrorKind::kInvalid, "a batch has bytes after its last message");
}

void Inbound::Add(Message message) {
  for (const KeyValue& property : message.own.properties) {
    if (!codec::IsUtf8(property.key)) {
      throw Error(ErrorKind::kInvalid, "a property's name is not UTF-8");
    }
  }
  if (message.own.null_key.value_or(false)) message.own.key.reset();
  messages_.push_back(std::move(message));
}

std::string Inbound::EncodeExtension(size_t frame_bytes) const {
  Extension extension{.schema_version = SchemaVersionOf(metadata_.schema_version),
                      .replicated_from = metadata_.replicated_from,
                      .schema_id = metadata_.schema_id};
  if (frame_bytes > 0) extension.frame_bytes = frame_bytes;
  if (metadata_.packing.encrypted()) extension.packing = metadata_.packing;
  return Encode(extension);
}

void Inbound::AddTo(codec::RecordBatchBuilder& batch, int32_t first, std::string_view frame) const {
  if (metadata_.packing.encrypted()) frame = {};
  const std::string extension = EncodeExtension(frame.size());
  const bool as_batch = batched_ && first == 0;
  codec::Record record{.timestamp_ms = metadata_.publish_time_ms};
  std::string framed;
  std::string envelope;
  for (int32_t index = first; index < size(); ++index) {
    const auto& [own, sequence, value] = messages_[index];
    const std::optional<std::string> binary_key = BinaryKeyOf(own);
    envelope.clear();
    queue::Envelope{.batch_index = as_batch ? index : 0,
                    .batch_size = as_batch ? size() : 0,
                    .producer = metadata_.producer,
                    .sequence = sequence,
                    .event_time_ms = own.event_time_ms.value_or(0),
                    .deliver_at_ms = metadata_.deliver_at_ms.value_or(0),
                    .ordering_key = own.ordering_key,
                    .binary_key = binary_key.has_value(),
                    .extension = extension}
        .AppendTo(envelope);

    record.offset_delta = batch.record_count();
    record.key = binary_key ? std::optional<std::string_view>(*binary_key) : own.key;
    record.value = frame.empty() ? value : std::string_view(framed.assign(frame).append(value));
    if (own.null_value.value_or(false)) record.value.reset();
    record.headers.clear();
    for (const KeyValue& property : own.properties) {
      record.headers.push_back({property.key, property.value});
    }
    record.headers.push_back({queue::kEnvelopeHeader, envelope});
    batch.Add(record);
  }
}

}  // namespace weir::pulsar
