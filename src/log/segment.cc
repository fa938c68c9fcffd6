#include "log/segment.h"

#include <crc32c/crc32c.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/logging.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/units.h"
#include "base/uuid.h"

namespace weir::log {
namespace {

constexpr std::string_view kMagic = "WEIRLOG1";
constexpr std::string_view kSegmentSuffix = ".log";

// Magic, first version, tag, CRC.
constexpr size_t kSegmentHeaderBytes = 8 + 8 + 8 + 4;

// Tag, version, time, synced position, size and CRC of the entry heads, CRC.
constexpr size_t kFrameHeaderBytes = 8 + 8 + 8 + 8 + 4 + 4 + 4;

// Kind, table, partition, count, producer stamp, first offset, size and CRC of the payload.
constexpr size_t kEntryHeadBytes = 1 + 8 + 4 + 8 + 14 + 8 + 4 + 4;

// Of the frame that only notes a sync.
constexpr Version kNoVersion{0};

uint32_t Crc(std::string_view bytes) { return crc32c::Crc32c(bytes.data(), bytes.size()); }

void AppendCrc(std::string& bytes) { ByteWriter(bytes).Fixed<uint32_t>(Crc(bytes)); }

bool StartsWithChecked(std::string_view bytes, size_t size) {
  return bytes.size() >= size &&
         Crc(bytes.substr(0, size - 4)) == LoadBigEndian<uint32_t>(&bytes[size - 4]);
}

void WriteEntryHead(const Entry& entry, ByteWriter& out) {
  out.Fixed<uint8_t>(static_cast<uint8_t>(entry.kind));
  out.Fixed<int64_t>(entry.table.value());
  out.Fixed<int32_t>(entry.partition.value());
  out.Fixed<int64_t>(entry.count);
  out.Fixed<int64_t>(entry.producer.id.value());
  out.Fixed<int16_t>(entry.producer.epoch);
  out.Fixed<int32_t>(entry.producer.first_sequence);
  out.Fixed<int64_t>(entry.first_offset.value());
  out.Fixed<uint32_t>(entry.position.size);
  out.Fixed<uint32_t>(entry.position.crc);
}

Entry ReadEntryHead(ByteReader& in) {
  return {.kind = static_cast<EntryKind>(in.Fixed<uint8_t>()),
          .table = TableId(in.Fixed<int64_t>()),
          .partition = PartitionId(in.Fixed<int32_t>()),
          .count = in.Fixed<int64_t>(),
          .producer = {ProducerId(in.Fixed<int64_t>()), in.Fixed<int16_t>(), in.Fixed<int32_t>()},
          .first_offset = Offset(in.Fixed<int64_t>()),
          .position = {.size = in.Fixed<uint32_t>(), .crc = in.Fixed<uint32_t>()}};
}

struct FrameHeader {
  Version version;
  Timestamp time;
  uint64_t synced = 0;
  uint32_t heads_size = 0;
  uint32_t heads_crc = 0;
};

// Finds frames in the bytes of a segment whose header is good.
class FrameParser {
 public:
  FrameParser(Buffer bytes, Version first)
      : bytes_(std::move(bytes)), first_(first), tag_(bytes_.view().substr(16, 8)) {}

  // Moves `position` past the frame if it is good.
  std::optional<Record> Parse(uint64_t& position) const {
    const auto header = HeaderAt(position);
    if (!header) return std::nullopt;
    uint64_t at = position + kFrameHeaderBytes;
    const auto heads = Checked(at, header->heads_size, header->heads_crc);
    if (!heads) return std::nullopt;
    at += heads->size();

    Record record{header->version, header->time};
    for (ByteReader in(*heads); !in.done();) {
      Entry& entry = record.entries.emplace_back(ReadEntryHead(in));
      const auto payload = Checked(at, entry.position.size, entry.position.crc);
      if (!payload) return std::nullopt;
      entry.payload = bytes_.Slice(*payload);
      entry.position.segment = first_;
      entry.position.start = std::exchange(at, at + payload->size());
    }
    position = at;
    return record;
  }

