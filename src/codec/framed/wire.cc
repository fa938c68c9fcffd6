#include "codec/framed/wire.h"

#include "base/error.h"

namespace weir::codec {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr Tag kSecondsTag{1, WireType::kVarint};
constexpr Tag kNanosTag{2, WireType::kVarint};

void PutTimestamp(Int128 total_nanos, ByteBuffer& out) {
  auto seconds = static_cast<int64_t>(total_nanos / kNanosPerSecond);
  auto nanos = static_cast<int64_t>(total_nanos - (Int128{seconds} * kNanosPerSecond));
  if (nanos < 0) {
    nanos += kNanosPerSecond;
    --seconds;
  }
  const size_t start = out.size();
  for (const auto& [tag, value] : {std::pair(kSecondsTag, seconds), std::pair(kNanosTag, nanos)}) {
    if (value == 0) continue;
    PutTag(tag, out);
    PutVarint(static_cast<uint64_t>(value), out);
  }
  InsertVarint(out.size() - start, start, out);
}

}  // namespace

void WireInput::ThrowShort() {
  throw Error(ErrorKind::kInvalid, "it ends in the middle of a value");
}

void WireInput::ThrowBadTag() { throw Error(ErrorKind::kInvalid, "a field's tag is ill-formed"); }

void WireInput::RequireDone() const {
  if (done()) return;
  throw Error(ErrorKind::kInvalid, "{} bytes are left after its last value", end_ - at_);
}

uint64_t WireInput::LongVarint() {
  uint64_t value = 0;
  const char* at = at_;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    if (at == end_) ThrowShort();
    const auto byte = static_cast<uint8_t>(*at++);
    value |= static_cast<uint64_t>(byte & 0x7fU) << shift;
    if (byte >= 0x80) continue;
    if (shift == 63 && byte > 1) break;
    if (byte == 0) *odd_ = true;
    at_ = at;
    return value;
  }
  throw Error(ErrorKind::kInvalid, "an integer has more than 64 bits");
}

// Some writers put a negative int32 in five bytes rather than ten.
Int128 WireInput::OddVarint(Meaning meaning, uint64_t value) {
  if (meaning == Meaning::kUint64 || meaning == Meaning::kUint32) return value;
  if (meaning == Meaning::kBoolean) {
    *odd_ = true;
    return 1;
  }
  if ((meaning == Meaning::kInt32 || meaning == Meaning::kEnum) && value <= UINT32_MAX) {
    *odd_ = true;
    return static_cast<int32_t>(value);
  }
  return static_cast<int64_t>(value);
}

Int128 WireInput::TimestampNanos() {
  int64_t seconds = 0;
  int64_t nanos = 0;
  uint32_t last_number = 0;
  for (WireInput in(Sized(), *odd_); !in.done();) {
    const Tag tag = in.NextTag();
    if (tag.type != WireType::kVarint || tag.number > kNanosTag.number) {
      in.SkipField(tag);
      *odd_ = true;
      continue;
    }
    const auto value = static_cast<int64_t>(in.Varint());
    (tag.number == kSecondsTag.number ? seconds : nanos) = value;
    if (value == 0 || tag.number <= last_number) *odd_ = true;
    last_number = tag.number;
  }
  if (nanos < 0 || nanos >= kNanosPerSecond) *odd_ = true;
  return (Int128{seconds} * kNanosPerSecond) + nanos;
}

void WireInput::SkipField(Tag tag, size_t depth) {
  if (tag.type == WireType::kVarint) {
    Varint();
  } else if (tag.type == WireType::kSized) {
    Sized();
  } else if (tag.type == WireType::kFixed32 || tag.type == WireType::kFixed64) {
    Bytes(tag.type == WireType::kFixed32 ? 4 : 8);
  } else if (tag.type == WireType::kStartGroup && depth < kMaxValueDepth) {
    Tag inner = NextTag();
    for (; inner.type != WireType::kEndGroup; inner = NextTag()) SkipField(inner, depth + 1);
    if (inner.number != tag.number) ThrowBadTag();
  } else {
    ThrowBadTag();
  }
}

void Put(const Scalar& scalar, const WireValue& value, ByteBuffer& out) {
  const auto bits = static_cast<uint64_t>(value.number);
  switch (scalar.encoding) {
    case Encoding::kVarint:
      return PutVarint(bits, out);
    case Encoding::kZigZag:
      return PutVarint(ToZigZag(static_cast<int64_t>(bits)), out);
    case Encoding::kFixed32:
      return out.Append({reinterpret_cast<const char*>(&bits), 4});
    case Encoding::kFixed64:
      return out.Append({reinterpret_cast<const char*>(&bits), 8});
    case Encoding::kSized:
      return PutSized(value.bytes, out);
    case Encoding::kZigZagSized:
      PutVarint(2 * value.bytes.size(), out);
      return out.Append(value.bytes);
    case Encoding::kTimestampMessage:
      return PutTimestamp(value.number, out);
    default:
      return out.Append(value.bytes);
  }
}

void InsertVarint(uint64_t value, size_t position, ByteBuffer& out) {
  const size_t moved = out.size() - position;
  PutVarint(value, out);
  const size_t size = out.size() - position - moved;
  char* start = out.Room(0) - size - moved;
  char varint[10];
  std::memcpy(varint, start + moved, size);
  std::memmove(start + size, start, moved);
  std::memcpy(start, varint, size);
}

}  // namespace weir::codec
