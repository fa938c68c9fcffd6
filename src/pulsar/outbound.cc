#include "pulsar/outbound.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/utf8.h"
#include "pulsar/frame.h"
#include "pulsar/message_id.h"
#include "pulsar/metadata.h"

namespace weir::pulsar {
namespace {

// Leaves room in a frame for the metadata.
constexpr size_t kChunkBytes = 4_MiB;
static_assert(queue::kMaxBatchedEntryBytes <= kMaxMessageBytes);

// Of a record that came another way.
constexpr std::string_view kServerAsProducer = "weir";

struct MessageCommand {
  static constexpr uint32_t kType = 9;
  uint64_t consumer = 0;
  MessageId id;
  int32_t redeliveries = 0;
  std::vector<uint64_t> ack_set;
  uint64_t epoch = 0;

  void Fields(auto& field) {
    field(1, consumer);
    field(2, id);
    field(3, redeliveries);
    field(4, ack_set);
    field(5, epoch);
  }
};

// Anyone may write a header of the envelope's name, so one that does not parse counts as empty.
Extension ExtensionOf(const queue::Envelope& envelope) {
  try {
    return ProtoReader::Read<Extension>(envelope.extension);
  } catch (const Error&) {
    return {};
  }
}

// A record in Pulsar's terms. `metadata` has views of the record and of this object.
class Outbound {
 public:
  Outbound(const queue::Message& message, const Addressee& to)
      : metadata{.producer = kServerAsProducer,
                 .sequence = message.offset.value(),
                 .publish_time_ms = std::max<int64_t>(message.record.timestamp_ms, 0)},
        payload(message.record.value.value_or("")) {
    if (!message.record.value) metadata.own.null_value = true;
    for (const codec::Header& header : message.record.headers) {
      metadata.own.properties.push_back({header.key, header.value.value_or("")});
    }
    if (message.record.key) {
      SetKey(*message.record.key, message.envelope && message.envelope->binary_key);
    }
    message.envelope ? Open(*message.envelope) : Unframe(to.schemas);
  }
  Outbound(const Outbound&) = delete;

  MessageMetadata metadata;
  std::string_view payload;

 private:
  void SetKey(std::string_view key, bool binary) {
    if (binary || !codec::IsUtf8(key)) {
      key = key_ = ToBase64(key);
      metadata.own.key_in_base64 = true;
    }
    metadata.own.key = key;
  }

  void Open(const queue::Envelope& envelope) {
    metadata.producer = envelope.producer;
    metadata.sequence = envelope.sequence;
    metadata.own.ordering_key = envelope.ordering_key;
    if (envelope.event_time_ms != 0) metadata.own.event_time_ms = envelope.event_time_ms;
    if (envelope.deliver_at_ms != 0) metadata.deliver_at_ms = envelope.deliver_at_ms;
    if (envelope.extension.empty()) return;

    Extension extension = ExtensionOf(envelope);
    metadata.replicated_from = extension.replicated_from;
    metadata.schema_id = extension.schema_id;
    if (extension.packing.encrypted()) metadata.packing = std::move(extension.packing);
    if (extension.frame_bytes && !payload.empty()) {
      // A keyed table, or an UPDATE, has made the row JSON.
      if (payload[0] != '\0' || payload.size() < *extension.frame_bytes) return;
      payload.remove_prefix(*extension.frame_bytes);
    }
    if (extension.schema_version) SetSchemaVersion(*extension.schema_version);
  }

  void Unframe(const std::vector<FramedVersion>& schemas) {
    for (const auto& [frame, version] : schemas) {
      if (!payload.starts_with(frame)) continue;
      payload.remove_prefix(frame.size());
      return SetSchemaVersion(version);
    }
  }

  void SetSchemaVersion(int64_t version) {
    metadata.schema_version = schema_version_ = EncodeSchemaVersion(version);
  }

