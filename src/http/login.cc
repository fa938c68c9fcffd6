#include "http/login.h"

#include "access/crypto.h"
#include "base/text.h"

namespace weir::http {
namespace {

std::string_view CredentialsIn(const Request& request, std::string_view lower_case_scheme) {
  const std::string_view header = request.Header("authorization");
  const size_t space = header.find(' ');
  const size_t start = header.find_first_not_of(' ', space);
  if (start == header.npos || FoldCase(header.substr(0, space)) != lower_case_scheme) return {};
  return header.substr(start);
}

}  // namespace

access::Client ClientOf(const Request& request) {
  return {.door = "http", .address = request.peer.ToString()};
}

std::optional<BasicCredentials> BasicCredentialsOf(const Request& request) {
  const std::string pair = FromBase64(CredentialsIn(request, "basic")).value_or("");
  const size_t colon = pair.find(':');
  if (colon == pair.npos) return std::nullopt;
  return BasicCredentials{pair.substr(0, colon), pair.substr(colon + 1)};
}

std::string_view BearerToken(const Request& request) { return CredentialsIn(request, "bearer"); }

access::Principal LogIn(access::Access& access, const Request& request) {
  const access::Client client = ClientOf(request);
  if (const std::string_view token = BearerToken(request); !token.empty()) {
    return access.LogInWithToken(token, client);
  }
  if (const auto basic = BasicCredentialsOf(request)) {
    return access.LogInWithPassword(basic->user, basic->password, client);
  }
  return access.LogInAsGuest("", client);
}

// A browser that is offered Basic shows a dialog of its own, over the console's.
std::string ChallengeFor(const Request& request) {
  const bool of_console = !request.path.empty() && request.path.front() == "api";
  return of_console ? R"(Bearer realm="weir")" : R"(Basic realm="weir", Bearer realm="weir")";
}

}  // namespace weir::http
