// The HTTP port: the Iceberg REST catalog, the schema registry, OAuth2 tokens, a page on how to
// connect, and the routes of other parts. No route sees a request of a foreign host or site.
//
// Serves from construction. The destructor closes all connections and waits for the requests that
// are being handled.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/limits.h"
#include "http/rest/catalog.h"
#include "http/router.h"
#include "net/listener.h"

namespace weir::net {
class ConnectionServer;
class Tls;
}  // namespace weir::net

namespace weir::registry {
class Registry;
}

namespace weir::table {
class Store;
}

namespace weir::http {

struct DoorOptions {
  Limits limits;
  std::optional<S3Address> s3;             // Nothing if the warehouse is a directory.
  registry::Registry* registry = nullptr;  // Outlives the door. Null: its API is not served.

  // Both outlive the door. With no `access` it makes its own, for tests.
  access::Access* access = nullptr;
  const net::Tls* tls = nullptr;

  // The names that clients may reach the port by, beside those that HostCheck always allows.
  // "*" is any.
  std::vector<std::string> allowed_hosts;

  // Each adds the routes of another part, which replace the door's own where they match.
  std::vector<std::function<void(Router&)>> more_routes;
};

class Door {
 public:
  Door(net::Listener listener, table::Store& store, const DoorOptions& options = {});
  ~Door();

 private:
  std::unique_ptr<access::Access> own_access_;
  std::unique_ptr<net::ConnectionServer> server_;
};

}  // namespace weir::http
