// The HTTP port: the Iceberg REST catalog's read side, /health, and a page on how to connect.
//
// Serves from construction. The destructor closes all connections and waits for the requests that
// are being handled.
#pragma once

#include <memory>

#include "http/limits.h"
#include "net/listener.h"

namespace weir::net {
class ConnectionServer;
}

namespace weir::table {
class Store;
}

namespace weir::http {

struct DoorOptions {
  Limits limits;
};

class Door {
 public:
  Door(net::Listener listener, table::Store& store, const DoorOptions& options = {});
  ~Door();

 private:
  std::unique_ptr<net::ConnectionServer> server_;
};

}  // namespace weir::http
