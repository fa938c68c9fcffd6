#include "postgres/row_encoder.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <cstring>

#include "base/bytes.h"
#include "base/text.h"
#include "postgres/datetimes.h"
#include "postgres/errors.h"
#include "postgres/numbers.h"
#include "postgres/text_forms.h"

namespace weir::postgres {
namespace {

using MonthDayNanos = arrow::MonthDayNanoIntervalType::MonthDayNanos;

template <typename Int>
void AppendFixed(Int value, std::string& out) {
  ByteWriter(out).Fixed<Int>(value);
}

// Calls `append(value, out)` on the values of an array of fixed width.
template <typename Value, typename Append>
ValueEncoder OverFixed(const arrow::Array& array, Append append) {
  const char* values = array.data()->GetValues<char>(1, array.offset() * sizeof(Value));
  return [values, append](int64_t index, std::string& out) mutable {
    Value value;
    std::memcpy(&value, values + (index * sizeof value), sizeof value);
    append(value, out);
  };
}

template <typename Array, typename Append>
ValueEncoder OverViews(const arrow::Array& array, Append append) {
  return [&values = static_cast<const Array&>(array), append](int64_t index, std::string& out) {
    append(values.GetView(index), out);
  };
}

void AppendBytes(std::string_view bytes, std::string& out) { out += bytes; }

Interval ToInterval(MonthDayNanos value) {
  return {.months = value.months, .days = value.days, .micros = value.nanoseconds / 1000};
}

int ScaleOf(const arrow::Array& array) {
  return static_cast<const arrow::Decimal128Type&>(*array.type()).scale();
}

[[noreturn]] void FailType(const arrow::Array& array) {
  Fail(sql::kInternalError, "a result has the unexpected Arrow type {}", array.type()->ToString());
}

ValueEncoder TextEncoder(const arrow::Array& array, Oid oid, TimeZone& zone) {
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return OverViews<arrow::BooleanArray>(
          array, [](bool value, std::string& out) { out += value ? 't' : 'f'; });
    case arrow::Type::INT32:
      return OverFixed<int32_t>(array, AppendInteger);
    case arrow::Type::INT64:
      return OverFixed<int64_t>(array, AppendInteger);
    case arrow::Type::FLOAT:
      return OverFixed<float>(array,
                              [](float value, std::string& out) { AppendFloat(value, out); });
    case arrow::Type::DOUBLE:
      return OverFixed<double>(array,
                               [](double value, std::string& out) { AppendFloat(value, out); });
    case arrow::Type::DECIMAL128:
      return OverFixed<Int128>(array, [scale = ScaleOf(array)](Int128 value, std::string& out) {
        AppendDecimal(value, scale, out);
      });
    case arrow::Type::DATE32:
      return OverFixed<int32_t>(array, AppendDate);
    case arrow::Type::TIME64:
      return OverFixed<int64_t>(array, AppendTime);
    case arrow::Type::TIMESTAMP:
      return OverFixed<int64_t>(
          array, [in = oid == Oid::kTimestampTz ? &zone : nullptr](
                     int64_t micros, std::string& out) { AppendTimestamp(micros, in, out); });
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return OverFixed<MonthDayNanos>(array, [](MonthDayNanos value, std::string& out) {
        AppendInterval(ToInterval(value), out);
      });
    case arrow::Type::STRING:
      return OverViews<arrow::StringArray>(array, AppendBytes);
    case arrow::Type::BINARY:
      return OverViews<arrow::BinaryArray>(array, [](std::string_view bytes, std::string& out) {
        out += "\\x";
        AppendHex(bytes, out);
      });
    case arrow::Type::FIXED_SIZE_BINARY:
      return OverViews<arrow::FixedSizeBinaryArray>(array, AppendUuid);
    default:
      FailType(array);
  }
}

ValueEncoder BinaryEncoder(const arrow::Array& array, Oid oid) {
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return OverViews<arrow::BooleanArray>(array, AppendFixed<uint8_t>);
    case arrow::Type::INT32:
      if (oid == Oid::kInt2) return OverFixed<int32_t>(array, AppendFixed<int16_t>);
      [[fallthrough]];
    case arrow::Type::FLOAT:
      return OverFixed<uint32_t>(array, AppendFixed<uint32_t>);
    case arrow::Type::INT64:
      if (oid == Oid::kOid) return OverFixed<int64_t>(array, AppendFixed<uint32_t>);
      [[fallthrough]];
    case arrow::Type::DOUBLE:
    case arrow::Type::TIME64:
      return OverFixed<uint64_t>(array, AppendFixed<uint64_t>);
    case arrow::Type::DECIMAL128:
      return OverFixed<Int128>(array, [scale = ScaleOf(array), text = std::string()](
                                          Int128 value, std::string& out) mutable {
        text.clear();
        AppendDecimal(value, scale, text);
        AppendBinaryNumeric(text, out);
      });
    case arrow::Type::DATE32:
      return OverFixed<int32_t>(
          array, [](int32_t days, std::string& out) { AppendFixed(ToWireDate(days), out); });
    case arrow::Type::TIMESTAMP:
      return OverFixed<int64_t>(array, [](int64_t micros, std::string& out) {
        AppendFixed(ToWireTimestamp(micros), out);
      });
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return OverFixed<MonthDayNanos>(array, [](MonthDayNanos value, std::string& out) {
        const Interval interval = ToInterval(value);
        AppendFixed(interval.micros, out);
        AppendFixed(interval.days, out);
        AppendFixed(interval.months, out);
      });
    case arrow::Type::STRING:
      if (oid == Oid::kNumeric) return OverViews<arrow::StringArray>(array, AppendBinaryNumeric);
      [[fallthrough]];
    case arrow::Type::BINARY:
      return OverViews<arrow::BinaryArray>(array, AppendBytes);
    case arrow::Type::FIXED_SIZE_BINARY:
      return OverViews<arrow::FixedSizeBinaryArray>(array, AppendBytes);
    default:
      FailType(array);
  }
}