  std::string key_;
  std::string schema_version_;
};

void WriteFrame(const MessageCommand& command, const MessageMetadata& metadata,
                std::string_view payload, std::string& out) {
  FrameWriter frame(out, command);
  frame.AddMetadata(metadata);
  out += payload;
  frame.Finish();
}

// All chunks have the message's one id. Returns how many there are.
int32_t WriteChunks(const MessageCommand& command, Outbound& message, std::string& out) {
  const std::string uuid = fmt::format("weir-{}", command.id.ledger);
  const auto chunks =
      static_cast<int32_t>((message.payload.size() + kChunkBytes - 1) / kChunkBytes);
  message.metadata.uuid = uuid;
  message.metadata.chunks = chunks;
  message.metadata.chunked_bytes = message.payload.size();
  for (int32_t index = 0; index < chunks; ++index) {
    message.metadata.chunk_index = index;
    WriteFrame(command, message.metadata, message.payload.substr(index * kChunkBytes, kChunkBytes),
               out);
  }
  return chunks;
}

// Returns the permits that the client counts for it.
int32_t WriteSingle(MessageCommand command, const queue::Message& stored, const Addressee& to,
                    std::string& out) {
  command.id = MessageId::Of({stored.offset, stored.offset + 1});
  command.id.partition = to.partition;
  Outbound message(stored, to);
  const Packing& packing = message.metadata.packing;
  if (!packing.encrypted() && message.payload.size() > kChunkBytes &&
      stored.FramedBytes() > kMaxMessageBytes) {
    return WriteChunks(command, message, out);
  }
  WriteFrame(command, message.metadata, message.payload, out);
  return std::max(packing.batch_size.value_or(1), 1);
}

void AddToBatch(const SingleMessageMetadata& single, std::string_view payload, std::string& out) {
  const size_t at = out.size();
  out.append(sizeof(uint32_t), '\0');
  ProtoWriter(out).Write(single);
  StoreBigEndian(out.data() + at, static_cast<uint32_t>(out.size() - at - sizeof(uint32_t)));
  out += payload;
}

// Empty if none is missing.
std::vector<uint64_t> MaskOf(const queue::MessageEntry& entry) {
  if (std::ssize(entry.messages) == entry.offsets.size()) return {};
  std::vector<uint64_t> words((entry.offsets.size() + 63) / 64);
  for (const queue::Message& message : entry.messages) {
    const int64_t index = message.offset - entry.offsets.first;
    words[index / 64] |= uint64_t{1} << (index % 64);
  }
  return words;
}

void WriteBatch(MessageCommand command, const queue::MessageEntry& entry, const Addressee& to,
                std::string& out) {
  command.id = MessageId::Of(entry.offsets);
  command.id.partition = to.partition;
  command.ack_set = MaskOf(entry);
  FrameWriter frame(out, command);

  Outbound first(entry.messages.front(), to);
  first.metadata.own = {};
  first.metadata.packing = {.batch_size = entry.offsets.size()};
  frame.AddMetadata(first.metadata);

  auto next = entry.messages.begin();
  for (Offset offset = entry.offsets.first; offset < entry.offsets.end; ++offset) {
    if (next == entry.messages.end() || next->offset != offset) {
      AddToBatch({}, {}, out);
      continue;
    }
    Outbound message(*next++, to);
    AddToBatch({.own = std::move(message.metadata.own),
                .payload_size = static_cast<uint32_t>(message.payload.size()),
                .sequence = message.metadata.sequence},
               message.payload, out);
  }
  frame.Finish();
}

}  // namespace

int64_t WriteEntry(const queue::MessageEntry& entry, const Addressee& to, uint64_t epoch,
                   std::string& out) {
  const MessageCommand command{
      .consumer = to.consumer, .redeliveries = entry.redeliveries, .epoch = epoch};
  if (entry.batched) {
    WriteBatch(command, entry, to, out);
    return 0;
  }
  int64_t surplus = 0;
  for (const queue::Message& message : entry.messages) {
    surplus += WriteSingle(command, message, to, out) - 1;
  }
  return surplus;
}

std::string EncodeSchemaVersion(int64_t version) {
  std::string bytes;
  ByteWriter(bytes).Fixed<int64_t>(version);
  return bytes;
}

}  // namespace weir::pulsar
