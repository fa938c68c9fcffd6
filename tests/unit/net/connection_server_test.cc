#include "net/connection_server.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <future>
#include <semaphore>
#include <thread>

#include "base/units.h"
#include "connect.h"

namespace weir::net {
namespace {

void Echo(Socket& socket) {
  while (true) {
    const std::string_view byte = socket.ReadSome(1);
    if (byte == "!") throw std::runtime_error("asked to fail");
    socket.Write(byte);
  }
}

std::string_view Ask(Socket& client, std::string_view byte) {
  client.Write(byte);
  return client.ReadSome(1);
}

class ConnectionServerTest : public testing::Test {
 protected:
  void Start(ConnectionServer::Handler handler, size_t max_connections = 8) {
    std::vector<Listener> listeners;
    for (uint16_t& port : ports_) port = listeners.emplace_back(ListenOnLoopback()).address.port;
    server_.emplace(std::move(listeners), ConnectionServerOptions{"test", max_connections, "full"},
                    std::move(handler));
  }

  // Says that it has begun, and works until it has been interrupted twice.
  void StartEndlessWork() {
    Start([this](Socket& socket) {
      std::counting_semaphore<> interrupts(0);
      {
        const Socket::InterruptScope scope(socket, [&] { interrupts.release(); });
        socket.Write("b");
        interrupts.acquire();
        interrupts.acquire();
      }
      work_ended_.set_value();
      socket.Write("bye");
    });
  }

  std::array<uint16_t, 2> ports_{};
  std::promise<void> work_ended_;
  std::optional<ConnectionServer> server_;
};

TEST_F(ConnectionServerTest, ServesAllListenersAndAFailureEndsOneConnection) {
  Start(Echo);
  Socket first(ConnectTo(ports_[0]));
  Socket second(ConnectTo(ports_[1]));
  EXPECT_EQ(Ask(second, "a"), "a");
  first.Write("!");
  EXPECT_EQ(ReadToEnd(first), "");
  EXPECT_EQ(Ask(second, "b"), "b");
}

TEST_F(ConnectionServerTest, RefusesPastItsLimitUntilAConnectionEnds) {
  Start(
      [](Socket& socket) {
        socket.Write("welcome");
        socket.Peek();
      },
      1);
  std::optional<Socket> first(ConnectTo(ports_[0]));
  EXPECT_EQ(first->ReadSome(1), "w");
  Socket second(ConnectTo(ports_[0]));
  EXPECT_EQ(ReadToEnd(second), "full");
  first.reset();
  while (Socket(ConnectTo(ports_[0])).ReadSome(1) != "w") std::this_thread::yield();
}

TEST_F(ConnectionServerTest, InterruptsWorkForAPeerThatLeft) {
  StartEndlessWork();
  EXPECT_EQ(Socket(ConnectTo(ports_[0])).ReadSome(1), "b");
  work_ended_.get_future().wait();
}

TEST_F(ConnectionServerTest, StoppingInterruptsWorkAndLetsItSayGoodbye) {
  StartEndlessWork();
  Socket client(ConnectTo(ports_[0]));
  EXPECT_EQ(client.ReadSome(1), "b");
  server_.reset();
  EXPECT_EQ(ReadToEnd(client), "bye");
}

TEST_F(ConnectionServerTest, StopsThoughOnePeerNeverWritesAndAnotherNeverReads) {
  Start([](Socket& socket) {
    if (socket.Peek() == "a") Echo(socket);
    while (true) socket.Write(std::string(1_MiB, 'x'));
  });
  Socket silent(ConnectTo(ports_[0]));
  Socket deaf(ConnectTo(ports_[0]));
  EXPECT_EQ(Ask(silent, "a"), "a");
  EXPECT_EQ(Ask(deaf, "b"), "x");
  server_.reset();
  EXPECT_EQ(ReadToEnd(silent), "");
}

TEST_F(ConnectionServerTest, OutlivesRunningOutOfDescriptors) {
  Start(Echo);
  Socket early(ConnectTo(ports_[0]));
  EXPECT_EQ(Ask(early, "a"), "a");

  Descriptor unconnected = NewTcpSocket();
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none_left{static_cast<rlim_t>(unconnected.get()) + 1, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none_left), 0);
  Socket late(ConnectTo(ports_[0], std::move(unconnected)));
  late.SetDeadline(std::chrono::milliseconds(50));
  EXPECT_THROW(Ask(late, "b"), Disconnected);
  EXPECT_EQ(Ask(early, "c"), "c");

  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  late.ClearDeadline();
  EXPECT_EQ(late.ReadSome(1), "b");
}

}  // namespace
}  // namespace weir::net
