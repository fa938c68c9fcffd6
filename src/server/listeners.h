// The sockets of all doors, bound before any other work so that a port in use fails at once.
#pragma once

#include <optional>
#include <string>

#include "net/listener.h"
#include "server/options.h"

namespace weir::server {

struct Listeners {
  std::optional<net::Listener> kafka;
  std::optional<net::Listener> postgres;
  std::optional<net::Listener> http;
  net::Listener local;
  net::Listener admin;

  // Errors name the door. Warns of each that other machines can reach.
  static Listeners Bind(const Endpoints& addresses, const std::string& directory);

  Endpoints endpoints() const;
};

// Whether a socket that is bound to this numeric address can be reached only from this machine.
bool IsLoopback(const std::string& numeric_host);

}  // namespace weir::server
