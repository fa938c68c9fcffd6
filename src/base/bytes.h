// Reads and writes integers and byte strings. Fixed-width integers are big-endian, as in Kafka's
// and PostgreSQL's protocols; variable-width ones are base 128, as in Kafka's and Avro's.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace weir {

template <std::integral Int>
constexpr Int SwapBytes(Int value) {
  if constexpr (sizeof(Int) == 8) return static_cast<Int>(__builtin_bswap64(value));
  if constexpr (sizeof(Int) == 4) return static_cast<Int>(__builtin_bswap32(value));
  if constexpr (sizeof(Int) == 2) return static_cast<Int>(__builtin_bswap16(value));
  return value;
}

template <std::integral Int>
Int LoadBigEndian(const char* at) {
  Int value;
  std::memcpy(&value, at, sizeof value);
  return SwapBytes(value);
}

template <std::integral Int>
void StoreBigEndian(char* at, Int value) {
  value = SwapBytes(value);
  std::memcpy(at, &value, sizeof value);
}

// Appends to a string that the caller owns.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  template <std::integral Int>
  void Fixed(std::type_identity_t<Int> value) {
    const Int swapped = SwapBytes(value);
    out_.append(reinterpret_cast<const char*>(&swapped), sizeof swapped);
  }

  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7U) out_.push_back(static_cast<char>(value | 0x80U));
    out_.push_back(static_cast<char>(value));
  }

  void ZigZag(int64_t value) {
    Varint((static_cast<uint64_t>(value) << 1U) ^ static_cast<uint64_t>(value >> 63));
  }

  void Bytes(std::string_view bytes) { out_.append(bytes); }

  // A Varint length, then the bytes.
  void Sized(std::string_view bytes) {
    Varint(bytes.size());
    Bytes(bytes);
  }

 private:
  std::string& out_;
};

// Consumes bytes that outlive it. Reading past their end throws kInvalid.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <std::integral Int>
  Int Fixed() {
    return LoadBigEndian<Int>(Bytes(sizeof(Int)).data());
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7fU) << shift;
      if (byte < 0x80) return value;
    }
    ThrowLongVarint();
  }

  int64_t ZigZag() {
    const uint64_t value = Varint();
    return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
  }

  std::string_view Bytes(size_t size) {
    if (size > rest_.size()) ThrowTruncated(size);
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view Sized() { return Bytes(Varint()); }

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  [[noreturn]] void ThrowTruncated(size_t wanted) const;
  [[noreturn]] static void ThrowLongVarint();

  std::string_view rest_;
};

}  // namespace weir
