#include "iceberg/avro.h"

#include "base/error.h"
#include "iceberg/checksums.h"

namespace weir::iceberg {
namespace {

constexpr std::string_view kAvroMagic = "Obj\x01";
constexpr size_t kMarkerBytes = 16;

}  // namespace

void AvroWriter::Array(int64_t count, const std::function<void()>& write_items) {
  if (count > 0) {
    Long(count);
    write_items();
  }
  Long(0);
}

bool AvroReader::NotNull() {
  const int64_t branch = Long();
  if (branch != 0 && branch != 1)
    throw Error(ErrorKind::kInvalid, "no union has branch {}", branch);
  return branch == 1;
}

void AvroReader::Array(const std::function<void()>& read_item) {
  for (int64_t count = Long(); count != 0; count = Long()) {
    // A block with a negative count goes on with its size in bytes.
    if (count < 0) Long();
    for (; count != 0; count += count < 0 ? 1 : -1) read_item();
  }
}

std::string WriteAvroFile(std::string_view schema, std::map<std::string, std::string> metadata,
                          int64_t record_count, const AvroWriter& records) {
  metadata["avro.schema"] = schema;
  metadata["avro.codec"] = "null";
  AvroWriter header;
  header.Array(std::ssize(metadata), [&] {
    for (const auto& [key, value] : metadata) {
      header.Bytes(key);
      header.Bytes(value);
    }
  });

  std::string file = fmt::format("{}{}{}", kAvroMagic, header.bytes(), kBlankAvroMarker);
  if (record_count > 0) {
    ByteWriter block(file);
    block.ZigZag(record_count);
    block.ZigZag(std::ssize(records.bytes()));
    block.Bytes(records.bytes());
    block.Bytes(kBlankAvroMarker);
  }
  FillAvroChecksum(file);
  return file;
}

AvroFile::AvroFile(std::string_view bytes) : blocks_(bytes) {
  if (!bytes.starts_with(kAvroMagic)) throw Error(ErrorKind::kInvalid, "it is not an Avro file");
  blocks_.Fixed(kAvroMagic.size());
  blocks_.Array([&] {
    const std::string_view key = blocks_.Bytes();
    metadata_[key] = blocks_.Bytes();
  });
}

std::string_view AvroFile::Property(std::string_view key) const {
  const auto found = metadata_.find(key);
  return found == metadata_.end() ? std::string_view() : found->second;
}

void AvroFile::Read(std::string_view schema,
                    const std::function<void(AvroReader&)>& read_record) const {
  if (Property("avro.schema") != schema || Property("avro.codec") != "null") {
    throw Error(ErrorKind::kInvalid, "its Avro schema or codec is not the one that Weir writes");
  }
  AvroReader reader = blocks_;
  const std::string_view marker = reader.Fixed(kMarkerBytes);
  while (!reader.done()) {
    const int64_t count = reader.Long();
    AvroReader block(reader.Bytes());
    for (int64_t i = 0; i < count; ++i) read_record(block);
    if (!block.done() || reader.Fixed(kMarkerBytes) != marker) {
      throw Error(ErrorKind::kInvalid, "a block does not end where it should");
    }
  }
}

}  // namespace weir::iceberg
