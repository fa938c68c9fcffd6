#include "postgres/parameters.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "base/bytes.h"
#include "base/text.h"
#include "base/units.h"
#include "postgres/datetimes.h"
#include "postgres/errors.h"
#include "postgres/numbers.h"
#include "postgres/text_forms.h"

namespace weir::postgres {
namespace {

constexpr size_t kMaxDecodedBytes = 128_MiB;
constexpr int64_t kMicrosPerDay = 86'400'000'000;

// PostgreSQL says BC at the end, and DuckDB after the date.
std::string MoveEra(std::string_view text) {
  if (!text.ends_with(" BC")) return std::string(text);
  text.remove_suffix(3);
  const size_t date_end = std::min(text.find_first_of(" T"), text.size());
  return fmt::format("{} (BC){}", text.substr(0, date_end), text.substr(date_end));
}

std::string FromText(Oid oid, std::string_view text) {
  switch (oid) {
    case Oid::kBytea:
      return ReadBytea(text);
    case Oid::kBool: {
      const std::string word = FoldCase(Trim(text));
      if (word == "on") return "true";
      return word == "off" ? "false" : word;
    }
    case Oid::kNumeric:
      return ExpandExponent(Trim(text));
    case Oid::kDate:
    case Oid::kTimestamp:
    case Oid::kTimestampTz:
      return MoveEra(text);
    case Oid::kInterval: {
      // PostgreSQL writes "-1 days +02:00:00", and DuckDB reads no plus sign.
      std::string interval(text);
      std::erase(interval, '+');
      return interval;
    }
    default:
      return std::string(text);
  }
}

std::string FromBinaryDatetime(Oid oid, ByteReader reader) {
  std::string text;
  if (oid == Oid::kDate) {
    AppendDate(FromWireDate(reader.Fixed<int32_t>()), text);
    return MoveEra(text);
  }
  const auto micros = reader.Fixed<int64_t>();
  if (oid == Oid::kInterval) {
    const auto days = reader.Fixed<int32_t>();
    return fmt::format("{} months {} days {} microseconds", reader.Fixed<int32_t>(), days, micros);
  }
  if (oid == Oid::kTime) {
    if (micros < 0 || micros > kMicrosPerDay) Fail(kDatetimeOverflow, "the time is out of range");
    AppendTime(micros, text);
    return text;
  }
  TimeZone utc("UTC");
  AppendTimestamp(FromWireTimestamp(micros), oid == Oid::kTimestampTz ? &utc : nullptr, text);
  return MoveEra(text);
}

std::string FromBinary(Oid oid, std::string_view bytes) {
  if (const int size = SizeOf(oid); size > 0 && size != std::ssize(bytes)) {
    Fail(kInvalidBinary, "a binary value of the type with OID {} has {} bytes, not {}",
         fmt::underlying(oid), size, bytes.size());
  }
  ByteReader reader(bytes);
  std::string text;
  switch (oid) {
    case Oid::kBool:
      return bytes.front() == 0 ? "false" : "true";
    case Oid::kInt2:
      return std::to_string(reader.Fixed<int16_t>());
    case Oid::kInt4:
      return std::to_string(reader.Fixed<int32_t>());
    case Oid::kInt8:
      return std::to_string(reader.Fixed<int64_t>());
    case Oid::kOid:
      return std::to_string(reader.Fixed<uint32_t>());
    case Oid::kFloat4:
      AppendFloat(std::bit_cast<float>(reader.Fixed<uint32_t>()), text);
      return text;
    case Oid::kFloat8:
      AppendFloat(std::bit_cast<double>(reader.Fixed<uint64_t>()), text);
      return text;
    case Oid::kNumeric:
      return ReadBinaryNumeric(bytes);
    case Oid::kDate:
    case Oid::kTime:
    case Oid::kTimestamp:
    case Oid::kTimestampTz:
    case Oid::kInterval:
      return FromBinaryDatetime(oid, reader);
    case Oid::kUuid:
      AppendUuid(bytes, text);
      return text;
    case Oid::kJsonb:
      if (reader.Fixed<uint8_t>() != 1) Fail(kInvalidBinary, "only version 1 of jsonb is known");
      return std::string(reader.rest());
    case Oid::kBytea:
    case Oid::kText:
    case Oid::kJson:
      return std::string(bytes);
    default:
      Fail(sql::kFeatureNotSupported,
           "the type with OID {} is not supported in binary; send it as text",
           fmt::underlying(oid));
  }
}

std::string DecodeValue(Oid oid, Format format, std::string_view bytes) {
  std::string value = format == Format::kText ? FromText(oid, bytes) : FromBinary(oid, bytes);
  if (oid != Oid::kBytea) RequireUtf8(value);
  return value;
}

ArrayElements ReadBinaryArray(Oid element_oid, std::string_view bytes) {
  ByteReader reader(bytes);
  const auto dimensions = reader.Fixed<uint32_t>();
  reader.Fixed<int32_t>();  // Whether any element is NULL.
  const Oid named{reader.Fixed<uint32_t>()};
  if (dimensions > 1) Fail(sql::kFeatureNotSupported, "an array may have only one dimension");
  if (ClientTypeOf(named).element != element_oid) {
    Fail(kInvalidBinary, "the array's elements have the type with OID {}, not {}",
         fmt::underlying(named), fmt::underlying(element_oid));
  }
  uint32_t count = 0;
  if (dimensions == 1) {
    count = reader.Fixed<uint32_t>();
    reader.Fixed<int32_t>();  // The first index.
  }
  if (count > kMaxArrayElements) {
    Fail(sql::kProgramLimitExceeded, "an array may have at most {} elements", kMaxArrayElements);
  }
  ArrayElements elements;
  while (elements.size() < count) {
    const auto size = reader.Fixed<int32_t>();
    elements.emplace_back();
    if (size != -1) elements.back() = reader.Bytes(size);
  }
  if (!reader.done()) Fail(kInvalidBinary, "bytes follow the array's last element");
  return elements;
}

// Inside a list, a BLOB is text too.
std::string EscapeBlob(std::string_view bytes) {
  std::string text;
  for (const char& byte : bytes) {
    text += "\\x";
    AppendHex({&byte, 1}, text);
  }
  return text;
}

// A numeric has no precision of its own, so its values choose one. If no DECIMAL holds them all, as
// with NaN, they are DOUBLE, as they would be in SQL text.
class DecimalFit {
 public:
  void Add(std::string_view text) {
    const auto shape = ShapeOfDecimal(text);
    fits_ = fits_ && shape.has_value();
    if (!fits_) return;
    whole_digits_ = std::max(whole_digits_, shape->precision - shape->scale);
    scale_ = std::max(scale_, shape->scale);
  }

