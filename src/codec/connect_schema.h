// The schemas that Kafka Connect's JSON converter puts in an envelope, with Debezium's logical
// types.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json_parser.h"
#include "schema/schema.h"

namespace weir::codec {

// How a value is written, where that is not how its column reads it.
enum class ConnectEncoding {
  kPlain,
  kUnscaled,  // Base64 of a big-endian two's complement integer, or a number.
  kDays,      // Since the epoch.
  kClock,     // Ticks since midnight.
  kInstant,   // Ticks since the epoch.
  kBits,      // Base64, the lowest byte first.
};

struct ConnectType {
  // Throws kInvalid. What it does not know is a JSON column.
  static ConnectType Parse(JsonValue schema);

  // Of a struct. `likely` is the place to look first.
  const ConnectType* Find(std::string_view name, size_t likely = 0) const;

  // The column that holds its values, named by its JSON keys.
  Field ToColumn() const;

  std::string field;
  Type type;  // Without children. Its scale is that of a decimal, even one too wide for a DECIMAL.
  ConnectEncoding encoding = ConnectEncoding::kPlain;
  int64_t ticks_per_second = 0;
  std::vector<ConnectType> children;
};

// A DECIMAL if one holds all such values, else VARCHAR, which loses none.
Type DecimalOrText(int64_t precision, int64_t scale);

}  // namespace weir::codec