// The value's length, or -1 for NULL, and then the value.
void AppendSized(const arrow::Array& values, const ValueEncoder& encode, int64_t index,
                 std::string& out) {
  AppendFixed<int32_t>(-1, out);
  if (values.IsNull(index)) return;
  const size_t start = out.size();
  encode(index, out);
  StoreBigEndian(&out[start - sizeof(int32_t)], static_cast<int32_t>(out.size() - start));
}

ValueEncoder TextArrayEncoder(const arrow::ListArray& lists, Oid element_oid, TimeZone& zone) {
  return [&lists, &elements = *lists.values(),
          encode = TextEncoder(*lists.values(), element_oid, zone),
          text = std::string()](int64_t index, std::string& out) mutable {
    const int64_t first = lists.value_offset(index);
    out += '{';
    for (int64_t i = first; i < first + lists.value_length(index); ++i) {
      if (i > first) out += ',';
      if (elements.IsNull(i)) {
        out += "NULL";
        continue;
      }
      text.clear();
      encode(i, text);
      AppendArrayElement(text, out);
    }
    out += '}';
  };
}

ValueEncoder BinaryArrayEncoder(const arrow::ListArray& lists, Oid element_oid) {
  return [&lists, &elements = *lists.values(), element_oid,
          encode = BinaryEncoder(*lists.values(), element_oid)](int64_t index, std::string& out) {
    const int64_t first = lists.value_offset(index);
    const int32_t count = lists.value_length(index);
    bool any_null = false;
    for (int64_t i = first; i < first + count; ++i) any_null = any_null || elements.IsNull(i);

    AppendFixed<int32_t>(count == 0 ? 0 : 1, out);  // Dimensions.
    AppendFixed<int32_t>(any_null ? 1 : 0, out);
    AppendFixed(static_cast<uint32_t>(element_oid), out);
    if (count == 0) return;
    AppendFixed(count, out);
    AppendFixed<int32_t>(1, out);  // The first index.
    for (int64_t i = first; i < first + count; ++i) AppendSized(elements, encode, i, out);
  };
}

ValueEncoder EncoderFor(const arrow::Array& array, Oid oid, Format format, TimeZone& zone) {
  const bool text = format == Format::kText;
  if (array.type_id() != arrow::Type::LIST) {
    return text ? TextEncoder(array, oid, zone) : BinaryEncoder(array, oid);
  }
  const auto& lists = static_cast<const arrow::ListArray&>(array);
  return text ? TextArrayEncoder(lists, oid, zone) : BinaryArrayEncoder(lists, oid);
}

}  // namespace

RowEncoder::RowEncoder(const arrow::RecordBatch& rows,
                       const std::vector<sql::ResultColumn>& columns,
                       const std::vector<Format>& formats, TimeZone& zone) {
  const arrow::ArrayVector& arrays = rows.columns();
  WEIR_ASSERT(arrays.size() == columns.size() && formats.size() == columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    columns_.push_back(
        {arrays[i].get(), EncoderFor(*arrays[i], ElementOidOf(columns[i].type), formats[i], zone)});
  }
}

void RowEncoder::Append(int64_t row, std::string& out) const {
  AppendFixed(static_cast<uint16_t>(columns_.size()), out);
  for (const Column& column : columns_) AppendSized(*column.values, column.encode, row, out);
}

}  // namespace weir::postgres
