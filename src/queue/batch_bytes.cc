#include "queue/batch_bytes.h"

#include <crc32c/crc32c.h>

#include "base/bytes.h"
#include "codec/record_batch.h"

namespace weir::queue {
namespace {

constexpr size_t kCrcAt = 17;
constexpr size_t kAttributesAt = 21;
constexpr size_t kMaxTimestampAt = 35;

constexpr uint16_t kAppendTimeBit = 0x08;
constexpr uint16_t kTransactionalBit = 0x10;
constexpr uint16_t kControlBit = 0x20;

uint16_t AttributesOf(std::string_view wire) {
  return LoadBigEndian<uint16_t>(wire.data() + kAttributesAt);
}

// Also renews the CRC.
void AddAttributes(std::string& wire, uint16_t bits) {
  StoreBigEndian<uint16_t>(wire.data() + kAttributesAt, AttributesOf(wire) | bits);
  StoreBigEndian(wire.data() + kCrcAt,
                 crc32c::Crc32c(wire.data() + kAttributesAt, wire.size() - kAttributesAt));
}

std::string CommitMarker() {
  using namespace std::string_view_literals;
  codec::RecordBatchBuilder builder;
  // The key is a version and the type COMMIT; the value, a version and the coordinator's epoch.
  builder.Add({.key = "\0\0\0\1"sv, .value = "\0\0\0\0\0\0"sv});
  std::string wire = std::move(builder).Finish();
  AddAttributes(wire, kTransactionalBit | kControlBit);
  return wire;
}

}  // namespace

bool IsTransactional(std::string_view wire) {
  return (AttributesOf(wire) & kTransactionalBit) != 0;
}

std::string WithAppendTime(std::string_view wire, int64_t timestamp_ms) {
  std::string stamped(wire);
  StoreBigEndian(stamped.data() + kMaxTimestampAt, timestamp_ms);
  AddAttributes(stamped, kAppendTimeBit);
  return stamped;
}

ServedBatch GapMarker(Offset end) {
  static const Buffer kMarker(CommitMarker());
  return {.base = end - 1, .end = end, .wire = kMarker};
}

}  // namespace weir::queue
