#include "sql/duck/arrow_vectors.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <duckdb/common/types/uuid.hpp>

#include <cstring>

#include "base/unwrap.h"
#include "sql/errors.h"

namespace weir::sql::duck {
namespace {

using duckdb::FlatVector;
using duckdb::hugeint_t;
using duckdb::list_entry_t;
using duckdb::ListVector;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::StructVector;

// Of a decimal128 and of a UUID. Both libraries hold the former as little-endian two's complement.
constexpr size_t kWideBytes = 16;

class HeldBuffer final : public duckdb::VectorBuffer {
 public:
  explicit HeldBuffer(std::shared_ptr<arrow::Buffer> buffer)
      : VectorBuffer(duckdb::VectorBufferType::OPAQUE_BUFFER), buffer_(std::move(buffer)) {}

 private:
  std::shared_ptr<arrow::Buffer> buffer_;
};

void HoldStrings(const arrow::ArrayData& strings, Vector& out) {
  duckdb::StringVector::AddBuffer(out, duckdb::make_buffer<HeldBuffer>(strings.buffers[2]));
}

string_t StringAt(const arrow::ArrayData& strings, int64_t index) {
  const int32_t* offsets = strings.GetValues<int32_t>(1) + index;
  const auto size = static_cast<uint32_t>(offsets[1] - offsets[0]);
  return {size == 0 ? "" : strings.GetValues<char>(2, offsets[0]), size};
}

void ImportStrings(const arrow::ArrayData& array, int64_t first, idx_t count, string_t* out) {
  for (idx_t i = 0; i < count; ++i) out[i] = StringAt(array, first + i);
}

void ImportDictionary(const arrow::ArrayData& array, int64_t first, idx_t count, string_t* out) {
  const int32_t* indexes = array.GetValues<int32_t>(1) + first;
  for (idx_t i = 0; i < count; ++i) {
    out[i] = array.IsNull(first + i) ? string_t("", 0) : StringAt(*array.dictionary, indexes[i]);
  }
}

void ImportLists(const arrow::ArrayData& array, int64_t first, idx_t count, Vector& out, idx_t at) {
  const int32_t* offsets = array.GetValues<int32_t>(1) + first;
  const idx_t base = ListVector::GetListSize(out);
  const idx_t elements = offsets[count] - offsets[0];
  list_entry_t* entries = FlatVector::GetData<list_entry_t>(out) + at;
  for (idx_t i = 0; i < count; ++i) {
    entries[i] = list_entry_t(base + (offsets[i] - offsets[0]), offsets[i + 1] - offsets[i]);
  }
  ListVector::Reserve(out, base + elements);
  ImportValues(*array.child_data[0], offsets[0], elements, ListVector::GetEntry(out), base);
  ListVector::SetListSize(out, base + elements);
}

void ImportFixedWidth(const arrow::ArrayData& array, int64_t first, idx_t count, Vector& out,
                      idx_t at) {
  const size_t from_width = array.type->byte_width();
  const size_t to_width = duckdb::GetTypeIdSize(out.GetType().InternalType());
  const uint8_t* from = array.GetValues<uint8_t>(1, (array.offset + first) * from_width);
  uint8_t* to = FlatVector::GetData(out) + (at * to_width);
  if (out.GetType().id() == LogicalTypeId::UUID) {
    hugeint_t* uuids = FlatVector::GetData<hugeint_t>(out) + at;
    for (idx_t i = 0; i < count; ++i) uuids[i] = duckdb::UUID::FromBlob(from + (i * kWideBytes));
  } else if (from_width == to_width) {
    std::memcpy(to, from, count * to_width);
  } else {  // A decimal of few digits.
    for (idx_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * to_width), from + (i * from_width), to_width);
    }
  }
}

void ExportValues(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder);

// Calls `append` with each value that is not null.
template <typename Native, typename Builder, typename Append>
void ExportEach(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& untyped,
                Append append) {
  auto& builder = static_cast<Builder&>(untyped);
  const Native* data = FlatVector::GetData<Native>(values);
  const duckdb::ValidityMask& validity = FlatVector::Validity(values);
  Unwrap(builder.Reserve(count));
  for (idx_t i = first; i < first + count; ++i) {
    if (validity.RowIsValid(i)) {
      append(builder, data[i]);
    } else {
      Unwrap(builder.AppendNull());
    }
  }
}

