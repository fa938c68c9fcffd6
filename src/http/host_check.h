// Keeps web pages away from a port that is open only to this machine.
//
// A page may point its own domain at 127.0.0.1 and then read what it fetches from there (DNS
// rebinding). Its requests still carry that domain as their Host, and so can be told apart.
#pragma once

#include <string>
#include <string_view>

#include "net/listener.h"

namespace weir::http {

class HostCheck {
 public:
  explicit HostCheck(const net::Listener& listener);

  // Any `host` on a port that is open to others. Otherwise an IP address, localhost, or the name
  // that the port was bound by.
  bool Allows(std::string_view host) const;

 private:
  bool loopback_;
  std::string bound_name_;
};

}  // namespace weir::http
