#include "iceberg/json_members.h"

#include <utility>

#include "base/error.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;

void RequireShallow(std::string_view text) {
  size_t depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      if (depth > 0) --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxJsonDepth) {
      throw Error(ErrorKind::kInvalid, "the JSON is nested more than {} deep", kMaxJsonDepth);
    }
  }
}

[[noreturn]] void RefuseMember(const char* name, const char* wanted) {
  throw Error(ErrorKind::kInvalid, "\"{}\" must be {}", name, wanted);
}

const json& RequiredMember(const json& object, const char* name) {
  const json* value = FindMember(object, name);
  if (value == nullptr) throw Error(ErrorKind::kInvalid, "\"{}\" is missing", name);
  return *value;
}

bool IsLong(const json& value) {
  return value.is_number_unsigned() ? std::in_range<int64_t>(value.get<uint64_t>())
                                    : value.is_number_integer();
}

}  // namespace

json ParseJsonObject(std::string_view text) {
  RequireShallow(text);
  try {
    json parsed = json::parse(text);
    if (!parsed.is_object()) throw Error(ErrorKind::kInvalid, "the JSON is not an object");
    return parsed;
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw Error(ErrorKind::kInvalid, "not JSON: {:.200}", message.substr(message.find(' ') + 1));
  }
}

const json* FindMember(const json& object, const char* name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const json& ObjectAt(const json& object, const char* name) {
  const json& value = RequiredMember(object, name);
  if (!value.is_object()) RefuseMember(name, "an object");
  return value;
}

const std::string& TextAt(const json& object, const char* name) {
  const json& value = RequiredMember(object, name);
  if (!value.is_string()) RefuseMember(name, "a string");
  return value.get_ref<const std::string&>();
}

int64_t LongAt(const json& object, const char* name) {
  const json& value = RequiredMember(object, name);
  if (!IsLong(value)) RefuseMember(name, "a 64-bit integer");
  return value;
}

// The largest is left out, so that the id after any id exists.
int32_t IntAt(const json& object, const char* name) {
  const int64_t value = LongAt(object, name);
  if (value < INT32_MIN || value >= INT32_MAX) RefuseMember(name, "a 32-bit integer");
  return static_cast<int32_t>(value);
}

Timestamp MillisAt(const json& object, const char* name) {
  const int64_t millis = LongAt(object, name);
  if (millis < 0 || millis > INT64_MAX / 1000) RefuseMember(name, "milliseconds since 1970");
  return FromMillis(millis);
}

std::optional<int64_t> OptionalLongAt(const json& object, const char* name) {
  if (FindMember(object, name) == nullptr) return std::nullopt;
  return LongAt(object, name);
}

std::optional<int32_t> OptionalIntAt(const json& object, const char* name) {
  if (FindMember(object, name) == nullptr) return std::nullopt;
  return IntAt(object, name);
}

bool FlagAt(const json& object, const char* name) {
  const json* value = FindMember(object, name);
  if (value == nullptr) return false;
  if (!value->is_boolean()) RefuseMember(name, "true or false");
  return *value;
}

const json::array_t& ArrayAt(const json& object, const char* name) {
  static const json::array_t kNone;
  const json* value = FindMember(object, name);
  if (value == nullptr) return kNone;
  if (!value->is_array()) RefuseMember(name, "an array");
  return value->get_ref<const json::array_t&>();
}

std::vector<std::string> TextsAt(const json& object, const char* name) {
  std::vector<std::string> texts;
  for (const json& item : ArrayAt(object, name)) {
    if (!item.is_string()) RefuseMember(name, "an array of strings");
    texts.push_back(item);
  }
  return texts;
}

std::vector<int64_t> LongsAt(const json& object, const char* name) {
  std::vector<int64_t> longs;
  for (const json& item : ArrayAt(object, name)) {
    if (!IsLong(item)) RefuseMember(name, "an array of 64-bit integers");
    longs.push_back(item);
  }
  return longs;
}

Properties PropertiesAt(const json& object, const char* name) {
  Properties properties;
  if (FindMember(object, name) == nullptr) return properties;
  for (const auto& [key, value] : ObjectAt(object, name).items()) {
    if (!value.is_string()) RefuseMember(name, "an object of strings");
    properties[key] = value;
  }
  return properties;
}

}  // namespace weir::iceberg
