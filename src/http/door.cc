#include "http/door.h"

#include <fmt/format.h>

#include "access/access.h"
#include "base/release.h"
#include "cluster/cluster.h"
#include "http/console/page.h"
#include "http/cross_site.h"
#include "http/host_check.h"
#include "http/oauth.h"
#include "http/registry/routes.h"
#include "http/rest/catalog.h"
#include "http/router.h"
#include "http/server.h"
#include "table/store.h"

namespace weir::http {
namespace {

constexpr std::string_view kHomePage = R"(Weir {release}

This port is an Iceberg REST catalog. Loading a table gives every record acknowledged so far.

PyIceberg:
  from pyiceberg.catalog import load_catalog
  load_catalog("weir", uri="{url}").load_table("main.TABLE").scan().to_arrow()

Spark, with the Iceberg runtime (its table cache would hide new rows):
  spark.sql.catalog.weir=org.apache.iceberg.spark.SparkCatalog
  spark.sql.catalog.weir.type=rest
  spark.sql.catalog.weir.uri={url}
  spark.sql.catalog.weir.cache-enabled=false

Tables: {url}/v1/namespaces/main/tables
Schema registry: {url}/subjects
Health: {url}/health

The Kafka and PostgreSQL addresses are in endpoints.json, in the server's data directory.
)";

Router Routes(table::Store& store, access::Access& access, const net::Address& address,
              const DoorOptions& options) {
  cluster::Cluster& cluster = store.cluster();
  Router router(&access, [&cluster] { cluster.CatchUp(); });
  router.AddPublic(
      "GET", "/", [bound = address.ToString()](const Request& request, Router::Arguments) {
        if (std::optional<Response> page = console::PageFor(request)) return std::move(*page);
        const std::string_view host = request.Header("host");
        const std::string url = fmt::format("{}://{}", request.encrypted ? "https" : "http",
                                            host.empty() ? bound : host);
        return TextResponse(
            fmt::format(kHomePage, fmt::arg("release", ReleaseName()), fmt::arg("url", url)));
      });
  router.AddPublic("GET", "/health", [&cluster](const Request&, Router::Arguments) {
    if (!cluster.Trouble()) return JsonResponse(R"({"status":"ok"})");
    Response response = JsonResponse(R"({"status":"failing","causes":["cluster_is_away"]})");
    response.status = 503;
    return response;
  });
  AddOauth(access, router);
  AddRestCatalog(store, access, options.s3, router);
  if (options.registry != nullptr) AddRegistryApi(*options.registry, store, access, router);
  for (const auto& add_routes : options.more_routes) add_routes(router);
  return router;
}

Response RefuseHost(std::string_view host) {
  return ErrorResponse(403, "ForbiddenException",
                       fmt::format("this port does not answer to the name {}; use its address, or "
                                   "add the name to --allowed-hosts",
                                   host));
}

}  // namespace

Door::Door(net::Listener listener, table::Store& store, const DoorOptions& options) {
  if (options.access == nullptr) own_access_ = std::make_unique<access::Access>(store);
  access::Access& access = own_access_ ? *own_access_ : *options.access;
  Handler handler = [hosts = HostCheck(listener, options.allowed_hosts, options.tls),
                     router = Routes(store, access, listener.address, options)](Request& request) {
    const std::string_view host = request.Header("host");
    if (!hosts.Allows(host)) return RefuseHost(host);
    if (std::optional<Response> refusal = RefuseCrossSite(request)) return std::move(*refusal);
    return router.Dispatch(request);
  };
  server_ = Serve(std::move(listener), options.limits, options.tls, std::move(handler));
}

Door::~Door() = default;

}  // namespace weir::http
