#include "iceberg/avro_container.h"

#include <arrow/util/compression.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unwrap.h"

namespace weir::iceberg {
namespace {

using arrow::util::Codec;

constexpr std::string_view kContainerMagic = "Obj\x01";
constexpr int64_t kSyncMarkerBytes = 16;
constexpr size_t kMaxProperties = 10'000;

[[noreturn]] void RefuseContainer(std::string_view fault) {
  throw Error(ErrorKind::kInvalid, "the Avro file is damaged: {}", fault);
}

void RequireBlockFits(uint64_t bytes) {
  if (bytes <= kMaxAvroBlockBytes) return;
  throw Error(ErrorKind::kOverLimit, "the Avro file has a block or header of more than {}",
              FormatBytes(kMaxAvroBlockBytes));
}

// Arrow calls damaged data an I/O error, which would tell the caller to retry.
template <typename T>
T UnwrapDecompressed(arrow::Result<T> result) {
  if (!result.ok()) RefuseContainer(result.status().message());
  return std::move(result).ValueUnsafe();
}

const uint8_t* UnsignedBytes(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

// A block that starts with its size, and then the CRC-32 of what it holds.
void UnsnappyAvroBlock(std::string_view in, std::string& out) {
  if (in.size() < sizeof(uint32_t)) RefuseContainer("a block has no checksum");
  const auto checksum = LoadBigEndian<uint32_t>(in.end() - sizeof(uint32_t));
  in.remove_suffix(sizeof(uint32_t));
  const uint64_t size = ByteReader(in).Varint();
  RequireBlockFits(size);
  out.resize(size);
  UnwrapDecompressed(Unwrap(Codec::Create(arrow::Compression::SNAPPY))
                         ->Decompress(std::ssize(in), UnsignedBytes(in), std::ssize(out),
                                      reinterpret_cast<uint8_t*>(out.data())));
  if (crc32_z(0, UnsignedBytes(out), out.size()) != checksum) {
    RefuseContainer("a block's checksum is wrong");
  }
}

std::unique_ptr<Codec> StreamingCodecNamed(std::string_view name) {
  if (name == "zstandard") return Unwrap(Codec::Create(arrow::Compression::ZSTD));
  if (name == "bzip2") return Unwrap(Codec::Create(arrow::Compression::BZ2));
  if (name != "deflate") {
    throw Error(ErrorKind::kInvalid,
                "the Avro file's codec is {}; write it with null, deflate, snappy, zstandard or "
                "bzip2",
                EscapeControls(name.substr(0, 40)));
  }
  arrow::util::GZipCodecOptions raw;
  raw.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return Unwrap(Codec::Create(arrow::Compression::GZIP, raw));
}

void DecompressAvroBlock(std::string_view codec_name, std::string_view in, std::string& out) {
  if (codec_name == "snappy") return UnsnappyAvroBlock(in, out);
  const auto decompressor = Unwrap(StreamingCodecNamed(codec_name)->MakeDecompressor());
  size_t size = 0;
  while (!decompressor->IsFinished()) {
    if (size == out.size()) {
      out.resize(std::min(std::max(2 * size, 64_KiB), kMaxAvroBlockBytes + 1));
    }
    const auto step = UnwrapDecompressed(decompressor->Decompress(
        std::ssize(in), UnsignedBytes(in), static_cast<int64_t>(out.size() - size),
        reinterpret_cast<uint8_t*>(out.data() + size)));
    in.remove_prefix(step.bytes_read);
    RequireBlockFits(size += step.bytes_written);
    if (step.bytes_read == 0 && step.bytes_written == 0 && !decompressor->IsFinished()) {
      RefuseContainer("a block ends inside its compressed data");
    }
  }
  out.resize(size);
}

}  // namespace

AvroContainer::AvroContainer(std::function<std::string_view()> read) : read_(std::move(read)) {
  ReadHeader();
}

AvroContainer::AvroContainer(std::string_view bytes)
    : read_([] { return std::string_view(); }), unread_(bytes) {
  ReadHeader();
}

void AvroContainer::ReadHeader() {
  std::string key;
  Take(std::ssize(kContainerMagic), key);
  if (key != kContainerMagic) throw Error(ErrorKind::kInvalid, "it is not an Avro file");
  size_t bytes = 0;
  for (int64_t count = TakeLong(); count != 0; count = TakeLong()) {
    if (count < 0) TakeLong();  // The size in bytes of that many entries.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      Take(TakeLong(), key);
      std::string& value = properties_[key];
      Take(TakeLong(), value);
      RequireBlockFits(bytes += key.size() + value.size());
      if (properties_.size() > kMaxProperties) RefuseContainer("its header has no end");
    }
  }
  Take(kSyncMarkerBytes, marker_);
}

std::string_view AvroContainer::Property(std::string_view key) const {
  const auto found = properties_.find(key);
  return found == properties_.end() ? std::string_view() : found->second;
}

std::optional<AvroContainer::Block> AvroContainer::Next() {
  if (AtEnd()) return std::nullopt;
  const int64_t count = TakeLong();
  if (count < 0) RefuseContainer("a block has a negative number of records");
  Take(TakeLong(), stored_);
  std::string marker;
  Take(kSyncMarkerBytes, marker);
  if (marker != marker_) RefuseContainer("a block does not end where it should");
  const std::string_view codec_name = Property("avro.codec");
  if (codec_name.empty() || codec_name == "null") return Block{count, stored_};
  DecompressAvroBlock(codec_name, stored_, decompressed_);
  return Block{count, decompressed_};
}

bool AvroContainer::AtEnd() {
  if (unread_.empty()) unread_ = read_();
  return unread_.empty();
}

int64_t AvroContainer::TakeLong() {
  constexpr size_t kMaxLongBytes = 10;
  std::string bytes;
  std::string next;
  do {
    Take(1, next);
    bytes += next;
  } while (static_cast<uint8_t>(bytes.back()) >= 0x80 && bytes.size() < kMaxLongBytes);
  return ByteReader(bytes).ZigZag();
}

void AvroContainer::Take(int64_t size, std::string& out) {
  if (size < 0) RefuseContainer("a length is negative");
  RequireBlockFits(size);
  for (out.clear(); std::ssize(out) < size;) {
    if (AtEnd()) throw Error(ErrorKind::kInvalid, "the Avro file is truncated");
    const std::string_view part = unread_.substr(0, size - out.size());
    out += part;
    unread_.remove_prefix(part.size());
  }
}

}  // namespace weir::iceberg
