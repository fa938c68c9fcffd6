#include "table/watermark.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace weir::table {
namespace {

void WriteTime(const std::optional<Timestamp>& time, ByteWriter& out) {
  out.Varint(time ? 1 : 0);
  if (time) out.ZigZag(ToMicros(*time));
}

std::optional<Timestamp> ReadTime(ByteReader& in) {
  return in.Varint() != 0 ? std::optional(FromMicros(in.ZigZag())) : std::nullopt;
}

}  // namespace

void Watermark::Follow(const WatermarkRule& rule, int32_t partitions, Timestamp now) {
  if (rule.generation != rule_.generation || rule.column.empty()) *this = {};
  if (rule.column.empty()) return;
  if (rule != rule_ || std::cmp_not_equal(partitions, partitions_.size())) reached_ = At(now);
  rule_ = rule;
  partitions_.resize(partitions, {.written_at = now});
}

void Watermark::Observe(PartitionId partition, Timestamp event, Version version,
                        Timestamp committed_at) {
  if (last_version_ == Version()) {
    for (Partition& each : partitions_) each.written_at = committed_at;
  }
  // Not between the partitions of one commit, of which the first would seem to be ahead.
  if (version > last_version_) {
    reached_ = At(committed_at);
    last_version_ = version;
    last_commit_ = committed_at;
  }
  Partition& observed = partitions_.at(partition.value());
  observed.latest_event = std::max<std::optional<Timestamp>>(observed.latest_event, event);
  observed.written_at = std::max(observed.written_at, committed_at);
}

bool Watermark::IsActive(const Partition& partition, Timestamp now) const {
  return now - partition.written_at < rule_.idle;
}

// Nothing compares below any time, so an active partition with no event yet holds it back.
std::optional<Timestamp> Watermark::At(Timestamp now) const {
  std::optional<Timestamp> least;
  for (const Partition& partition : partitions_) least = std::max(least, partition.latest_event);
  for (const Partition& partition : partitions_) {
    if (IsActive(partition, now)) least = std::min(least, partition.latest_event);
  }
  if (least) *least -= rule_.delay;
  return std::max(least, reached_);
}

std::string Watermark::Serialize() const {
  std::string bytes;
  if (rule_.column.empty()) return bytes;
  ByteWriter out(bytes);
  out.Sized(rule_.column);
  out.ZigZag(rule_.delay.count());
  out.ZigZag(rule_.idle.count());
  out.ZigZag(rule_.generation);
  WriteTime(reached_, out);
  out.ZigZag(last_version_.value());
  out.ZigZag(ToMicros(last_commit_));
  for (const Partition& partition : partitions_) {
    WriteTime(partition.latest_event, out);
    out.ZigZag(ToMicros(partition.written_at));
  }
  return bytes;
}

Watermark Watermark::Parse(std::string_view bytes) {
  Watermark mark;
  if (bytes.empty()) return mark;
  ByteReader in(bytes);
  mark.rule_ = {std::string(in.Sized()), std::chrono::microseconds(in.ZigZag()),
                std::chrono::microseconds(in.ZigZag()), in.ZigZag()};
  mark.reached_ = ReadTime(in);
  mark.last_version_ = Version(in.ZigZag());
  mark.last_commit_ = FromMicros(in.ZigZag());
  while (!in.done()) mark.partitions_.push_back({ReadTime(in), FromMicros(in.ZigZag())});
  return mark;
}

}  // namespace weir::table
