// Reads and writes the scalars of Avro and Protobuf.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "codec/byte_buffer.h"
#include "codec/framed/shape.h"
#include "schema/type_map.h"

namespace weir::codec {

// A scalar off the wire: an integer, the bits of a float, or bytes.
struct WireValue {
  Int128 number = 0;
  std::string_view bytes;

  bool zero() const { return number == 0 && bytes.empty(); }
  bool operator==(const WireValue&) const = default;
};

enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kSized = 2,
  kStartGroup = 3,
  kEndGroup = 4,
  kFixed32 = 5,
};

inline WireType WireTypeOf(Encoding encoding) {
  if (encoding <= Encoding::kZigZag) return WireType::kVarint;
  if (encoding == Encoding::kFixed32) return WireType::kFixed32;
  return encoding == Encoding::kFixed64 ? WireType::kFixed64 : WireType::kSized;
}

// What precedes a field of a Protobuf message.
struct Tag {
  uint32_t number = 0;
  WireType type = WireType::kVarint;
};

// How deep the values of a record may nest.
inline constexpr size_t kMaxValueDepth = 200;

// Consumes bytes that outlive it, and throws kInvalid where they are ill-formed.
class WireInput {
 public:
  // Sets `odd` on reading what Put() would write otherwise.
  WireInput(std::string_view bytes, bool& odd)
      : at_(bytes.begin()), end_(bytes.end()), odd_(&odd) {}

  bool done() const { return at_ == end_; }
  const char* at() const { return at_; }
  void RequireDone() const;

  uint64_t Varint() {
    if (at_ == end_ || *reinterpret_cast<const int8_t*>(at_) < 0) return LongVarint();
    return static_cast<uint8_t>(*at_++);
  }
  int64_t ZigZag() {
    const uint64_t value = Varint();
    return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
  }
  std::string_view Bytes(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - at_)) ThrowShort();
    at_ += size;
    return {at_ - size, size};
  }
  std::string_view Sized() { return Bytes(Varint()); }

  WireValue Value(const Scalar& scalar);

  Tag NextTag() {
    const uint64_t tag = Varint();
    if (tag < 8 || tag > UINT32_MAX) ThrowBadTag();
    return {static_cast<uint32_t>(tag >> 3U), static_cast<WireType>(tag & 7U)};
  }
  void SkipField(Tag tag, size_t depth = 0);

 private:
  template <typename Bits>
  Bits Fixed() {
    Bits bits;
    std::memcpy(&bits, Bytes(sizeof bits).data(), sizeof bits);
    return bits;
  }

  uint64_t LongVarint();
  Int128 OddVarint(Meaning meaning, uint64_t value);
  Int128 TimestampNanos();
  [[noreturn]] static void ThrowShort();
  [[noreturn]] static void ThrowBadTag();

  const char* at_;
  const char* end_;
  bool* odd_;
};

[[gnu::always_inline]] inline WireValue WireInput::Value(const Scalar& scalar) {
  switch (scalar.encoding) {
    case Encoding::kVarint: {
      const uint64_t value = Varint();
      const uint64_t usual = scalar.meaning == Meaning::kBoolean ? 1 : INT32_MAX;
      return {value <= usual ? value : OddVarint(scalar.meaning, value)};
    }
    case Encoding::kZigZag:
      return {ZigZag()};
    case Encoding::kFixed32:
      return {scalar.meaning == Meaning::kInt32 ? Int128{Fixed<int32_t>()} : Fixed<uint32_t>()};
    case Encoding::kFixed64:
      return {scalar.meaning == Meaning::kInt64 ? Int128{Fixed<int64_t>()} : Fixed<uint64_t>()};
    case Encoding::kSized:
      return {.bytes = Sized()};
    case Encoding::kZigZagSized:
      return {.bytes = Bytes(static_cast<uint64_t>(ZigZag()))};
    case Encoding::kFixedSize:
      return {.bytes = Bytes(scalar.size)};
    case Encoding::kRest:
      return {.bytes = Bytes(static_cast<uint64_t>(end_ - at_))};
    default:
      return {TimestampNanos()};
  }
}

inline void PutVarint(uint64_t value, ByteBuffer& out) {
  char* at = out.Room(10);
  for (; value >= 0x80; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
  *at++ = static_cast<char>(value);
  out.KeepUpTo(at);
}

inline uint64_t ToZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1U) ^ static_cast<uint64_t>(value >> 63);
}

inline void PutSized(std::string_view bytes, ByteBuffer& out) {
  PutVarint(bytes.size(), out);
  out.Append(bytes);
}

inline void PutTag(Tag tag, ByteBuffer& out) {
  PutVarint((uint64_t{tag.number} << 3U) | static_cast<uint64_t>(tag.type), out);
}

void Put(const Scalar& scalar, const WireValue& value, ByteBuffer& out);

// For a length, which is known only once what follows it has been written.
void InsertVarint(uint64_t value, size_t position, ByteBuffer& out);

}  // namespace weir::codec
