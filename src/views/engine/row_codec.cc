#include "views/engine/row_codec.h"

#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "base/units.h"

namespace weir::views::engine {
namespace {

using duckdb::FlatVector;
using Format = duckdb::RecursiveUnifiedVectorFormat;

// A chunk of wide rows is passed on before it is full.
constexpr size_t kMaxChunkBytes = 4_MiB;

template <typename T>
T At(const Format& column, idx_t index) {
  T value;
  std::memcpy(&value, column.unified.data + (index * sizeof(T)), sizeof(T));
  return value;
}

template <typename Float>
Float Normalized(Float value, Form form) {
  if (form == Form::kExact) return value;
  if (std::isnan(value)) return std::numeric_limits<Float>::quiet_NaN();
  return value == 0 ? 0 : value;
}

// What WriteInteger() may touch.
constexpr size_t kIntegerBytes = 9;

// A byte that counts itself and those after it, then the zigzag value, high bytes first. So rising
// ids are neighbours in RocksDB. Returns how many bytes that is.
size_t WriteInteger(int64_t value, char* out) {
  const uint64_t bits = (static_cast<uint64_t>(value) << 1U) ^ static_cast<uint64_t>(value >> 63);
  const unsigned size = (static_cast<unsigned>(std::bit_width(bits)) + 7) / 8;
  out[0] = static_cast<char>(size + 1);
  StoreBigEndian(out + 1, bits << ((64 - (8 * size)) % 64));
  return size + 1;
}

void PutValue(const Format& column, idx_t row, Form form, std::string& out);

void PutElements(const Format& list, duckdb::list_entry_t elements, Form form, std::string& out) {
  PutInteger(static_cast<int64_t>(elements.length), out);
  for (idx_t i = 0; i < elements.length; ++i) {
    PutValue(list.children[0], elements.offset + i, form, out);
  }
}

void PutValue(const Format& column, idx_t row, Form form, std::string& out) {
  const idx_t index = column.unified.sel->get_index(row);
  if (!column.unified.validity.RowIsValid(index)) return out.push_back(kNull);
  switch (column.logical_type.InternalType()) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
    case PhysicalType::UINT8:
      return PutInteger(At<int8_t>(column, index), out);
    case PhysicalType::INT16:
    case PhysicalType::UINT16:
      return PutInteger(At<int16_t>(column, index), out);
    case PhysicalType::INT32:
    case PhysicalType::UINT32:
      return PutInteger(At<int32_t>(column, index), out);
    case PhysicalType::INT64:
    case PhysicalType::UINT64:
      return PutInteger(At<int64_t>(column, index), out);
    case PhysicalType::INT128:
    case PhysicalType::UINT128:
      return PutInt128(At<Int128>(column, index), out);
    case PhysicalType::FLOAT:
      return PutInteger(std::bit_cast<int32_t>(Normalized(At<float>(column, index), form)), out);
    case PhysicalType::DOUBLE:
      return PutDouble(Normalized(At<double>(column, index), form), out);
    case PhysicalType::INTERVAL: {
      const auto span = At<duckdb::interval_t>(column, index);
      return PutInt128(std::bit_cast<Int128>(form == Form::kKey ? span.Normalize() : span), out);
    }
    case PhysicalType::VARCHAR: {
      const auto text = At<duckdb::string_t>(column, index);
      PutInteger(static_cast<int64_t>(text.GetSize()), out);
      out.append(text.GetData(), text.GetSize());
      return;
    }
    case PhysicalType::LIST:
      return PutElements(column, At<duckdb::list_entry_t>(column, index), form, out);
    case PhysicalType::ARRAY: {
      const idx_t size = duckdb::ArrayType::GetSize(column.logical_type);
      return PutElements(column, {index * size, size}, form, out);
    }
    case PhysicalType::STRUCT:
      // The fields of a sliced struct are sliced themselves.
      PutInteger(0, out);
      for (const Format& field : column.children) PutValue(field, row, form, out);
      return;
    default:
      throw duckdb::NotImplementedException("a view cannot keep values of the type %s",
                                            column.logical_type.ToString());
  }
}

int64_t TakeInteger(const char*& at) {
  uint64_t bits = 0;
  for (int size = static_cast<uint8_t>(*at++); size > 1; --size)
    bits = (bits << 8U) | static_cast<uint8_t>(*at++);
  return static_cast<int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
}

template <typename T>
void StoreValue(Vector& column, idx_t row, T value) {
  std::memcpy(FlatVector::GetData(column) + (row * sizeof(T)), &value, sizeof(T));
}

void TakeValue(const char*& at, Vector& column, idx_t row) {
  if (*at == kNull) {
    ++at;
    return FlatVector::SetNull(column, row, true);
  }
  const int64_t number = TakeInteger(at);
  const auto size = static_cast<idx_t>(number);
  switch (column.GetType().InternalType()) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
    case PhysicalType::UINT8:
      return StoreValue(column, row, static_cast<int8_t>(number));
    case PhysicalType::INT16:
    case PhysicalType::UINT16:
      return StoreValue(column, row, static_cast<int16_t>(number));
    case PhysicalType::INT32:
    case PhysicalType::UINT32:
    case PhysicalType::FLOAT:
      return StoreValue(column, row, static_cast<int32_t>(number));
    case PhysicalType::INT128:
    case PhysicalType::UINT128:
    case PhysicalType::INTERVAL:
      return StoreValue(column, row,
                        (Int128{number} << 64) | static_cast<uint64_t>(TakeInteger(at)));
    case PhysicalType::VARCHAR:
      StoreValue(column, row,
                 size <= duckdb::string_t::INLINE_LENGTH
                     ? duckdb::string_t(at, static_cast<uint32_t>(size))
                     : duckdb::StringVector::AddStringOrBlob(
                           column, duckdb::string_t(at, static_cast<uint32_t>(size))));
      at += size;
      return;
    case PhysicalType::LIST: {
      const idx_t first = duckdb::ListVector::GetListSize(column);
      duckdb::ListVector::Reserve(column, first + size);
      duckdb::ListVector::SetListSize(column, first + size);
      Vector& elements = duckdb::ListVector::GetEntry(column);
      for (idx_t i = 0; i < size; ++i) TakeValue(at, elements, first + i);
      return StoreValue(column, row, duckdb::list_entry_t(first, size));
    }
    case PhysicalType::ARRAY:
      for (idx_t i = 0; i < size; ++i) {
        TakeValue(at, duckdb::ArrayVector::GetEntry(column), (row * size) + i);
      }
      return;
    case PhysicalType::STRUCT:
      for (auto& field : duckdb::StructVector::GetEntries(column)) TakeValue(at, *field, row);
      return;
    default:
      return StoreValue(column, row, number);
  }
}

}  // namespace

