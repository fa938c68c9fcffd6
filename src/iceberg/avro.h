// Avro's binary encoding and its container file, as far as manifests need them: no compression,
// and no resolving of one schema against another.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace weir::iceberg {

// An optional value is a union whose first branch is null.
class AvroWriter {
 public:
  void Long(int64_t value) { ByteWriter(bytes_).ZigZag(value); }
  void Bytes(std::string_view value) {
    Long(std::ssize(value));
    bytes_.append(value);
  }
  void Fixed(std::string_view value) { bytes_.append(value); }
  void Boolean(bool value) { bytes_.push_back(value ? 1 : 0); }
  void Null() { Long(0); }
  void NotNull() { Long(1); }

  // `write_items` writes `count` items.
  void Array(int64_t count, const std::function<void()>& write_items);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Throws kInvalid for bytes that are not what was asked for.
class AvroReader {
 public:
  explicit AvroReader(std::string_view bytes) : reader_(bytes) {}

  int64_t Long() { return reader_.ZigZag(); }
  std::string_view Bytes() { return reader_.Bytes(Long()); }
  std::string_view Fixed(size_t size) { return reader_.Bytes(size); }
  bool Boolean() { return reader_.Fixed<uint8_t>() != 0; }

  // Reads a union's branch.
  bool NotNull();

  // Calls `read_item` for each item.
  void Array(const std::function<void()>& read_item);

  std::string_view rest() const { return reader_.rest(); }
  bool done() const { return reader_.done(); }

 private:
  ByteReader reader_;
};

std::string WriteAvroFile(std::string_view schema, std::map<std::string, std::string> metadata,
                          int64_t record_count, const AvroWriter& records);

// A container file, whose bytes outlive this. Throws kInvalid.
class AvroFile {
 public:
  explicit AvroFile(std::string_view bytes);

  // Empty if the header lacks it.
  std::string_view Property(std::string_view key) const;

  // Calls `read_record` for each record. The file must have exactly this schema.
  void Read(std::string_view schema, const std::function<void(AvroReader&)>& read_record) const;

 private:
  std::map<std::string_view, std::string_view> metadata_;
  AvroReader blocks_;  // From the header's marker on.
};

}  // namespace weir::iceberg
