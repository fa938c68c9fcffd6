// Spells the Avro schemas of Iceberg's metadata, as JSON.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

namespace weir::iceberg::avro_types {

inline constexpr std::string_view kAvroBoolean = R"("boolean")";
inline constexpr std::string_view kAvroInt = R"("int")";
inline constexpr std::string_view kAvroLong = R"("long")";
inline constexpr std::string_view kAvroString = R"("string")";
inline constexpr std::string_view kAvroBytes = R"("bytes")";

inline std::string Required(int id, std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":{},"field-id":{}}})", name, type, id);
}

inline std::string Optional(int id, std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":["null",{}],"default":null,"field-id":{}}})", name,
                     type, id);
}

inline std::string Record(std::string_view name, const std::vector<std::string>& fields) {
  return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name,
                     fmt::join(fields, ","));
}

inline std::string List(int element_id, std::string_view type) {
  return fmt::format(R"({{"type":"array","items":{},"element-id":{}}})", type, element_id);
}

// Avro's own maps have string keys, so one keyed by field id is an array of pairs.
inline std::string MapById(int key_id, std::string_view value_type) {
  return fmt::format(
      R"({{"type":"array","logicalType":"map","items":{}}})",
      Record(fmt::format("k{}_v{}", key_id, key_id + 1),
             {Required(key_id, "key", kAvroInt), Required(key_id + 1, "value", value_type)}));
}

}  // namespace weir::iceberg::avro_types
