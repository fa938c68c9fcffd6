#include "iceberg/checksums.h"

#include <crc32c/crc32c.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"

namespace weir::iceberg {
namespace {

constexpr size_t kDigits = 8;
constexpr size_t kAvroCrcBytes = 4;

// Thrift writes a key, the header of the next field, the length of the value, and the value.
size_t FindDigits(std::string_view end) {
  const std::string before = std::string(kChecksumProperty) + "\x18\x08";
  const size_t found = end.rfind(before);
  return found == std::string_view::npos ? found : found + before.size();
}

std::string ReadRange(const ReadableFile& file, uint64_t position, uint64_t size) {
  std::string bytes(size, '\0');
  file.ReadAt(position, bytes);
  return bytes;
}

// The file ends with its marker, whose first place is after the header.
void SetAvroCrc(std::string& file, uint32_t crc) {
  const size_t last = file.size() - kBlankAvroMarker.size();
  for (const size_t marker : {file.find(file.substr(last)), last}) {
    StoreBigEndian(&file[marker + kBlankAvroMarker.size() - kAvroCrcBytes], crc);
  }
}

[[noreturn]] void FailChecksum() { throw Error(ErrorKind::kCorrupt, "it fails its checksum"); }

}  // namespace

uint32_t ExtendCrc(uint32_t crc, std::string_view bytes) {
  return crc32c::Extend(crc, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

void FillParquetChecksum(uint32_t crc, std::string& end) {
  const size_t digits = FindDigits(end);
  WEIR_ASSERT(digits != std::string::npos);
  end.replace(digits, kDigits, fmt::format("{:08x}", ExtendCrc(crc, end)));
}

void VerifyParquetChecksum(const ReadableFile& file) {
  // A file ends with its footer, that footer's length in little-endian order, and four letters.
  const uint64_t size = file.Size();
  if (size < 8) throw Error(ErrorKind::kCorrupt, "it has no footer");
  const uint64_t length = SwapBytes(LoadBigEndian<uint32_t>(ReadRange(file, size - 8, 4).data()));
  const uint64_t start = size - std::min({length + 8, size, uint64_t{64_MiB}});
  std::string end = ReadRange(file, start, size - start);
  const size_t digits = FindDigits(end);
  if (digits == std::string::npos) return;

  uint32_t crc = 0;
  for (uint64_t at = 0; at < start; at += 4_MiB) {
    crc = ExtendCrc(crc, ReadRange(file, at, std::min<uint64_t>(4_MiB, start - at)));
  }
  const std::string stored = end.substr(digits, kDigits);
  end.replace(digits, kDigits, kBlankChecksum);
  FillParquetChecksum(crc, end);
  if (end.substr(digits, kDigits) != stored) FailChecksum();
}

void FillAvroChecksum(std::string& file) { SetAvroCrc(file, ExtendCrc(0, file)); }

void VerifyAvroChecksum(std::string file) {
  const std::string_view tag = kBlankAvroMarker.substr(0, kBlankAvroMarker.size() - kAvroCrcBytes);
  if (file.size() < kBlankAvroMarker.size()) return;
  if (!std::string_view(file).substr(file.size() - kBlankAvroMarker.size()).starts_with(tag))
    return;
  const auto stored = LoadBigEndian<uint32_t>(&file[file.size() - kAvroCrcBytes]);
  SetAvroCrc(file, 0);
  if (ExtendCrc(0, file) != stored) FailChecksum();
}

}  // namespace weir::iceberg
