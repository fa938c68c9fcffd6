// The server's end of the jobs in server/admin.h.
//
// A client sends one byte, the job. Each answer is a byte for its kind, a length of four bytes, and
// that many more.
#pragma once

#include "net/connection_server.h"
#include "server/storage.h"
#include "table/store.h"

namespace weir::server {

class AdminDoor {
 public:
  AdminDoor(net::Listener listener, Storage& storage, table::Store& store);

 private:
  net::ConnectionServer server_;
};

}  // namespace weir::server
