#include "iceberg/bloom_filters.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>

#include <bit>
#include <vector>

#include "base/unwrap.h"
#include "iceberg/single_value.h"

namespace weir::iceberg {
namespace {

// A filter's size is then rounded up to a power of two, which on average brings this to 1%.
constexpr double kFalsePositiveRate = 0.03;

uint64_t FilterHash(const parquet::BloomFilter& filter, const arrow::Array& values, int64_t row) {
  if (values.type_id() == arrow::Type::INT32) {
    return filter.Hash(static_cast<const arrow::Int32Array&>(values).Value(row));
  }
  if (values.type_id() == arrow::Type::INT64) {
    return filter.Hash(static_cast<const arrow::Int64Array&>(values).Value(row));
  }
  const parquet::ByteArray bytes(
      values.type_id() == arrow::Type::FIXED_SIZE_BINARY
          ? static_cast<const arrow::FixedSizeBinaryArray&>(values).GetView(row)
          : static_cast<const arrow::BinaryArray&>(values).GetView(row));
  return filter.Hash(&bytes);
}

// Too few by at most a sixteenth, on average.
uint32_t CountDistinct(const std::vector<uint64_t>& hashes) {
  std::vector<bool> seen(std::bit_ceil(8 * hashes.size()));
  uint32_t count = 0;
  for (const uint64_t hash : hashes) {
    const size_t slot = hash & (seen.size() - 1);
    count += seen[slot] ? 0 : 1;
    seen[slot] = true;
  }
  return count;
}

// Copies a footer, which is a FileMetaData in Thrift's compact protocol, and adds two fields to
// the ColumnMetaData of each chunk that has a filter.
class FooterEditor {
 public:
  FooterEditor(std::string_view footer, const BloomFilterPlaces& places)
      : footer_(footer), places_(places) {}

  std::string Edit() && {
    VisitStruct(Level::kFile);
    WEIR_ASSERT(at_ == footer_.size());
    return std::move(edited_.append(footer_.substr(copied_)));
  }

 private:
  enum class Level { kFile, kRowGroup, kChunk, kColumn, kOther };
  enum Wire {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kI16,
    kI32,
    kI64,
    kDouble,
    kBinary,
    kList,
    kStruct = 12
  };

  static constexpr int kOffsetField = 14;
  static constexpr int kLengthField = 15;

  // FileMetaData.row_groups, RowGroup.columns and ColumnChunk.meta_data.
  static Level Below(Level level, int64_t field) {
    if (level == Level::kFile && field == 4) return Level::kRowGroup;
    if (level == Level::kRowGroup && field == 1) return Level::kChunk;
    return level == Level::kChunk && field == 3 ? Level::kColumn : Level::kOther;
  }

  uint8_t TakeByte() { return footer_.at(at_++); }

  uint64_t TakeVarint() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const uint8_t byte = TakeByte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  void VisitStruct(Level level) {
    if (level == Level::kRowGroup) place_ = {place_.first + 1, -1};
    if (level == Level::kChunk) ++place_.second;
    int64_t field = 0;
    for (uint8_t header = TakeByte(); header != kStop; header = TakeByte()) {
      field = header >= 16 ? field + (header >> 4U) : static_cast<int64_t>(TakeVarint() >> 1U);
      const unsigned wire = header & 15U;
      if (wire != kTrue && wire != kFalse) VisitValue(wire, Below(level, field));
    }
    const auto filter = level == Level::kColumn ? places_.find(place_) : places_.end();
    if (filter == places_.end()) return;
    edited_.append(footer_.substr(copied_, at_ - 1 - copied_));
    copied_ = at_ - 1;
    AppendField(kI64, kOffsetField, filter->second.position);
    AppendField(kI32, kLengthField, filter->second.size);
  }

  void VisitValue(unsigned wire, Level level) {
    if (wire == kStruct) return VisitStruct(level);
    if (wire == kList) {
      const uint8_t header = TakeByte();
      const uint64_t count = header >> 4U == 15 ? TakeVarint() : header >> 4U;
      for (uint64_t i = 0; i < count; ++i) VisitValue(header & 15U, level);
    } else if (wire <= kByte || wire == kDouble) {
      at_ += wire == kDouble ? sizeof(double) : 1;
    } else {
      WEIR_ASSERT(wire <= kBinary);
      const uint64_t number = TakeVarint();
      if (wire == kBinary) at_ += number;
    }
  }

  // With its id in full, which may follow any other field.
  void AppendField(Wire wire, int64_t field, int64_t value) {
    edited_ += static_cast<char>(wire);
    for (const int64_t number : {field, value}) {
      uint64_t rest = static_cast<uint64_t>(number) << 1U;
      for (; rest >= 0x80; rest >>= 7U) edited_ += static_cast<char>(rest | 0x80U);
      edited_ += static_cast<char>(rest);
    }
  }

  const std::string_view footer_;
  const BloomFilterPlaces& places_;
  size_t at_ = 0;
  std::pair<int, int> place_{-1, -1};
  std::string edited_;
  size_t copied_ = 0;
};

}  // namespace

bool TakesBloomFilter(const Type& type) {
  using enum TypeKind;
  return type.kind == kInt || type.kind == kLong || type.kind == kString || type.kind == kUuid;
}

std::string MakeBloomFilter(const arrow::ChunkedArray& values) {
  using Filter = parquet::BlockSplitBloomFilter;
  Filter filter;
  filter.Init(Filter::kMinimumBloomFilterBytes);  // It cannot hash before.
  std::vector<uint64_t> hashes;
  hashes.reserve(values.length());
  for (const auto& chunk : values.chunks()) {
    for (int64_t row = 0; row < chunk->length(); ++row) {
      if (chunk->IsValid(row)) hashes.push_back(FilterHash(filter, *chunk, row));
    }
  }
  filter.Init(Filter::OptimalNumOfBytes(CountDistinct(hashes), kFalsePositiveRate));
  filter.InsertHashes(hashes.data(), static_cast<int>(hashes.size()));
  const auto stored = Unwrap(arrow::io::BufferOutputStream::Create());
  filter.WriteTo(stored.get());
  return Unwrap(stored->Finish())->ToString();
}

// A file ends with its footer, the footer's size in four bytes, and "PAR1".
std::string NameBloomFilters(std::string_view end, const BloomFilterPlaces& places) {
  const size_t footer_end = end.size() - 8;
  const size_t size = LoadNumber<uint32_t>(end.substr(footer_end));
  WEIR_ASSERT(size <= footer_end);
  const std::string footer = FooterEditor(end.substr(footer_end - size, size), places).Edit();
  return fmt::format("{}{}{}PAR1", end.substr(0, footer_end - size), footer,
                     StoreNumber(static_cast<uint32_t>(footer.size())));
}

}  // namespace weir::iceberg
