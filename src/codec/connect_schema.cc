#include "codec/connect_schema.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "codec/json_node.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using enum ConnectEncoding;

constexpr int kMaxPrecision = 38;
constexpr int64_t kMillis = 1000;
constexpr int64_t kMicros = 1'000'000;
constexpr int64_t kNanos = 1'000'000'000;

struct ConnectMapping {
  std::string_view name;
  std::string_view sql;
  ConnectEncoding encoding = kPlain;
  int64_t ticks_per_second = 0;
};

// Logical types, then the primitive ones. Numbers take the widest column of their kind, so that the
// upstream column may be widened.
constexpr auto kConnectMappings = std::to_array<ConnectMapping>({
    {"org.apache.kafka.connect.data.Date", "DATE", kDays},
    {"org.apache.kafka.connect.data.Time", "TIME", kClock, kMillis},
    {"org.apache.kafka.connect.data.Timestamp", "TIMESTAMP", kInstant, kMillis},
    {"io.debezium.time.Date", "DATE", kDays},
    {"io.debezium.time.IsoDate", "DATE"},
    {"io.debezium.time.Time", "TIME", kClock, kMillis},
    {"io.debezium.time.MicroTime", "TIME", kClock, kMicros},
    {"io.debezium.time.NanoTime", "TIME", kClock, kNanos},
    {"io.debezium.time.IsoTime", "TIME"},
    {"io.debezium.time.Timestamp", "TIMESTAMP", kInstant, kMillis},
    {"io.debezium.time.MicroTimestamp", "TIMESTAMP", kInstant, kMicros},
    {"io.debezium.time.NanoTimestamp", "TIMESTAMP", kInstant, kNanos},
    {"io.debezium.time.IsoTimestamp", "TIMESTAMP"},
    {"io.debezium.time.ZonedTimestamp", "TIMESTAMP WITH TIME ZONE"},
    {"io.debezium.data.Bits", "BLOB", kBits},
    {"io.debezium.data.Json", "JSON"},
    {"io.debezium.data.Uuid", "UUID"},
    {"io.debezium.data.VariableScaleDecimal", "VARCHAR", kUnscaled},
    {"boolean", "BOOLEAN"},
    {"int8", "BIGINT"},
    {"int16", "BIGINT"},
    {"int32", "BIGINT"},
    {"int64", "BIGINT"},
    {"float", "DOUBLE"},
    {"double", "DOUBLE"},
    {"string", "VARCHAR"},
    {"bytes", "BLOB"},
});

const ConnectMapping* FindMapping(JsonValue schema) {
  for (const std::string_view name : {TextOf(schema, "name"), TextOf(schema, "type")}) {
    const auto* found = std::ranges::find(kConnectMappings, name, &ConnectMapping::name);
    if (found != kConnectMappings.end()) return found;
  }
  return nullptr;
}

ConnectType ParseConnectDecimal(JsonValue schema) {
  const std::optional<JsonValue> parameters = MemberOf<JsonValue>(schema, "parameters");
  const auto parameter = [&](std::string_view name) {
    return parameters ? ParseInteger(TextOf(*parameters, name)) : std::nullopt;
  };
  const std::optional<int64_t> scale = parameter("scale");
  if (!scale || *scale != static_cast<int>(*scale)) {
    throw Error(ErrorKind::kInvalid, "the envelope's schema gives the decimal \"{}\" no scale",
                Excerpt(TextOf(schema, "field")));
  }
  Type type = DecimalOrText(parameter("connect.decimal.precision").value_or(kMaxPrecision), *scale);
  type.scale = static_cast<int>(*scale);
  return {.type = std::move(type), .encoding = kUnscaled};
}

ConnectType ParseAt(JsonValue schema, size_t depth);

ConnectType ParseNested(JsonValue schema, size_t depth) {
  ConnectType nested;
  const auto add = [&](std::string_view name, JsonValue child) {
    nested.children.emplace_back(ParseAt(child, depth + 1)).field = name;
  };
  const std::optional<JsonValue> keys = MemberOf<JsonValue>(schema, "keys");
  const std::optional<JsonValue> values = MemberOf<JsonValue>(schema, "values");
  if (const auto fields = MemberOf<simdjson::dom::array>(schema, "fields")) {
    nested.type.kind = TypeKind::kStruct;
    for (const JsonValue field : *fields) add(TextOf(field, "field"), field);
  } else if (const auto items = MemberOf<JsonValue>(schema, "items")) {
    nested.type.kind = TypeKind::kList;
    add("element", *items);
  } else if (keys && values && TextOf(*keys, "type") == "string") {  // Others come as arrays.
    nested.type.kind = TypeKind::kMap;
    add("key", *keys);
    add("value", *values);
  }
  if (nested.children.empty()) nested.type = StoredType("JSON");
  return nested;
}

ConnectType ParseAt(JsonValue schema, size_t depth) {
  if (depth > kMaxNesting + 1) {
    throw Error(ErrorKind::kInvalid, "the envelope's schema nests more than {} levels deep",
                kMaxNesting);
  }
  if (TextOf(schema, "name") == "org.apache.kafka.connect.data.Decimal")
    return ParseConnectDecimal(schema);
  const ConnectMapping* mapping = FindMapping(schema);
  if (mapping == nullptr) return ParseNested(schema, depth);
  return {.type = StoredType(mapping->sql),
          .encoding = mapping->encoding,
          .ticks_per_second = mapping->ticks_per_second};
}

}  // namespace

ConnectType ConnectType::Parse(JsonValue schema) { return ParseAt(schema, 0); }

const ConnectType* ConnectType::Find(std::string_view name, size_t likely) const {
  if (likely < children.size() && children[likely].field == name) return &children[likely];
  const auto found = std::ranges::find(children, name, &ConnectType::field);
  return found == children.end() ? nullptr : &*found;
}

Field ConnectType::ToColumn() const {
  Field column{.name = field, .type = type};
  if (type.kind != TypeKind::kDecimal) column.type.scale = 0;
  for (const ConnectType& child : children) column.type.children.push_back(child.ToColumn());
  return column;
}

Type DecimalOrText(int64_t precision, int64_t scale) {
  if (precision < 1 || precision > kMaxPrecision || scale < 0 || scale > precision) return {};
  return {TypeKind::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
}

}  // namespace weir::codec
