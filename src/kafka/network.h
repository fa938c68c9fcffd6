// Sockets and timers that call back on an event loop's thread. Only network.cc knows Asio.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "net/address.h"

namespace weir::kafka {

// Runs from construction until Stop(). Thread-safe.
class Loop {
 public:
  Loop();
  ~Loop();

  // Drops the task if the loop is stopping, so it may be called at any time.
  void Post(std::function<void()> task);

  // Runs `last`, which must end all that is pending, and waits for the thread.
  void Stop(std::function<void()> last);

 private:
  friend class Alarm;
  friend class Socket;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// The two below are used on their loop's thread. Once idle they may be destroyed on any.

class Alarm {
 public:
  explicit Alarm(std::shared_ptr<Loop> loop);
  ~Alarm();

  // Replaces the task that was set before, which is then not run.
  void Set(std::chrono::milliseconds delay, std::function<void()> task);
  void Cancel();

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

// A TCP socket, connected or listening. It outlives its operations, which Close() makes fail.
class Socket {
 public:
  Socket(std::shared_ptr<Loop> loop, Descriptor descriptor);
  ~Socket();

  // Empty if the peer is gone.
  net::Address LocalAddress() const;
  net::Address RemoteAddress() const;

  // What could be read without waiting.
  size_t AvailableBytes() const;

  // `done` gets 0 at the end of the stream, or for an error.
  void ReadSome(std::span<char> into, std::function<void(size_t)> done);
  void Write(const std::vector<std::string_view>& parts, std::function<void(bool ok)> done);

  // `done` gets a connection, or else an errno.
  void Accept(std::function<void(Descriptor, int error)> done);

  void Close();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::kafka
