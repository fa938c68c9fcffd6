// What a server is started with.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "net/address.h"
#include "server/storage_options.h"

namespace weir::server {

// Where each door listens. A door with no address is off.
struct Endpoints {
  std::optional<net::Address> kafka;
  std::optional<net::Address> postgres;
  std::optional<net::Address> http;
};

struct ServerOptions {
  Endpoints listen;

  // Where Kafka clients are told to connect. Port 0 stands for the port of the Kafka door.
  std::optional<net::Address> advertise;

  // At least kMinMemoryBytes. Nothing means a share of what the machine has.
  std::optional<size_t> memory_bytes;

  StorageOptions storage;

  // The optimizer's budget. Nothing means a quarter of the cores, and 128 MiB a second.
  std::optional<double> optimizer_cores;
  std::optional<size_t> optimizer_io_bytes;

  // Of a schema registry to use instead of the server's own. It may hold a password.
  std::string registry_url;
};

}  // namespace weir::server