bool IsLoose(const LogicalType& type) {
  switch (type.InternalType()) {
    case PhysicalType::FLOAT:
    case PhysicalType::DOUBLE:
    case PhysicalType::INTERVAL:
      return true;
    case PhysicalType::LIST:
      return IsLoose(duckdb::ListType::GetChildType(type));
    case PhysicalType::ARRAY:
      return IsLoose(duckdb::ArrayType::GetChildType(type));
    case PhysicalType::STRUCT:
      return std::ranges::any_of(duckdb::StructType::GetChildTypes(type),
                                 [](const auto& field) { return IsLoose(field.second); });
    default:
      return false;
  }
}

void PutInteger(int64_t value, std::string& out) {
  char bytes[kIntegerBytes];
  out.append(bytes, WriteInteger(value, bytes));
}

void PutInt128(Int128 value, std::string& out) {
  PutInteger(static_cast<int64_t>(value >> 64), out);
  PutInteger(static_cast<int64_t>(value), out);
}

void PutDouble(double value, std::string& out) { PutInteger(std::bit_cast<int64_t>(value), out); }

const int64_t* WeightsOf(DataChunk& rows) {
  rows.data.back().Flatten(rows.size());
  return FlatVector::GetData<int64_t>(rows.data.back());
}

RowEncoder::RowEncoder(DataChunk& rows, const Places& columns, Form form)
    : columns_(columns.size()), form_(form) {
  for (size_t i = 0; i < columns.size(); ++i) {
    Vector& column = rows.data[columns[i]];
    if (column.GetType().IsNested()) column.Flatten(rows.size());
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    Vector::RecursiveToUnifiedFormat(rows.data[columns[i]], rows.size(), columns_[i]);
  }
}

void RowEncoder::Append(idx_t row, std::string& out) const {
  for (const Format& column : columns_) PutValue(column, row, form_, out);
}

