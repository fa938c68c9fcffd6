// Reads the framing of an Avro container file: its header, and its blocks, decompressed.
//
// It holds one block at a time, so a file may have any size. What a block's records mean is the
// caller's business.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace weir::iceberg {

// Of the header, and of a block before and after decompression.
inline constexpr size_t kMaxAvroBlockBytes = 128_MiB;

// Throws kInvalid for a damaged file or an unknown codec, and kOverLimit.
class AvroContainer {
 public:
  struct Block {
    int64_t record_count = 0;
    std::string_view records;
  };

  // `read` gives the file's next bytes, which last until its next call, and none at the end.
  explicit AvroContainer(std::function<std::string_view()> read);

  // The bytes outlive it.
  explicit AvroContainer(std::string_view bytes);

  // Empty if the header lacks it.
  std::string_view Property(std::string_view key) const;

  // Nothing at the end. Valid until the next call.
  std::optional<Block> Next();

 private:
  void ReadHeader();
  bool AtEnd();
  int64_t TakeLong();
  void Take(int64_t size, std::string& out);

  std::function<std::string_view()> read_;
  std::string_view unread_;
  std::map<std::string, std::string, std::less<>> properties_;
  std::string marker_;
  std::string stored_;
  std::string decompressed_;
};

}  // namespace weir::iceberg
