#include "queue/admission.h"

#include <limits>
#include <utility>

#include "codec/batch_bytes.h"
#include "queue/error_code.h"
#include "queue/topic_config.h"

namespace weir::queue {
namespace {

ErrorCode CodeOfFault(codec::BatchFault fault) {
  switch (fault) {
    case codec::BatchFault::kCorrupt:
      return ErrorCode::kCorruptMessage;
    case codec::BatchFault::kUnknownCompression:
      return ErrorCode::kUnsupportedCompressionType;
    case codec::BatchFault::kTooLarge:
      return ErrorCode::kMessageTooLarge;
    case codec::BatchFault::kTimestamp:
      return ErrorCode::kInvalidTimestamp;
    default:
      return ErrorCode::kInvalidRecord;
  }
}

void CheckHeader(const codec::BatchHeader& header) {
  const auto require = [](bool condition, std::string_view fault) {
    if (!condition) throw Refusal(ErrorCode::kInvalidRecord, "{}", fault);
  };
  const bool idempotent = header.producer.value() >= 0;
  require(header.record_count > 0, "the batch has no records");
  require(!header.control, "only the broker writes control batches");
  require(!idempotent || (header.base_sequence >= 0 && header.producer_epoch >= 0),
          "the batch has a producer id, but no sequence or no epoch");
  require(idempotent || !header.transactional,
          "the batch is transactional, but has no producer id");
}

void RequireKeys(const codec::RecordBatch& batch) {
  codec::RecordReader reader(batch);
  while (const codec::Record* record = reader.Next()) {
    if (!record->key) {
      throw Refusal(ErrorCode::kInvalidRecord, "record {} has no key, and the topic is compacted",
                    record->offset_delta);
    }
  }
}

void RequireTimely(const codec::RecordBatch& batch, const TopicConfig& config, int64_t now_ms) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  if (config.max_past_ms == kNoLimit && config.max_future_ms == kNoLimit) return;
  codec::RecordReader reader(batch);
  while (const codec::Record* record = reader.Next()) {
    const int64_t time_ms = record->timestamp_ms;
    if (time_ms == -1) continue;  // It has none.
    const bool past = time_ms < now_ms;
    if (past ? time_ms < now_ms - config.max_past_ms : time_ms - now_ms > config.max_future_ms) {
      throw Refusal(ErrorCode::kInvalidTimestamp,
                    "record {} has the timestamp {}, outside message.timestamp.{}.max.ms of {}",
                    record->offset_delta, time_ms, past ? "before" : "after", now_ms);
    }
  }
}

codec::RecordBatch Admit(Buffer wire, const TopicConfig& config, const Clock& clock) {
  if (wire.size() > config.max_message_bytes) {
    throw Refusal(ErrorCode::kMessageTooLarge,
                  "the batch has {} bytes, and max.message.bytes is {}", wire.size(),
                  config.max_message_bytes);
  }
  // Unlike a bad CRC, this would be the same on a retry.
  if (!codec::IsOneBatch(wire.view())) {
    throw Refusal(ErrorCode::kInvalidRecord, "a partition's records must be exactly one batch");
  }
  auto batch = codec::RecordBatch::Parse(std::move(wire), kMaxBatchBytes);
  CheckHeader(batch.header());
  batch.RequireNoGaps();
  if (config.compacts) RequireKeys(batch);
  if (!config.log_append_time) {
    RequireTimely(batch, config, ToMillis(clock.Now()));
    return batch;
  }
  return codec::RecordBatch::Parse(
      Buffer(codec::WithAppendTime(batch.wire().view(), ToMillis(clock.Now()))), kMaxBatchBytes);
}

}  // namespace

codec::RecordBatch AdmitBatch(Buffer wire, const table::TableDefinition& topic,
                              const Clock& clock) {
  static const TopicConfig kDefaults{std::map<std::string, std::string>()};
  topic.RequireWritable();
  try {
    return Admit(std::move(wire),
                 topic.topic_config.empty() ? kDefaults : TopicConfig(topic.topic_config), clock);
  } catch (const codec::BatchError& error) {
    throw Refusal(CodeOfFault(error.fault()), "{}", error.what());
  }
}

}  // namespace weir::queue