  sql::ValueType Type(bool is_list) const {
    if (!fits_ || whole_digits_ + scale_ > kMaxPrecision)
      return {.name = "DOUBLE", .is_list = is_list};
    return {"DECIMAL", std::max(whole_digits_ + scale_, 1), scale_, is_list};
  }

 private:
  bool fits_ = true;
  int whole_digits_ = 0;
  int scale_ = 0;
};

std::string DecodeList(Oid oid, Format format, std::string_view bytes, DecimalFit& fit) {
  const ArrayElements elements =
      format == Format::kText ? ReadTextArray(bytes) : ReadBinaryArray(oid, bytes);
  std::string list = "[";
  for (const auto& element : elements) {
    if (list.size() > 1) list += ", ";
    if (!element) {
      list += "NULL";
      continue;
    }
    const std::string value = DecodeValue(oid, format, *element);
    if (oid == Oid::kNumeric) fit.Add(value);
    AppendQuoted(oid == Oid::kBytea ? EscapeBlob(value) : value, list);
    CheckDecodedSize(list.size());
  }
  return list + "]";
}

sql::Parameter Decode(ParameterType declared, Format format,
                      std::optional<std::string_view> bytes) {
  auto [type, oid] = ClientTypeOf(declared.oid);
  // Where the statement wants a list, untyped text may be in DuckDB's own form.
  if (declared.inferred && type.is_list && format == Format::kText && bytes &&
      bytes->starts_with('[')) {
    return {.text = DecodeValue(Oid::kText, format, *bytes)};
  }
  sql::Parameter parameter;
  DecimalFit fit;
  if (bytes && type.is_list) {
    parameter.text = DecodeList(oid, format, *bytes, fit);
  } else if (bytes) {
    parameter.text = DecodeValue(oid, format, *bytes);
    if (oid == Oid::kNumeric) fit.Add(*parameter.text);
  }
  if (!declared.inferred || oid == Oid::kBytea) {
    parameter.type = oid == Oid::kNumeric ? fit.Type(type.is_list) : std::move(type);
  }
  return parameter;
}

}  // namespace

void CheckDecodedSize(size_t bytes) {
  if (bytes <= kMaxDecodedBytes) return;
  Fail(sql::kProgramLimitExceeded, "as text, the parameters are over the limit of {}",
       FormatBytes(kMaxDecodedBytes));
}

sql::Parameter DecodeParameter(ParameterType type, Format format,
                               std::optional<std::string_view> bytes) {
  try {
    return Decode(type, format, bytes);
  } catch (const sql::SqlError&) {
    throw;
  } catch (const Error& truncated) {
    Fail(kInvalidBinary, "{}", truncated.what());
  }
}

}  // namespace weir::postgres
