// Requests and responses as routes see them, with nothing of the wire format.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weir::http {

struct Request {
  std::string method;
  std::vector<std::string> path;               // Its segments, decoded. None for "/".
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // By names in lower case.
  std::string body;

  // Sets `path` and `query`. Throws kInvalid.
  void SetTarget(std::string_view target);

  // Empty if there is none.
  std::string_view Header(const std::string& lower_case_name) const;
};

struct Response {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

using Handler = std::function<Response(const Request&)>;

Response TextResponse(std::string text);
Response JsonResponse(std::string json);

// In the form of Iceberg's REST specification, whose clients turn `type` into an exception.
Response ErrorResponse(int status, std::string_view type, std::string_view message);

// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace weir::http
