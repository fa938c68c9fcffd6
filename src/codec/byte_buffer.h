// Growing bytes whose appends are inlined. std::string's are calls into the library, which cost
// more than the few bytes that the decoder appends at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace weir::codec {

class ByteBuffer {
 public:
  std::string_view view() const { return {bytes_.get(), size_}; }
  size_t size() const { return size_; }

  // Where `bytes` more may be written. KeepUpTo() then makes them part of the buffer.
  char* Room(size_t bytes) {
    if (size_ + bytes >= capacity_) Grow(bytes);
    return bytes_.get() + size_;
  }
  void KeepUpTo(const char* end) { size_ = static_cast<size_t>(end - bytes_.get()); }

  void Append(std::string_view bytes) { KeepUpTo(Put(Room(bytes.size()), bytes)); }
  void Truncate(size_t size) { size_ = size; }

  // Returns the end of the copy. Short ones are two moves that may overlap.
  static char* Put(char* to, std::string_view bytes) {
    const char* from = bytes.data();
    const size_t size = bytes.size();
    if (size > 32) {
      std::memcpy(to, from, size);
    } else if (size >= 16) {
      PutEnds<16>(to, from, size);
    } else if (size >= 8) {
      PutEnds<8>(to, from, size);
    } else if (size >= 4) {
      PutEnds<4>(to, from, size);
    } else if (size >= 2) {
      PutEnds<2>(to, from, size);
    } else if (size == 1) {
      *to = *from;
    }
    return to + size;
  }

 private:
  template <size_t kBytes>
  static void PutEnds(char* to, const char* from, size_t size) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + size - kBytes, from + size - kBytes, kBytes);
  }

  [[gnu::noinline]] void Grow(size_t more_bytes) {
    capacity_ = std::max(2 * capacity_, size_ + more_bytes + 64);
    auto grown = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(bytes_.get(), size_, grown.get());
    bytes_ = std::move(grown);
  }

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weir::codec
