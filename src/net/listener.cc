#include "net/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <vector>

#include "base/error.h"

namespace weir::net {
namespace {

[[noreturn]] void FailToListen(std::string_view place, std::string_view reason) {
  throw Error(ErrorKind::kUnavailable, "cannot listen on {}: {}", place, reason);
}

std::string ExplainBindFailure(int number) {
  switch (number) {
    case EADDRINUSE:
      return "the port is in use; stop the program that holds it, or choose another port (0 picks "
             "a free one)";
    case EADDRNOTAVAIL:
      return "this machine has no such address; use one of its own, or 0.0.0.0 for all of them";
    case EACCES:
      return "permission denied; choose a port above 1023";
    default:
      return DescribeErrno(number);
  }
}

uint16_t BoundPort(int fd) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  WEIR_ASSERT(getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size) == 0);
  return ntohs(bound.ss_family == AF_INET6 ? reinterpret_cast<sockaddr_in6*>(&bound)->sin6_port
                                           : reinterpret_cast<sockaddr_in*>(&bound)->sin_port);
}

// Gives 0 or an errno.
int Listen(const addrinfo& place, Descriptor& listening) {
  listening = Descriptor(socket(place.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int fd = listening.get();
  const int on = 1;
  // SO_REUSEADDR lets a restart bind while the last run's connections are in TIME_WAIT.
  const bool done = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                    bind(fd, place.ai_addr, place.ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
  return done ? 0 : errno;
}

}  // namespace

Listener Listener::Tcp(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (status != 0) FailToListen(address.ToString(), gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  // Of a name with both kinds of address, such as localhost, every client tries the IPv4 one.
  std::vector<const addrinfo*> places;
  for (const addrinfo* place = found; place != nullptr; place = place->ai_next) {
    places.push_back(place);
  }
  std::ranges::stable_partition(places,
                                [](const addrinfo* place) { return place->ai_family == AF_INET; });

  Listener listener{.address = address};
  int failure = 0;
  for (const addrinfo* place : places) {
    failure = Listen(*place, listener.socket);
    // To go on past a port in use would leave two servers behind one name.
    if (failure == 0 || failure == EADDRINUSE) break;
  }
  if (failure != 0) FailToListen(address.ToString(), ExplainBindFailure(failure));
  listener.address.port = BoundPort(listener.socket.get());
  return listener;
}

Listener Listener::Unix(const std::string& directory, const std::string& name) {
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const std::string reason = DescribeErrno(errno);
    FailToListen(directory + "/" + name, reason);
  };
  const Descriptor parent(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  check(parent.valid());

  // A socket's path holds 107 bytes, so it reaches the directory through the descriptor.
  const std::string path = fmt::format("/proc/self/fd/{}/{}", parent.get(), name);
  sockaddr_un place{.sun_family = AF_UNIX};
  if (path.size() >= sizeof place.sun_path) FailToListen(name, "the name is too long");
  path.copy(place.sun_path, path.size());

  Listener listener{.socket = Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))};
  check(listener.socket.valid());
  check(unlinkat(parent.get(), name.c_str(), 0) == 0 || errno == ENOENT);
  check(bind(listener.socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0);
  // Nobody can connect before it listens, so the mode is in time.
  check(fchmodat(parent.get(), name.c_str(), S_IRUSR | S_IWUSR, 0) == 0);
  check(listen(listener.socket.get(), SOMAXCONN) == 0);
  return listener;
}

}  // namespace weir::net
