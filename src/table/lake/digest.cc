#include "table/lake/digest.h"

#define XXH_INLINE_ALL
#include <arrow/array.h>
#include <arrow/vendored/xxhash.h>

#include <string>

#include "base/bytes.h"
#include "base/uuid.h"

namespace weir::table {
namespace {

// No value's bytes are the start of another's.
void AppendForDigest(const arrow::Array& values, int64_t row, ByteWriter& out) {
  out.Fixed<uint8_t>(values.IsNull(row) ? 0 : 1);
  if (values.IsNull(row)) return;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return out.Fixed<uint8_t>(static_cast<const arrow::BooleanArray&>(values).Value(row) ? 1 : 0);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return out.Sized(static_cast<const arrow::BinaryArray&>(values).GetView(row));
    case arrow::Type::STRUCT:
      for (const auto& field : static_cast<const arrow::StructArray&>(values).fields()) {
        AppendForDigest(*field, row, out);
      }
      return;
    case arrow::Type::LIST:
    case arrow::Type::MAP: {
      const auto& lists = static_cast<const arrow::ListArray&>(values);
      out.Varint(lists.value_length(row));
      for (int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item) {
        AppendForDigest(*lists.values(), item, out);
      }
      return;
    }
    default: {
      const auto width = static_cast<size_t>(values.type()->byte_width());
      const char* first = values.data()->buffers[1]->data_as<char>();
      out.Bytes({first + ((values.offset() + row) * width), width});
    }
  }
}

}  // namespace

Digest DigestOf(std::string_view bytes) {
  static const uint64_t kSeed = RandomBits();
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), kSeed);
  return {hash.high64, hash.low64};
}

std::vector<Digest> DigestRows(const arrow::ArrayVector& columns, int64_t row_count) {
  std::vector<Digest> digests;
  digests.reserve(row_count);
  std::string bytes;
  ByteWriter out(bytes);
  for (int64_t row = 0; row < row_count; ++row) {
    bytes.clear();
    for (const auto& column : columns) AppendForDigest(*column, row, out);
    digests.push_back(DigestOf(bytes));
  }
  return digests;
}

}  // namespace weir::table
