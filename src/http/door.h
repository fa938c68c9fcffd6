// The HTTP port: the Iceberg REST catalog, the schema registry, /health, and a page on how to
// connect.
//
// Serves from construction. The destructor closes all connections and waits for the requests that
// are being handled.
#pragma once

#include <memory>
#include <optional>

#include "http/limits.h"
#include "http/rest_catalog.h"
#include "net/listener.h"

namespace weir::net {
class ConnectionServer;
}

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
};

class Door {
 public:
  Door(net::Listener listener, table::Store& store, const DoorOptions& options = {});
  ~Door();

 private:
  std::unique_ptr<net::ConnectionServer> server_;
};

}  // namespace weir::http
