#include "http/rest/catalog.h"

#include <memory>

#include "http/rest/endpoints.h"

namespace weir::http {
namespace {

using nlohmann::json;

std::string WithoutLogin(std::string url) {
  const size_t scheme = url.find("://");
  const size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  if (const size_t at = url.rfind('@'); at != std::string::npos && at >= host) {
    url.erase(host, at + 1 - host);
  }
  return url;
}

// They are defaults, since an engine elsewhere may know the store under another address.
json EngineDefaults(const std::optional<S3Address>& s3) {
  json defaults = json::object();
  if (!s3) return defaults;
  if (!s3->region.empty()) defaults["client.region"] = s3->region;
  if (!s3->endpoint.empty()) {
    defaults["s3.endpoint"] = WithoutLogin(s3->endpoint);
    defaults["s3.path-style-access"] = "true";
  }
  return defaults;
}

}  // namespace

void AddRestCatalog(table::Store& store, access::Access& access, const std::optional<S3Address>& s3,
                    Router& router) {
  const auto state = std::make_shared<RestState>(store, access);
  json served = json::array();
  for (const std::span<const Endpoint> endpoints : {NamespaceEndpoints(), TableEndpoints()}) {
    for (const auto& [method, path, route] : endpoints) {
      served.push_back(fmt::format("{} /v1/{{prefix}}/{}", method, path));
      router.Add(method, fmt::format("/v1/{}", path),
                 [&store, state, run = route](const Request& request, Router::Arguments arguments) {
                   try {
                     return run({store, *state, request, arguments});
                   } catch (const RestError& error) {
                     return error.ToResponse();
                   }
                 });
    }
  }
  Response config = JsonResponseOf(
      {{"defaults", EngineDefaults(s3)}, {"overrides", json::object()}, {"endpoints", served}});
  router.Add("GET", "/v1/config", [config](const Request&, Router::Arguments) { return config; });
}

}  // namespace weir::http
