// Reads JSON that others wrote. What is missing or of the wrong type throws kInvalid, by name.
//
// A member that is null counts as missing, since engines differ in how they write an absent one.
#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/table.h"

namespace weir::iceberg {

// Copying and printing JSON recurse, so deeper text is refused.
inline constexpr size_t kMaxJsonDepth = 200;

nlohmann::json ParseJsonObject(std::string_view text);

// Null if there is none.
const nlohmann::json* FindMember(const nlohmann::json& object, const char* name);

const nlohmann::json& ObjectAt(const nlohmann::json& object, const char* name);
const std::string& TextAt(const nlohmann::json& object, const char* name);
int64_t LongAt(const nlohmann::json& object, const char* name);
int32_t IntAt(const nlohmann::json& object, const char* name);
Timestamp MillisAt(const nlohmann::json& object, const char* name);

std::optional<int64_t> OptionalLongAt(const nlohmann::json& object, const char* name);
std::optional<int32_t> OptionalIntAt(const nlohmann::json& object, const char* name);

// These are false or empty if the member is missing.
bool FlagAt(const nlohmann::json& object, const char* name);
const nlohmann::json::array_t& ArrayAt(const nlohmann::json& object, const char* name);
std::vector<std::string> TextsAt(const nlohmann::json& object, const char* name);
std::vector<int64_t> LongsAt(const nlohmann::json& object, const char* name);
Properties PropertiesAt(const nlohmann::json& object, const char* name);

}  // namespace weir::iceberg
