#include "schema/type_map.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"

namespace weir {
namespace {

template <typename Int>
constexpr IntegerRange kRangeOf{std::numeric_limits<Int>::min(), std::numeric_limits<Int>::max()};

constexpr Int128 kTenToThe19 = 10'000'000'000'000'000'000ULL;
constexpr Int128 kMax38Digits = (kTenToThe19 * kTenToThe19) - 1;

using enum TypeKind;

constexpr auto kMappings = std::to_array<TypeMapping>({
    {"BOOLEAN", kBoolean, 16, 1000},
    {"INTEGER", kInt, 23, 1007, kRangeOf<int32_t>},
    {"TINYINT", kInt, 21, 1005, kRangeOf<int8_t>},
    {"SMALLINT", kInt, 21, 1005, kRangeOf<int16_t>},
    {"UTINYINT", kInt, 21, 1005, kRangeOf<uint8_t>},
    {"USMALLINT", kInt, 23, 1007, kRangeOf<uint16_t>},
    {"BIGINT", kLong, 20, 1016, kRangeOf<int64_t>},
    {"UINTEGER", kLong, 20, 1016, kRangeOf<uint32_t>},
    {"FLOAT", kFloat, 700, 1021},
    {"DOUBLE", kDouble, 701, 1022},
    {"DECIMAL", kDecimal, 1700, 1231},
    {"UBIGINT", kDecimal, 1700, 1231, kRangeOf<uint64_t>, 20},
    {"HUGEINT", kDecimal, 1700, 1231, IntegerRange{-kMax38Digits, kMax38Digits}, 38},
    {"UHUGEINT", kDecimal, 1700, 1231, IntegerRange{0, kMax38Digits}, 38},
    {"DATE", kDate, 1082, 1182},
    {"TIME", kTime, 1083, 1183},
    {"TIMESTAMP", kTimestamp, 1114, 1115},
    {"TIMESTAMP_S", kTimestamp, 1114, 1115},
    {"TIMESTAMP_MS", kTimestamp, 1114, 1115},
    {"TIMESTAMP WITH TIME ZONE", kTimestampTz, 1184, 1185},
    {"VARCHAR", kString, 25, 1009},
    {"JSON", kString, 114, 199},
    {"ENUM", kString, 25, 1009},
    {"UUID", kUuid, 2950, 2951},
    {"BLOB", kBinary, 17, 1001},
    {"INTERVAL", std::nullopt, 1186, 1187},
    {"TIMESTAMP_NS", std::nullopt, 1114, 1115},
});

const TypeMapping& NaturalMapping(TypeKind kind) {
  const auto* found = std::ranges::find(kMappings, kind, &TypeMapping::stored);
  WEIR_ASSERT(found != kMappings.end());
  return *found;
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace

std::span<const TypeMapping> TypeMappings() { return kMappings; }

const TypeMapping* FindMapping(std::string_view sql) {
  const auto* found = std::ranges::find(kMappings, sql, &TypeMapping::sql);
  return found == kMappings.end() ? nullptr : found;
}

const TypeMapping& MappingOf(const Type& type) {
  if (type.logical.empty()) return NaturalMapping(type.kind);
  const TypeMapping* mapping = FindMapping(type.logical);
  if (mapping == nullptr) throw Error(ErrorKind::kCorrupt, "unknown type {}", type.logical);
  return *mapping;
}

Type StoredType(std::string_view sql) {
  const TypeMapping* mapping = FindMapping(sql);
  if (mapping == nullptr || !mapping->stored) {
    throw Error(ErrorKind::kInvalid,
                "an Iceberg table cannot hold the type {}; cast it to another, such as VARCHAR",
                sql);
  }
  const TypeKind kind = *mapping->stored;
  return {.kind = kind,
          .precision = mapping->precision,
          .logical = std::string(mapping == &NaturalMapping(kind) ? "" : sql)};
}

std::string ToSql(const Type& type) {
  std::vector<std::string> parts;
  if (type.kind == kList) return ToSql(type.children.at(0).type) + "[]";
  if (type.kind == kMap) {
    return fmt::format("MAP({}, {})", ToSql(type.children.at(0).type),
                       ToSql(type.children.at(1).type));
  }
  if (type.kind == kStruct) {
    for (const Field& field : type.children) {
      parts.push_back(QuoteIdentifier(field.name) + " " + ToSql(field.type));
    }
    return fmt::format("STRUCT({})", fmt::join(parts, ", "));
  }
  const std::string_view name = MappingOf(type).sql;
  if (name == "DECIMAL") return fmt::format("DECIMAL({},{})", type.precision, type.scale);
  if (name != "ENUM") return std::string(name);
  for (const std::string& label : type.labels) parts.push_back(QuoteLiteral(label));
  return fmt::format("ENUM({})", fmt::join(parts, ", "));
}

std::string QuoteIdentifier(std::string_view name) { return Quote(name, '"'); }

std::string QuoteLiteral(std::string_view text) { return Quote(text, '\''); }

}  // namespace weir