template <typename ArrowType>
void ExportPrimitives(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  using Native = ArrowType::c_type;
  using Builder = arrow::TypeTraits<ArrowType>::BuilderType;
  ExportEach<Native, Builder>(values, first, count, builder,
                              [](Builder& out, Native value) { out.UnsafeAppend(value); });
}

template <typename Native>
void ExportDecimalsOf(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  ExportEach<Native, arrow::FixedSizeBinaryBuilder>(
      values, first, count, builder, [](auto& out, Native value) {
        const hugeint_t wide(value);
        out.UnsafeAppend(reinterpret_cast<const uint8_t*>(&wide));
      });
}

void ExportDecimals(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  switch (values.GetType().InternalType()) {
    case PhysicalType::INT16:
      return ExportDecimalsOf<int16_t>(values, first, count, builder);
    case PhysicalType::INT32:
      return ExportDecimalsOf<int32_t>(values, first, count, builder);
    case PhysicalType::INT64:
      return ExportDecimalsOf<int64_t>(values, first, count, builder);
    default:
      return ExportDecimalsOf<hugeint_t>(values, first, count, builder);
  }
}

void AppendUuid(arrow::FixedSizeBinaryBuilder& builder, hugeint_t uuid) {
  std::array<uint8_t, kWideBytes> bytes{};
  duckdb::UUID::ToBlob(uuid, bytes.data());
  builder.UnsafeAppend(bytes.data());
}

void AppendString(arrow::BinaryBuilder& builder, const string_t& text) {
  Unwrap(builder.Append(std::string_view(text.GetData(), text.GetSize())));
}

// Nanoseconds hold about 292 years, so whole days of a longer time move to the days.
void AppendInterval(arrow::MonthDayNanoIntervalBuilder& builder, duckdb::interval_t interval) {
  constexpr int64_t kDayMicros = duckdb::Interval::MICROS_PER_DAY;
  int64_t nanos = 0;
  if (__builtin_mul_overflow(interval.micros, 1000, &nanos)) {
    nanos = interval.micros % kDayMicros * 1000;
    if (__builtin_add_overflow(interval.days, interval.micros / kDayMicros, &interval.days)) {
      throw Failure(kNumericValueOutOfRange, "an interval is too long to return");
    }
  }
  builder.UnsafeAppend({interval.months, interval.days, nanos});
}

void ExportStructs(Vector& values, idx_t first, idx_t count, arrow::StructBuilder& builder) {
  std::vector<uint8_t> valid(count);
  for (idx_t i = 0; i < count; ++i) valid[i] = !FlatVector::IsNull(values, first + i);
  Unwrap(builder.AppendValues(count, valid.data()));
  for (int i = 0; i < builder.num_fields(); ++i) {
    ExportValues(*StructVector::GetEntries(values)[i], first, count, *builder.field_builder(i));
  }
}

void ExportLists(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  Vector& elements = ListVector::GetEntry(values);
  ExportEach<list_entry_t, arrow::ListBuilder>(
      values, first, count, builder, [&](auto& out, list_entry_t list) {
        Unwrap(out.Append());
        ExportValues(elements, list.offset, list.length, *out.value_builder());
      });
}

void ExportMaps(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  const auto& pairs = StructVector::GetEntries(ListVector::GetEntry(values));
  ExportEach<list_entry_t, arrow::MapBuilder>(
      values, first, count, builder, [&](auto& out, list_entry_t map) {
        Unwrap(out.Append());
        ExportValues(*pairs[0], map.offset, map.length, *out.key_builder());
        ExportValues(*pairs[1], map.offset, map.length, *out.item_builder());
      });
}