  bool WasSynced(uint64_t position) const {
    const std::string_view bytes = bytes_.view();
    for (size_t at = bytes.find(tag_, position); at != std::string_view::npos;
         at = bytes.find(tag_, at + 1)) {
      const auto header = HeaderAt(at);
      if (header && header->synced > position) return true;
    }
    return false;
  }

 private:
  std::optional<FrameHeader> HeaderAt(uint64_t position) const {
    const std::string_view rest = bytes_.view().substr(position);
    if (!rest.starts_with(tag_) || !StartsWithChecked(rest, kFrameHeaderBytes)) return std::nullopt;
    ByteReader in(rest.substr(tag_.size()));
    return FrameHeader{Version(in.Fixed<int64_t>()), FromMicros(in.Fixed<int64_t>()),
                       in.Fixed<uint64_t>(), in.Fixed<uint32_t>(), in.Fixed<uint32_t>()};
  }

  std::optional<std::string_view> Checked(uint64_t position, uint32_t size, uint32_t crc) const {
    const std::string_view part = bytes_.view().substr(position, size);
    return part.size() == size && Crc(part) == crc ? std::optional(part) : std::nullopt;
  }

  Buffer bytes_;
  Version first_;
  std::string_view tag_;
};

std::string SegmentHeaderPrefix(Version first) {
  std::string header(kMagic);
  ByteWriter(header).Fixed<int64_t>(first.value());
  return header;
}

}  // namespace

std::string SegmentPath(const std::string& directory, Version first) {
  return fmt::format("{}/{:020}{}", directory, first, kSegmentSuffix);
}

std::vector<Version> ListSegments(FileSystem& files, const std::string& directory) {
  std::vector<Version> segments;
  for (const std::string& name : files.List(directory)) {
    if (!name.ends_with(kSegmentSuffix)) continue;
    const auto first = ParseInteger(name.substr(0, name.size() - kSegmentSuffix.size()));
    if (first) segments.emplace_back(*first);
  }
  return segments;
}

uint64_t FrameBytes(const std::vector<Entry>& entries) {
  uint64_t bytes = 2 * kFrameHeaderBytes;  // A note of the sync may follow.
  for (const Entry& entry : entries) bytes += kEntryHeadBytes + entry.payload.size();
  return bytes;
}

SegmentWriter::SegmentWriter(FileSystem& files, const std::string& directory, Version first,
                             const std::optional<std::string>& spare)
    : first_(first), tag_(RandomBits()) {
  std::string header = SegmentHeaderPrefix(first);
  ByteWriter(header).Fixed<uint64_t>(tag_);
  AppendCrc(header);
  const std::string path = SegmentPath(directory, first);
  if (spare) {
    // Under its new name the file must never show its old header.
    spare_bytes_ = files.OpenForRead(*spare)->Size();
    WriteFile(files, *spare, header);
    files.Rename(*spare, path);
    file_ = files.OpenForWrite(path);
  } else {
    file_ = files.OpenForWrite(path);
    file_->WriteAt(0, header);
    file_->Sync();
  }
  files.SyncDirectory(directory);
  allocated_ = synced_ = written_ = end_ = header.size();
}

SegmentWriter::~SegmentWriter() {
  try {
    file_->Truncate(end_);
  } catch (const Error& error) {
    LogWarning("{}", error.what());
  }
}

void SegmentWriter::Reserve(uint64_t bytes) {
  const uint64_t needed = end_ + bytes;
  if (needed <= allocated_) return;

  // Growing in steps spares most syncs a change of the file's size.
  const uint64_t step = std::max(std::clamp<uint64_t>(end_, 256_KiB, 4_MiB),
                                 spare_bytes_ - std::min(spare_bytes_, end_));
  try {
    file_->Allocate(needed + step);
    allocated_ = needed + step;
    return;
  } catch (const Error& error) {
    LogDebug("{}", error.what());
  }
  try {
    file_->Allocate(needed);
    allocated_ = needed;
  } catch (const Error&) {
    allocated_ = std::min(allocated_, end_ + kFrameHeaderBytes);
    file_->Truncate(allocated_);
    throw;
  }
}

void SegmentWriter::Add(Record& record) {
  uint64_t at = end_ + kFrameHeaderBytes + (record.entries.size() * kEntryHeadBytes);
  std::string heads;
  ByteWriter out(heads);
  for (Entry& entry : record.entries) {
    const std::string_view payload = entry.payload.view();
    WEIR_ASSERT(payload.size() <= UINT32_MAX);
    entry.position = {first_, at, static_cast<uint32_t>(payload.size()), Crc(payload)};
    at += payload.size();
    WriteEntryHead(entry, out);
  }
  AddFrame(record.version, record.time, std::move(heads));
  for (const Entry& entry : record.entries) unwritten_.push_back(entry.payload.view());
  end_ = at;
  WEIR_ASSERT(end_ <= allocated_);
}

void SegmentWriter::AddFrame(Version version, Timestamp time, std::string entry_heads) {
  std::string header;
  ByteWriter out(header);
  out.Fixed<uint64_t>(tag_);
  out.Fixed<int64_t>(version.value());
  out.Fixed<int64_t>(ToMicros(time));
  out.Fixed<uint64_t>(synced_);
  out.Fixed<uint32_t>(entry_heads.size());
  out.Fixed<uint32_t>(Crc(entry_heads));
  AppendCrc(header);
  end_ += header.size() + entry_heads.size();
  unwritten_.emplace_back(heads_.emplace_back(std::move(header)));
  unwritten_.emplace_back(heads_.emplace_back(std::move(entry_heads)));
}

void SegmentWriter::Write() {
  file_->WriteAt(written_, unwritten_);
  written_ = end_;
  unwritten_.clear();
  heads_.clear();
}

void SegmentWriter::Sync() {
  if (unwritten_.empty()) return;
  static const metrics::Durations syncs(
      "weir_log_sync_seconds", "Writes and syncs of the log, each for a group of commits.");
  static const metrics::Counter bytes("weir_log_written_bytes_total",
                                      "Bytes made durable in the log.");
  const metrics::Timer timer(syncs);
  Write();
  file_->Sync();
  bytes.Add(end_ - synced_);
  synced_ = end_;
}

void SegmentWriter::MarkSynced() {
  if (synced_ != end_ || end_ + kFrameHeaderBytes > allocated_) return;
  AddFrame(kNoVersion, {}, {});
  Write();
}

SegmentEnd ReadSegment(FileSystem& files, const std::string& directory, Version first,
                       const std::function<void(Record&)>& visit) {
  const Buffer bytes(ReadFile(files, SegmentPath(directory, first)));
  if (!StartsWithChecked(bytes.view(), kSegmentHeaderBytes) ||
      !bytes.view().starts_with(SegmentHeaderPrefix(first))) {
    // The header is synced before anything else is written.
    return {.damaged = bytes.view().find_first_not_of('\0', kSegmentHeaderBytes) !=
                       std::string_view::npos};
  }
  const FrameParser parser(bytes, first);
  uint64_t position = kSegmentHeaderBytes;
  for (Version expected = first;;) {
    const uint64_t start = position;
    auto record = parser.Parse(position);
    if (!record) return {position, parser.WasSynced(position)};
    if (record->version == kNoVersion) continue;
    if (record->version != std::exchange(expected, expected + 1)) return {start, true};
    visit(*record);
  }
}

Buffer ReadPayload(FileSystem& files, const std::string& directory, const Position& position) {
  const std::string path = SegmentPath(directory, position.segment);
  std::string bytes(position.size, '\0');
  files.OpenForRead(path)->ReadAt(position.start, bytes);
  if (Crc(bytes) == position.crc) return Buffer(std::move(bytes));
  // It may have been trimmed, and its file used again, since it was opened.
  if (!files.Exists(path)) throw Error(ErrorKind::kNotFound, "{} has been trimmed", path);
  throw Error(ErrorKind::kCorrupt, "the log is damaged in {} at byte {}", path, position.start);
}

}  // namespace weir::log
