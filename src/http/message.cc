#include "http/message.h"

#include <nlohmann/json.hpp>

#include <charconv>

#include "base/error.h"

namespace weir::http {
namespace {

// Removes the part before the first `separator` from `text`, and the separator too.
std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

// A plus is a space even in a path, because Iceberg's Java client encodes names as form data.
std::string Decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    uint8_t byte = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
    if (end - digits.data() != 2) {
      throw Error(ErrorKind::kInvalid, "a % in the URL is not followed by two hexadecimal digits");
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

}  // namespace

void Request::SetTarget(std::string_view target) {
  if (!target.starts_with('/')) throw Error(ErrorKind::kInvalid, "the path must begin with /");
  for (std::string_view rest = TakeUntil('?', target); !rest.empty();) {
    const std::string_view segment = TakeUntil('/', rest);
    if (!segment.empty()) path.push_back(Decode(segment));
  }
  while (!target.empty()) {
    std::string_view pair = TakeUntil('&', target);
    const std::string name = Decode(TakeUntil('=', pair));
    query[name] = Decode(pair);
  }
}

std::string_view Request::Header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? std::string_view() : found->second;
}

Response TextResponse(std::string text) {
  return {.headers = {{"Content-Type", "text/plain; charset=utf-8"}}, .body = std::move(text)};
}

Response JsonResponse(std::string json) {
  return {.headers = {{"Content-Type", "application/json"}}, .body = std::move(json)};
}

Response ErrorResponse(int status, std::string_view type, std::string_view message) {
  Response response =
      JsonResponse(fmt::format(R"({{"error":{{"message":{},"type":{},"code":{}}}}})",
                               JsonString(message), JsonString(type), status));
  response.status = status;
  return response;
}

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace weir::http
