#include "http/router.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log_fields.h"
#include "base/logging.h"
#include "http/login.h"

namespace weir::http {
namespace {

constexpr std::string_view kClusterIsAway = "this node cannot reach its cluster; try again";

bool IsPlaceholder(const std::string& segment) { return segment.starts_with('{'); }

bool Matches(const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  return std::ranges::equal(pattern, path, [](const std::string& wanted, const std::string& given) {
    return IsPlaceholder(wanted) || wanted == given;
  });
}

Response Fault(const std::exception& error) {
  LogError("an HTTP request failed: {}", error.what());
  return ErrorResponse(500, "InternalServerError", error.what());
}

Response ResponseTo(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kInvalid:
    case ErrorKind::kOverLimit:
      return ErrorResponse(400, "BadRequestException", error.what());
    case ErrorKind::kDenied:
      return ErrorResponse(403, "ForbiddenException", error.what());
    case ErrorKind::kNotFound:
      return ErrorResponse(404, "NotFoundException", error.what());
    case ErrorKind::kConflict:
      return ErrorResponse(409, "CommitFailedException", error.what());
    case ErrorKind::kUnavailable:
      return ErrorResponse(503, "ServiceUnavailableException", error.what());
    case ErrorKind::kCorrupt:
      break;
  }
  return Fault(error);
}

Response RefuseUnrouted(const Request& request, const std::set<std::string>& allowed) {
  const std::string path = fmt::format("/{}", fmt::join(request.path, "/"));
  if (allowed.empty()) {
    return ErrorResponse(404, "NotFoundException", fmt::format("there is nothing at {}", path));
  }
  Response response = ErrorResponse(405, "UnsupportedOperationException",
                                    fmt::format("{} does not take {}", path, request.method));
  response.headers["Allow"] = fmt::to_string(fmt::join(allowed, ", "));
  return response;
}

}  // namespace

void Router::Add(std::string method, std::string_view pattern, Route route, Refuse refuse) {
  Request parsed;
  parsed.SetTarget(pattern);
  entries_.push_back(
      {std::move(method), std::move(parsed.path), std::move(route), std::move(refuse)});
}

void Router::AddPublic(std::string method, std::string_view pattern, Route route) {
  Add(std::move(method), pattern, std::move(route));
  entries_.back().needs_login = entries_.back().catches_up = false;
}

void Router::AddLogin(std::string method, std::string_view pattern, Route route) {
  Add(std::move(method), pattern, std::move(route));
  entries_.back().needs_login = false;
}

void Router::AddLocal(std::string method, std::string_view pattern, Route route) {
  Add(std::move(method), pattern, std::move(route));
  entries_.back().catches_up = false;
}

Response Router::Dispatch(Request& request) const {
  const Entry* chosen = nullptr;
  std::set<std::string> allowed;
  for (const Entry& entry : entries_) {
    if (!Matches(entry.pattern, request.path)) continue;
    allowed.insert(entry.method);
    const bool stands_in = chosen == nullptr && entry.method == "GET" && request.method == "HEAD";
    if (entry.method == request.method || stands_in) chosen = &entry;
  }
  if (chosen == nullptr) return RefuseUnrouted(request, allowed);
  return Run(*chosen, request);
}

Response Router::Run(const Entry& entry, Request& request) const {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < request.path.size(); ++i) {
    if (IsPlaceholder(entry.pattern[i])) arguments.push_back(request.path[i]);
  }
  try {
    if (entry.catches_up && catch_up_) catch_up_();
  } catch (const Error& error) {
    // The cause names the database, and the client has not logged in.
    LogDebug("{}", error.what());
    return entry.refuse ? entry.refuse(503, kClusterIsAway)
                        : ErrorResponse(503, "ServiceUnavailableException", kClusterIsAway);
  }
  try {
    if (!entry.needs_login || access_ == nullptr) return entry.route(request, arguments);
    const access::Principal principal = LogIn(*access_, request);
    const LogField user("user", principal.user);
    request.principal = &principal;
    return entry.route(request, arguments);
  } catch (const access::Unauthenticated& refusal) {
    Response response = entry.refuse ? entry.refuse(401, refusal.what())
                                     : ErrorResponse(401, "NotAuthorizedException", refusal.what());
    response.headers["WWW-Authenticate"] = ChallengeFor(request);
    return response;
  } catch (const Error& error) {
    return ResponseTo(error);
  } catch (const std::exception& error) {
    return Fault(error);
  }
}

}  // namespace weir::http
