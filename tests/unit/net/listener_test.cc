#include "net/listener.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/un.h>

#include <filesystem>

#include "base/uuid.h"
#include "connect.h"
#include "support/errors.h"

namespace weir::net {
namespace {

namespace fs = std::filesystem;

TEST(Listener, PicksAFreePortAndClosesOnExec) {
  const Listener listener = ListenOnLoopback();
  EXPECT_NE(listener.address.port, 0);
  EXPECT_EQ(fcntl(listener.socket.get(), F_GETFD), FD_CLOEXEC);
}

TEST(Listener, NamesAPortInUseAndTheRemedy) {
  const Listener first = ListenOnLoopback();
  EXPECT_THAT([&] { Listener::Tcp(first.address); },
              test::Fails(ErrorKind::kUnavailable,
                          first.address.ToString() + ": the port is in use; stop the program"));
}

TEST(Listener, TakesItsPortBackWhileOldConnectionsLinger) {
  Listener listener = ListenOnLoopback();
  const Descriptor client = ConnectTo(listener.address.port);
  ASSERT_TRUE(Descriptor(accept(listener.socket.get(), nullptr, nullptr)).valid());
  close(listener.socket.Release());
  EXPECT_EQ(Listener::Tcp(listener.address).address.port, listener.address.port);
}

TEST(Listener, MakesAPrivateUnixSocketAtAPathOfAnyLengthOverAStaleOne) {
  const fs::path root = fs::temp_directory_path() / Uuid::Random().ToString();
  const fs::path directory = root / std::string(200, 'a');
  fs::create_directories(directory);
  Listener::Unix(directory, "door");
  const Listener listener = Listener::Unix(directory, "door");
  EXPECT_EQ(fs::status(directory / "door").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);

  const Descriptor parent(open(directory.c_str(), O_PATH));
  sockaddr_un place{.sun_family = AF_UNIX};
  fmt::format_to(&place.sun_path[0], "/proc/self/fd/{}/door", parent.get());
  const Descriptor client(socket(AF_UNIX, SOCK_STREAM, 0));
  EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place), 0);

  fs::remove_all(root);
  EXPECT_THAT([&] { Listener::Unix(directory, "door"); },
              test::Fails(ErrorKind::kUnavailable, "aaa/door: No such file"));
}

}  // namespace
}  // namespace weir::net
