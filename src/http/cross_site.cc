#include "http/cross_site.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::http {

std::optional<Response> RefuseCrossSite(const Request& request) {
  const std::string origin = FoldCase(request.Header("origin"));
  const std::string host = FoldCase(request.Header("host"));
  if (!origin.empty() && origin != "http://" + host && origin != "https://" + host) {
    return ErrorResponse(403, "ForbiddenException",
                         fmt::format("this port does not answer pages from {}", origin));
  }
  if (request.method != "POST") return std::nullopt;
  const std::string type = FoldCase(request.Header("content-type"));
  for (const char* simple :
       {"application/x-www-form-urlencoded", "multipart/form-data", "text/plain"}) {
    if (type.find(simple) == std::string::npos) continue;
    return ErrorResponse(
        415, "BadRequestException",
        fmt::format("this port does not take {}; send Content-Type: application/json", simple));
  }
  return std::nullopt;
}

}  // namespace weir::http