// As Append(), but the commonest types go straight into room that is kept from row to row.
std::string_view RowEncoder::Encode(idx_t row) {
  size_t size = 0;
  const auto room_for = [&](size_t bytes) {
    if (bytes_.size() < size + bytes) bytes_.resize(size + bytes + 64);
    return bytes_.data() + size;
  };
  for (const Format& column : columns_) {
    const idx_t index = column.unified.sel->get_index(row);
    const PhysicalType type = column.logical_type.InternalType();
    if (!column.unified.validity.RowIsValid(index)) {
      *room_for(1) = kNull;
      ++size;
    } else if (type == PhysicalType::INT64) {
      size += WriteInteger(At<int64_t>(column, index), room_for(kIntegerBytes));
    } else if (type == PhysicalType::INT32) {
      size += WriteInteger(At<int32_t>(column, index), room_for(kIntegerBytes));
    } else if (type == PhysicalType::VARCHAR) {
      const auto text = At<duckdb::string_t>(column, index);
      const size_t length = text.GetSize();
      size += WriteInteger(static_cast<int64_t>(length), room_for(kIntegerBytes + length));
      std::memcpy(bytes_.data() + size, text.GetData(), length);
      size += length;
    } else {
      bytes_.resize(size);
      PutValue(column, row, form_, bytes_);
      size = bytes_.size();
    }
  }
  return {bytes_.data(), size};
}

bool RowEncoder::IsNull(size_t column, idx_t row) const {
  const duckdb::UnifiedVectorFormat& values = columns_[column].unified;
  return !values.validity.RowIsValid(values.sel->get_index(row));
}

bool RowEncoder::HasNull(idx_t row) const {
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (IsNull(column, row)) return true;
  }
  return false;
}

bool SortsAsItCompares(const LogicalType& type) {
  return !type.IsNested() && type.id() != LogicalTypeId::INTERVAL &&
         type.id() != LogicalTypeId::TIME_TZ && type.id() != LogicalTypeId::BIT &&
         type.id() != LogicalTypeId::BIGNUM && duckdb::StringType::GetCollation(type).empty();
}

SortKeys::SortKeys(DataChunk& rows, const Order& order) {
  if (order.empty()) return;
  DataChunk columns;
  duckdb::vector<duckdb::OrderModifiers> modifiers;
  for (const SortColumn& sort : order) {
    columns.data.emplace_back(rows.data[sort.column].GetType(), nullptr);
    columns.data.back().Reference(rows.data[sort.column]);
    if (columns.data.back().GetType().IsNested()) columns.data.back().Flatten(rows.size());
    modifiers.push_back(sort.modifiers);
  }
  columns.SetCardinality(rows.size());
  keys_.emplace(LogicalType::BLOB, rows.size());
  duckdb::CreateSortKeyHelpers::CreateSortKey(columns, modifiers, *keys_);
}

std::string_view SortKeys::operator[](idx_t row) const {
  if (!keys_) return {};
  const duckdb::string_t& key = FlatVector::GetData<duckdb::string_t>(*keys_)[row];
  return {key.GetData(), key.GetSize()};
}

// The size of the sort key comes last: one byte, or four and then 255.
SortedRow SortedRow::Parse(std::string_view bytes) {
  size_t size = static_cast<uint8_t>(bytes.back());
  bytes.remove_suffix(1);
  if (size == UINT8_MAX) {
    bytes.remove_suffix(sizeof(uint32_t));
    size = LoadBigEndian<uint32_t>(bytes.data() + bytes.size());
  }
  return {bytes.substr(0, size), bytes.substr(size)};
}

std::string_view SortedRow::Write(std::string& out) const {
  out.assign(order).append(row);
  if (order.size() >= UINT8_MAX) ByteWriter(out).Fixed<uint32_t>(order.size());
  out.push_back(static_cast<char>(std::min<size_t>(order.size(), UINT8_MAX)));
  return out;
}

std::string Successor(std::string_view sort_key) {
  std::string next(sort_key.substr(0, sort_key.find_last_not_of('\xff') + 1));
  ++next.back();  // A sort key starts with a byte that tells NULL from the rest, and is never 255.
  return next;
}

RowDecoder::RowDecoder(ClientContext& context, Types types, Sink sink)
    : context_(context), types_(std::move(types)), sink_(std::move(sink)) {
  types_.emplace_back(LogicalType::BIGINT);
}

void RowDecoder::Add(std::string_view first, std::string_view second, int64_t weight) {
  if (rows_.data.empty()) rows_.Initialize(context_, types_);
  Vector* column = rows_.data.data();
  for (const std::string_view part : {first, second}) {
    for (const char* at = part.data(); at != part.data() + part.size();) {
      TakeValue(at, *column++, size_);
    }
    bytes_ += part.size();
  }
  StoreValue(*column, size_, weight);
  if (++size_ == STANDARD_VECTOR_SIZE || bytes_ > kMaxChunkBytes) Flush();
}

void RowDecoder::Flush() {
  if (size_ == 0) return;
  rows_.SetCardinality(size_);
  size_ = bytes_ = 0;
  sink_(rows_);
  rows_.Reset();
}

}  // namespace weir::views::engine
