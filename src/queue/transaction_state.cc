#include "queue/transaction_state.h"

#include <limits>

#include "base/bytes.h"
#include "base/uuid.h"

namespace weir::queue {
namespace {

void Encode(ByteWriter& out, Producer producer) {
  out.Fixed<int64_t>(producer.id.value());
  out.Fixed<int16_t>(producer.epoch);
}

Producer ReadProducer(ByteReader& in) {
  return {ProducerId(in.Fixed<int64_t>()), in.Fixed<int16_t>()};
}

void Encode(ByteWriter& out, TopicPartition partition) {
  out.ZigZag(partition.table.value());
  out.ZigZag(partition.partition.value());
}

TopicPartition ReadPartition(ByteReader& in) {
  return {TableId(in.ZigZag()), PartitionId(static_cast<int32_t>(in.ZigZag()))};
}

}  // namespace

Producer Producer::NewTransactional() {
  return {ProducerId(static_cast<int64_t>(RandomBits() >> 2U | uint64_t{1} << 62U)), 0};
}

Producer Producer::Bumped() const {
  if (epoch >= std::numeric_limits<int16_t>::max() - 1) return NewTransactional();
  return {id, static_cast<int16_t>(epoch + 1)};
}

void TransactionState::Begin(Timestamp now) {
  if (phase == Phase::kOngoing) return;
  phase = Phase::kOngoing;
  since = now;
}

void TransactionState::End(Phase outcome, Timestamp now) {
  phase = outcome;
  since = now;
  partitions.clear();
  offsets.clear();
}

std::string TransactionState::Serialize() const {
  std::string bytes;
  ByteWriter out(bytes);
  Encode(out, producer);
  Encode(out, previous);
  out.ZigZag(timeout.count());
  out.Fixed<uint8_t>(static_cast<uint8_t>(phase));
  out.ZigZag(ToMicros(since));
  out.Varint(partitions.size());
  for (const TopicPartition partition : partitions) Encode(out, partition);
  out.Varint(offsets.size());
  for (const auto& [group, committed] : offsets) {
    out.Sized(group);
    WriteOffsets(committed, out);
  }
  return bytes;
}

TransactionState TransactionState::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  TransactionState state{.producer = ReadProducer(in),
                         .previous = ReadProducer(in),
                         .timeout = std::chrono::milliseconds(in.ZigZag()),
                         .phase = static_cast<Phase>(in.Fixed<uint8_t>()),
                         .since = FromMicros(in.ZigZag())};
  for (uint64_t left = in.Varint(); left > 0; --left) state.partitions.insert(ReadPartition(in));
  for (uint64_t groups = in.Varint(); groups > 0; --groups) {
    const std::string group(in.Sized());
    state.offsets[group] = ReadOffsets(in);
  }
  return state;
}

}  // namespace weir::queue
