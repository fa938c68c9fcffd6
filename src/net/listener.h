// A socket that is bound and listening. The server binds all its doors first, so that a port in use
// stops it before any work is done, and then hands each its Listener.
#pragma once

#include <string>

#include "base/descriptor.h"
#include "net/address.h"

namespace weir::net {

struct Listener {
  Descriptor socket;
  Address address;  // With the port that was picked, if 0 was asked for. Empty for a Unix socket.

  // Throws kUnavailable, naming the address.
  static Listener Tcp(const Address& address);

  // Replaces the socket that an earlier process left. The directory's path may have any length.
  static Listener Unix(const std::string& directory, const std::string& name);
};

}  // namespace weir::net
