// Clients for the listeners that a test has made.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"
#include "net/listener.h"
#include "net/socket.h"

namespace weir::net {

inline Listener ListenOnLoopback() { return Listener::Tcp({"127.0.0.1", 0}); }

inline Descriptor NewTcpSocket() { return Descriptor(socket(AF_INET, SOCK_STREAM, 0)); }

inline Descriptor ConnectTo(uint16_t port, Descriptor client = NewTcpSocket()) {
  const sockaddr_in place{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  WEIR_ASSERT(connect(client.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0);
  return client;
}

inline std::string ReadToEnd(Socket& socket) {
  std::string bytes;
  try {
    while (true) socket.Read(1, bytes);
  } catch (const Disconnected&) {
    return bytes;
  }
}

}  // namespace weir::net
