#include "table/files/sort_keys.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace weir::table {
namespace {

constexpr size_t kSampleRows = 8192;
constexpr size_t kSampledBytes = 64;  // Of each value.
constexpr unsigned kRankBits = 16;

void AppendBigEndian(uint64_t value, size_t bytes, std::string& key) {
  while (bytes > 0) key += static_cast<char>(value >> (8 * --bytes));
}

void AppendReal(double value, std::string& key) {
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t ordered = (bits & kSign) != 0 ? ~bits : bits | kSign;
  AppendBigEndian(std::isnan(value) ? std::numeric_limits<uint64_t>::max() : ordered, 8, key);
}

// Two zeros end it, so a zero within it is followed by a greater byte.
void AppendTerminated(std::string_view bytes, std::string& key) {
  for (size_t zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
    key.append(bytes.substr(0, zero + 1)) += '\1';
    bytes.remove_prefix(zero + 1);
  }
  key.append(bytes).append(2, '\0');
}

// Integers, decimals, dates and times are all little-endian two's complement.
void AppendSigned(const arrow::ArrayData& values, int64_t row, std::string& key) {
  const int width = values.type->byte_width();
  const char* bytes = values.GetValues<char>(1, (values.offset + row) * width);
  key += static_cast<char>(bytes[width - 1] ^ '\x80');
  for (int i = width - 2; i >= 0; --i) key += bytes[i];
}

void AppendSortable(const arrow::Array& values, int64_t row, std::string& key) {
  key += static_cast<char>(values.IsValid(row));
  if (key.back() == 0) return;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      key += static_cast<char>(static_cast<const arrow::BooleanArray&>(values).Value(row));
      return;
    case arrow::Type::FLOAT:
      return AppendReal(static_cast<const arrow::FloatArray&>(values).Value(row), key);
    case arrow::Type::DOUBLE:
      return AppendReal(static_cast<const arrow::DoubleArray&>(values).Value(row), key);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return AppendTerminated(static_cast<const arrow::BinaryArray&>(values).GetView(row), key);
    case arrow::Type::FIXED_SIZE_BINARY:
      key += static_cast<const arrow::FixedSizeBinaryArray&>(values).GetView(row);
      return;
    default:
      return AppendSigned(*values.data(), row, key);
  }
}

arrow::ArrayVector ColumnsAt(const arrow::RecordBatch& rows, const std::vector<int>& places) {
  arrow::ArrayVector columns;
  for (const int place : places) columns.push_back(rows.column(place));
  return columns;
}

}  // namespace

// Most comparisons are settled by eight bytes that lie beside the row's number: the first in which
// keys differ.
std::vector<int32_t> RowKeys::Order() const {
  if (size() == 0) return {};
  std::string_view shared = (*this)[0];
  for (size_t row = 1; row < size() && !shared.empty(); ++row) {
    shared = {shared.begin(), std::ranges::mismatch(shared, (*this)[row]).in1};
  }
  struct Entry {
    uint64_t head = 0;
    int32_t row = 0;
  };
  std::vector<Entry> entries(size());
  for (int32_t row = 0; row < std::ssize(entries); ++row) {
    const std::string_view rest = (*this)[row].substr(shared.size());
    entries[row].row = row;
    for (size_t i = 0; i < sizeof(uint64_t); ++i) {
      entries[row].head =
          entries[row].head << 8U | (i < rest.size() ? static_cast<uint8_t>(rest[i]) : 0U);
    }
  }
  std::ranges::sort(entries, [&](const Entry& left, const Entry& right) {
    if (left.head != right.head) return left.head < right.head;
    const int order = (*this)[left.row].compare((*this)[right.row]);
    return order != 0 ? order < 0 : left.row < right.row;
  });
  std::vector<int32_t> rows(size());
  std::ranges::transform(entries, rows.begin(), &Entry::row);
  return rows;
}

// A value's rank is the middle of its repeats, so the highest bit parts even two values.
SortKeys::Ranks::Ranks(std::vector<std::string> sample) {
  std::ranges::sort(sample);
  for (auto first = sample.begin(); first != sample.end();) {
    const auto end = std::upper_bound(first, sample.end(), *first);
    const size_t twice_middle = (first - sample.begin()) + (end - sample.begin());
    ranks.push_back(static_cast<uint16_t>((twice_middle << (kRankBits - 1)) / sample.size()));
    values.push_back(*first);
    first = end;
  }
  ranks.push_back(std::numeric_limits<uint16_t>::max());
}

uint16_t SortKeys::Ranks::Of(std::string_view value) const {
  return ranks[std::lower_bound(values.begin(), values.end(), value.substr(0, kSampledBytes)) -
               values.begin()];
}

void SortKeys::Interleave(const BatchStream& rows) {
  std::vector<std::vector<std::string>> samples(columns_.size());
  std::mt19937_64 random(0);
  size_t seen = 0;
  while (const Batch batch = rows()) {
    const arrow::ArrayVector columns = ColumnsAt(*batch, columns_);
    for (int64_t row = 0; row < batch->num_rows(); ++row, ++seen) {
      const size_t slot = seen < kSampleRows ? seen : random() % (seen + 1);
      for (size_t i = 0; i < columns.size() && slot < kSampleRows; ++i) {
        std::string value;
        AppendSortable(*columns[i], row, value);
        if (slot == samples[i].size()) samples[i].emplace_back();
        samples[i][slot] = value.substr(0, kSampledBytes);
      }
    }
  }
  for (std::vector<std::string>& sample : samples) ranks_.emplace_back(std::move(sample));
}

RowKeys SortKeys::Of(const arrow::RecordBatch& rows) const {
  const arrow::ArrayVector columns = ColumnsAt(rows, columns_);
  RowKeys keys;
  keys.starts_.reserve(rows.num_rows() + 1);
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    if (ranks_.empty()) {
      for (const auto& column : columns) AppendSortable(*column, row, keys.bytes_);
    } else {
      AppendInterleaved(columns, row, keys.bytes_);
    }
    keys.starts_.push_back(keys.bytes_.size());
  }
  return keys;
}

void SortKeys::AppendInterleaved(const arrow::ArrayVector& columns, int64_t row,
                                 std::string& key) const {
  const size_t start = key.size();
  uint64_t bits = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    AppendSortable(*columns[i], row, key);
    const uint64_t rank = ranks_[i].Of(std::string_view(key).substr(start));
    key.resize(start);
    for (unsigned bit = 0; bit < kRankBits; ++bit) {
      bits |= (rank >> bit & 1U) << ((bit * columns.size()) + (columns.size() - 1 - i));
    }
  }
  AppendBigEndian(bits, columns.size() * kRankBits / 8, key);
}

}  // namespace weir::table
