#include "server/listeners.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>

#include "base/error.h"
#include "base/logging.h"
#include "server/data_directory.h"

namespace weir::server {
namespace {

// What a name resolved to. Empty if the kernel does not say.
std::string BoundHost(const net::Listener& listener) {
  sockaddr_storage storage{};
  auto* bound = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  if (getsockname(listener.socket.get(), bound, &size) == 0) {
    getnameinfo(bound, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  }
  return host.data();
}

std::optional<net::Listener> BindDoor(std::string_view door,
                                      const std::optional<net::Address>& address) {
  if (!address) return std::nullopt;
  try {
    net::Listener listener = net::Listener::Tcp(*address);
    if (!IsLoopback(BoundHost(listener))) {
      LogWarning(
          "--{} {} is open to the network, and Weir has no authentication or encryption: whoever "
          "reaches the port can use all that it offers",
          door, listener.address.ToString());
    }
    return listener;
  } catch (const Error& error) {
    throw Error(error.kind(), "--{}: {}", door, error.what());
  }
}

std::optional<net::Address> AddressOf(const std::optional<net::Listener>& listener) {
  return listener ? std::optional(listener->address) : std::nullopt;
}

}  // namespace

Listeners Listeners::Bind(const Endpoints& addresses, const std::string& directory) {
  return {.kafka = BindDoor("kafka", addresses.kafka),
          .postgres = BindDoor("postgres", addresses.postgres),
          .http = BindDoor("http", addresses.http),
          .local = net::Listener::Unix(directory, std::string(kSocketName)),
          .admin = net::Listener::Unix(directory, std::string(kAdminSocketName))};
}

Endpoints Listeners::endpoints() const {
  return {.kafka = AddressOf(kafka), .postgres = AddressOf(postgres), .http = AddressOf(http)};
}

bool IsLoopback(const std::string& numeric_host) {
  return numeric_host == "::1" || numeric_host.starts_with("127.") ||
         numeric_host.starts_with("::ffff:127.");
}

}  // namespace weir::server
