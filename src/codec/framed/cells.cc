#include "codec/framed/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "codec/json_parser.h"
#include "codec/number_text.h"
#include "codec/scalar_text.h"
#include "codec/utf8.h"

namespace weir::codec {
namespace {

using MaybeCell = std::optional<std::string_view>;
__extension__ using Bits128 = unsigned __int128;

constexpr int kMicroDigits = 6;
constexpr int64_t kMicrosInDay = 86'400'000'000;

constexpr std::array<Int128, 39> kTenToThe = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

bool IsInteger(Meaning meaning) {
  return meaning >= Meaning::kInt32 && meaning <= Meaning::kUint64;
}
bool IsExact(TypeKind kind) {
  return kind == TypeKind::kInt || kind == TypeKind::kLong || kind == TypeKind::kDecimal;
}
bool IsClock(TypeKind kind) { return kind >= TypeKind::kTime && kind <= TypeKind::kTimestampTz; }
bool KeepsBytes(TypeKind kind) { return kind == TypeKind::kString || kind == TypeKind::kBinary; }

template <typename T>
std::string_view CellOf(T value, std::string& scratch, size_t size = sizeof(T)) {
  if (scratch.size() < sizeof value) scratch.resize(sizeof value);
  std::memcpy(scratch.data(), &value, sizeof value);
  return {scratch.data(), size};
}

Int128 IntegerIn(std::string_view cell) {
  if (cell.size() == sizeof(int32_t)) return FromCell<int32_t>(cell);
  return cell.size() == sizeof(int64_t) ? FromCell<int64_t>(cell) : FromCell<Int128>(cell);
}

// Nothing if digits would be lost.
std::optional<Int128> Rescale(Int128 value, int from, int to) {
  if (from == to) return value;
  const Int128 factor = kTenToThe.at(std::abs(to - from));
  if (to < from) return value % factor == 0 ? std::optional(value / factor) : std::nullopt;
  const Int128 limit = kTenToThe.back() / factor;
  return value > -limit && value < limit ? std::optional(value * factor) : std::nullopt;
}

MaybeCell ExactCell(std::optional<Int128> value, const Type& column, std::string& scratch) {
  if (!value) return std::nullopt;
  const size_t size = CellBytes(column.kind);
  IntegerRange range{INT64_MIN, INT64_MAX};
  if (size == sizeof(int32_t)) range = {INT32_MIN, INT32_MAX};
  if (size == sizeof(Int128)) {
    range = {1 - kTenToThe.at(column.precision), kTenToThe.at(column.precision) - 1};
  }
  if (!column.logical.empty()) range = MappingOf(column).range.value_or(range);
  if (*value < range.min || *value > range.max) return std::nullopt;
  return CellOf(*value, scratch, size);
}

MaybeCell TimeCell(const Scalar& scalar, const Type& column, Int128 value, Extras& extras,
                   std::string& scratch) {
  if (scalar.scale > kMicroDigits) {
    const auto narrow = static_cast<int64_t>(value);  // Dividing 128 bits is slow.
    Int128 micros = narrow == value ? narrow / 1000 : value / 1000;
    if (micros * 1000 > value) --micros;
    extras.Add(static_cast<uint64_t>(value - (micros * 1000)));
    value = micros;
  } else {
    value *= kTenToThe.at(kMicroDigits - scalar.scale);
  }
  if (column.kind == TypeKind::kTime && (value < 0 || value >= kMicrosInDay)) return std::nullopt;
  if (!column.logical.empty() &&
      value % (column.logical == "TIMESTAMP_S" ? 1'000'000 : 1000) != 0) {
    return std::nullopt;
  }
  return ExactCell(value, column, scratch);
}

size_t ShortestBytes(Int128 value) {
  size_t size = 1;
  for (Int128 rest = value < 0 ? ~value : value; rest > INT8_MAX; rest >>= 8) ++size;
  return size;
}

MaybeCell DecimalCell(const Scalar& scalar, const Type& column, std::string_view bytes, bool& odd,
                      std::string& scratch) {
  Int128 value = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0;
  for (const char byte : bytes) {
    if (const Int128 top = value >> 119; top != 0 && top != -1) return std::nullopt;
    value = static_cast<Int128>((static_cast<Bits128>(value) << 8U) | static_cast<uint8_t>(byte));
  }
  if (scalar.encoding != Encoding::kFixedSize && bytes.size() != ShortestBytes(value)) odd = true;
  return ExactCell(Rescale(value, scalar.scale, column.scale), column, scratch);
}

std::string_view DecimalBytes(const Scalar& scalar, Int128 value, std::string& scratch) {
  scratch.resize(scalar.encoding == Encoding::kFixedSize ? scalar.size : ShortestBytes(value));
  for (size_t i = scratch.size(); i-- > 0; value >>= 8) scratch[i] = static_cast<char>(value);
  return scratch;
}

MaybeCell TextCell(const Type& column, std::string_view text, Extras& extras, bool& odd,
                   std::string& scratch) {
  if (column.kind == TypeKind::kBinary) return text;
  if (!IsUtf8(text)) return std::nullopt;
  if (column.kind == TypeKind::kString && column.logical.empty()) return text;
  const Reading reading = ReadScalar(column, text, 0, scratch);
  if (!reading.fits) return std::nullopt;
  if (column.kind != TypeKind::kString) extras.Add(reading.style.value_or(0));
  if (!reading.style) odd = true;
  return scratch;
}

// Protobuf's enums are open: a number that has no name stands for itself.
MaybeCell LabelOf(const Scalar& scalar, Int128 number, std::string& scratch) {
  const auto& labels = scalar.labels;
  if (number >= 0 && number < std::ssize(labels)) {
    const Scalar::Label& likely = labels[static_cast<size_t>(number)];
    if (likely.number == number) return likely.name;
  }
  const auto found = std::ranges::lower_bound(labels, number, {}, &Scalar::Label::number);
  if (found != labels.end() && found->number == number) return found->name;
  if (scalar.encoding != Encoding::kVarint) return std::nullopt;
  return scratch = std::to_string(static_cast<int64_t>(number));
}

int64_t NumberOf(const Scalar& scalar, std::string_view label) {
  const auto found = std::ranges::find(scalar.labels, label, &Scalar::Label::name);
  return found != scalar.labels.end() ? found->number : ParseInteger(label).value_or(0);
}

}  // namespace

bool Converts(const Scalar& scalar, const Type& column) {
  const TypeKind kind = column.kind;
  if (column.nested() || column.logical == "JSON") return false;
  switch (scalar.meaning) {
    case Meaning::kBoolean:
      return kind == TypeKind::kBoolean;
    case Meaning::kFloat:
      return kind == TypeKind::kFloat || kind == TypeKind::kDouble;
    case Meaning::kDouble:
      return kind == TypeKind::kDouble;
    case Meaning::kText:  // A FLOAT would print otherwise once it is promoted.
      return kind != TypeKind::kFloat;
    case Meaning::kBytes:
      return KeepsBytes(kind) || (kind == TypeKind::kUuid && scalar.size == 16);
    case Meaning::kEnum:
      return kind == TypeKind::kString;
    case Meaning::kDecimal:
      return IsExact(kind);
    case Meaning::kTime:
      return IsClock(kind) || kind == TypeKind::kLong;
    default:
      return IsExact(kind) || kind == TypeKind::kDouble || kind == TypeKind::kDate;
  }
}

bool HasExtra(const Scalar& scalar, const Type& column) {
  if (scalar.meaning == Meaning::kText) return !KeepsBytes(column.kind);
  return scalar.meaning == Meaning::kTime && scalar.scale > kMicroDigits && IsClock(column.kind);
}

MaybeCell ToCell(const Scalar& scalar, const Type& column, const WireValue& value, Extras& extras,
                 bool& odd, std::string& scratch) {
  switch (scalar.meaning) {
    case Meaning::kBoolean:
      return CellOf(value.number != 0, scratch);
    case Meaning::kFloat: {
      const auto real = std::bit_cast<float>(static_cast<uint32_t>(value.number));
      constexpr uint32_t kQuiet = 1U << 22U;  // Widening a NaN sets this bit.
      if (std::isnan(real) && (value.number & kQuiet) == 0) odd = true;
      return column.kind == TypeKind::kFloat ? CellOf(real, scratch)
                                             : CellOf<double>(real, scratch);
    }
    case Meaning::kDouble:
      return CellOf(static_cast<uint64_t>(value.number), scratch);
    case Meaning::kBytes:
      if (column.kind == TypeKind::kUuid) return value.bytes;
      [[fallthrough]];
    case Meaning::kText:
      return TextCell(column, value.bytes, extras, odd, scratch);
    case Meaning::kEnum: {
      const MaybeCell label = LabelOf(scalar, value.number, scratch);
      const bool fits =
          label && (column.logical.empty() || std::ranges::count(column.labels, *label));
      return fits ? label : std::nullopt;
    }
    case Meaning::kDecimal:
      return DecimalCell(scalar, column, value.bytes, odd, scratch);
    default:
      if (IsClock(column.kind)) return TimeCell(scalar, column, value.number, extras, scratch);
      if (column.kind != TypeKind::kDouble) {
        return ExactCell(Rescale(value.number, 0, column.scale), column, scratch);
      }
      const auto real = static_cast<double>(value.number);
      return static_cast<Int128>(real) == value.number ? MaybeCell(CellOf(real, scratch))
                                                       : std::nullopt;
  }
}

WireValue ToWire(const Scalar& scalar, const Type& column, std::string_view cell,
                 ExtrasReader& extras, std::string& scratch) {
  switch (scalar.meaning) {
    case Meaning::kBoolean:
      return {cell[0]};
    case Meaning::kFloat:
      if (column.kind == TypeKind::kFloat) return {FromCell<uint32_t>(cell)};
      return {std::bit_cast<uint32_t>(static_cast<float>(FromCell<double>(cell)))};
    case Meaning::kDouble:
      return {FromCell<uint64_t>(cell)};
    case Meaning::kBytes:
      return {.bytes = cell};
    case Meaning::kText:
      if (KeepsBytes(column.kind)) return {.bytes = cell};
      scratch.clear();
      PrintScalar(column, cell, extras.Next(), scratch);
      return {.bytes = scratch};
    case Meaning::kEnum:
      return {NumberOf(scalar, cell)};
    case Meaning::kDecimal: {
      const Int128 value = Rescale(IntegerIn(cell), column.scale, scalar.scale).value_or(0);
      return {.bytes = DecimalBytes(scalar, value, scratch)};
    }
    default:
      if (column.kind == TypeKind::kDouble) return {static_cast<Int128>(FromCell<double>(cell))};
      if (!IsClock(column.kind)) return {Rescale(IntegerIn(cell), column.scale, 0).value_or(0)};
      if (scalar.scale > kMicroDigits) return {(IntegerIn(cell) * 1000) + extras.Next()};
      return {FromCell<int64_t>(cell) /
              static_cast<int64_t>(kTenToThe.at(kMicroDigits - scalar.scale))};
  }
}

MaybeCell Restate(const Shape& shape, const Type& column, const WireValue& value,
                  std::string& scratch) {
  Extras unused;
  bool odd = false;
  const MaybeCell cell = ToCell(shape.scalar, shape.column, value, unused, odd, scratch);
  if (!cell) return std::nullopt;
  std::string text;
  PrintScalar(shape.column, *cell, NaturalStyle(shape.column), text);
  return ReadScalar(column, text, 0, scratch).fits ? MaybeCell(scratch) : std::nullopt;
}

std::string DescribeValue(const Scalar& scalar, const WireValue& value) {
  std::string text;
  if (scalar.meaning == Meaning::kEnum) {
    if (const MaybeCell label = LabelOf(scalar, value.number, text)) return Excerpt(*label);
    return fmt::format("the symbol number {}, which its enum lacks", value.number);
  }
  if (scalar.meaning == Meaning::kDecimal) return "a decimal with more digits";
  if (IsInteger(scalar.meaning) || scalar.meaning == Meaning::kTime) {
    return fmt::to_string(value.number);
  }
  if (!IsUtf8(value.bytes)) return "not UTF-8";
  PrintString(Utf8Prefix(value.bytes, 200), 0, text);
  return Excerpt(text);
}

void PrintJsonScalar(const Shape& shape, const WireValue& value, std::string& out) {
  if (shape.scalar.meaning == Meaning::kText && IsUtf8(value.bytes)) {
    return PrintString(value.bytes, 0, out);
  }
  Extras extras;
  bool odd = false;
  std::string scratch;
  const Type& type = shape.column;
  const MaybeCell cell = ToCell(shape.scalar, type, value, extras, odd, scratch);
  if (!cell) {
    throw Error(ErrorKind::kInvalid, "a value for a {} is {}", ToSql(type),
                DescribeValue(shape.scalar, value));
  }
  const bool is_word = (type.kind == TypeKind::kFloat && !std::isfinite(FromCell<float>(*cell))) ||
                       (type.kind == TypeKind::kDouble && !std::isfinite(FromCell<double>(*cell)));
  if (is_word || IsQuoted(type)) return PrintQuoted(type, *cell, NaturalStyle(type), 0, out);
  PrintScalar(type, *cell, NaturalStyle(type), out);
}

}  // namespace weir::codec
