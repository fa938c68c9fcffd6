#include "iceberg/foreign/deletion_vector.h"

#include <zlib.h>

#include "base/bytes.h"
#include "base/error.h"
#include "iceberg/single_value.h"

namespace weir::iceberg {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

// From the portable Roaring format.
constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint32_t kCookieWithRuns = 12347;
constexpr size_t kMinContainersWithOffsets = 4;
constexpr size_t kMaxArrayValues = 4096;
constexpr int64_t kContainerValues = 65'536;

class RoaringReader {
 public:
  RoaringReader(std::string_view bytes, int64_t row_count) : in_(bytes), row_count_(row_count) {}

  // A 64-bit bitmap is a list of 32-bit ones, each after the upper half that its values share.
  std::vector<int64_t> Read() && {
    for (auto left = Next<uint64_t>(); left > 0; --left) {
      ReadBitmap(int64_t{Next<int32_t>()} << 32);
    }
    return std::move(positions_);
  }

 private:
  template <typename Int>
  Int Next() {
    return LoadNumber<Int>(in_.Bytes(sizeof(Int)));
  }

  void ReadBitmap(int64_t base) {
    const auto cookie = Next<uint32_t>();
    const bool has_runs = (cookie & 0xffffU) == kCookieWithRuns;
    if (!has_runs && cookie != kCookieWithoutRuns) {
      throw Error(ErrorKind::kInvalid, "it is not a Roaring bitmap");
    }
    const size_t count = has_runs ? (cookie >> 16U) + 1 : Next<uint32_t>();
    const std::string_view run_flags = has_runs ? in_.Bytes((count + 7) / 8) : "";
    const std::string_view headers = in_.Bytes(count * 4);
    if (!has_runs || count >= kMinContainersWithOffsets) in_.Bytes(count * 4);

    for (size_t i = 0; i < count; ++i) {
      const int64_t first = base + (LoadNumber<uint16_t>(headers.substr(i * 4)) * kContainerValues);
      const size_t values = LoadNumber<uint16_t>(headers.substr((i * 4) + 2)) + size_t{1};
      if (has_runs && IsBitSet(run_flags, i)) {
        ReadRuns(first);
      } else if (values <= kMaxArrayValues) {
        for (size_t value = 0; value < values; ++value) Add(first + Next<uint16_t>());
      } else {
        ReadBits(first);
      }
    }
  }

  void ReadRuns(int64_t first) {
    for (auto left = Next<uint16_t>(); left > 0; --left) {
      const int64_t start = first + Next<uint16_t>();
      const int64_t last = start + Next<uint16_t>();
      for (int64_t position = start; position <= last; ++position) Add(position);
    }
  }

  void ReadBits(int64_t first) {
    const std::string_view bits = in_.Bytes(kContainerValues / 8);
    for (int64_t bit = 0; bit < kContainerValues; ++bit) {
      if (IsBitSet(bits, bit)) Add(first + bit);
    }
  }

  static bool IsBitSet(std::string_view bits, size_t bit) {
    return ((static_cast<uint8_t>(bits[bit / 8]) >> (bit % 8)) & 1U) != 0;
  }

  void Add(int64_t position) {
    if (position <= (positions_.empty() ? -1 : positions_.back()) || position >= row_count_) {
      throw Error(ErrorKind::kInvalid, "it deletes position {} out of order, or of only {} rows",
                  position, row_count_);
    }
    positions_.push_back(position);
  }

  ByteReader in_;
  const int64_t row_count_;
  std::vector<int64_t> positions_;
};

}  // namespace

std::vector<int64_t> ParseDeletionVector(std::string_view blob, int64_t row_count) {
  ByteReader in(blob);
  const std::string_view body = in.Bytes(in.Fixed<uint32_t>());
  if (!body.starts_with(kVectorMagic)) throw Error(ErrorKind::kInvalid, "its magic is wrong");
  if (in.Fixed<uint32_t>() !=
      crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size())) {
    throw Error(ErrorKind::kInvalid, "its checksum is wrong");
  }
  return RoaringReader(body.substr(kVectorMagic.size()), row_count).Read();
}

std::vector<int64_t> ReadDeletionVector(FileSystem& files, const ForeignEntry& entry,
                                        int64_t row_count) {
  try {
    const auto file = files.OpenForRead(ToPath(entry.file.location));
    const auto offset = static_cast<uint64_t>(entry.content_offset.value());
    const auto size = static_cast<uint64_t>(entry.content_size_bytes.value_or(0));
    if (offset > file->Size() || size > file->Size() - offset) {
      throw Error(ErrorKind::kInvalid, "it lies past the end of the file");
    }
    std::string blob(size, '\0');
    file->ReadAt(offset, blob);
    return ParseDeletionVector(blob, row_count);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kCorrupt, "cannot read a deletion vector in {}: {}", entry.file.location,
                error.what());
  }
}

}  // namespace weir::iceberg