void ExportValues(Vector& values, idx_t first, idx_t count, arrow::ArrayBuilder& builder) {
  switch (values.GetType().id()) {
    case LogicalTypeId::BOOLEAN:
      return ExportPrimitives<arrow::BooleanType>(values, first, count, builder);
    case LogicalTypeId::INTEGER:
      return ExportPrimitives<arrow::Int32Type>(values, first, count, builder);
    case LogicalTypeId::BIGINT:
      return ExportPrimitives<arrow::Int64Type>(values, first, count, builder);
    case LogicalTypeId::FLOAT:
      return ExportPrimitives<arrow::FloatType>(values, first, count, builder);
    case LogicalTypeId::DOUBLE:
      return ExportPrimitives<arrow::DoubleType>(values, first, count, builder);
    case LogicalTypeId::DATE:
      return ExportPrimitives<arrow::Date32Type>(values, first, count, builder);
    case LogicalTypeId::TIME:
      return ExportPrimitives<arrow::Time64Type>(values, first, count, builder);
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return ExportPrimitives<arrow::TimestampType>(values, first, count, builder);
    case LogicalTypeId::DECIMAL:
      return ExportDecimals(values, first, count, builder);
    case LogicalTypeId::UUID:
      return ExportEach<hugeint_t, arrow::FixedSizeBinaryBuilder>(values, first, count, builder,
                                                                  AppendUuid);
    case LogicalTypeId::INTERVAL:
      return ExportEach<duckdb::interval_t, arrow::MonthDayNanoIntervalBuilder>(
          values, first, count, builder, AppendInterval);
    case LogicalTypeId::STRUCT:
      return ExportStructs(values, first, count, static_cast<arrow::StructBuilder&>(builder));
    case LogicalTypeId::LIST:
      return ExportLists(values, first, count, builder);
    case LogicalTypeId::MAP:
      return ExportMaps(values, first, count, builder);
    default:
      WEIR_ASSERT(values.GetType().InternalType() == PhysicalType::VARCHAR);
      return ExportEach<string_t, arrow::BinaryBuilder>(values, first, count, builder,
                                                        AppendString);
  }
}

}  // namespace

void ImportValues(const arrow::ArrayData& array, int64_t first, idx_t count, Vector& out,
                  idx_t at) {
  if (count == 0) return;
  switch (array.type->id()) {
    case arrow::Type::BOOL:
      for (idx_t i = 0; i < count; ++i) {
        FlatVector::GetData<bool>(out)[at + i] =
            arrow::bit_util::GetBit(array.buffers[1]->data(), array.offset + first + i);
      }
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      ImportStrings(array, first, count, FlatVector::GetData<string_t>(out) + at);
      HoldStrings(array, out);
      break;
    case arrow::Type::DICTIONARY:
      ImportDictionary(array, first, count, FlatVector::GetData<string_t>(out) + at);
      HoldStrings(*array.dictionary, out);
      break;
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      ImportLists(array, first, count, out, at);
      break;
    case arrow::Type::STRUCT:
      for (size_t i = 0; i < array.child_data.size(); ++i) {
        ImportValues(*array.child_data[i], array.offset + first, count,
                     *StructVector::GetEntries(out)[i], at);
      }
      break;
    default:
      ImportFixedWidth(array, first, count, out, at);
  }
  if (!array.MayHaveNulls()) return;
  const uint8_t* valid = array.buffers[0]->data();
  for (idx_t i = 0; i < count; ++i) {
    // This also nulls a struct's fields, which DuckDB requires and Arrow does not.
    if (!arrow::bit_util::GetBit(valid, array.offset + first + i)) {
      FlatVector::SetNull(out, at + i, true);
    }
  }
}

Batch ExportChunk(DataChunk& chunk, const std::shared_ptr<arrow::Schema>& schema) {
  chunk.Flatten();
  arrow::ArrayVector columns;
  for (idx_t i = 0; i < chunk.ColumnCount(); ++i) {
    const auto builder = Unwrap(arrow::MakeBuilder(schema->field(i)->type()));
    ExportValues(chunk.data[i], 0, chunk.size(), *builder);
    columns.push_back(Unwrap(builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema, chunk.size(), std::move(columns));
}

}  // namespace weir::sql::duck
