// Paces the attempts of requests to one server.
//
// Once a request has used up its attempts the server counts as away, and each later request gets
// one attempt, until some answer comes. So an outage fails callers quickly, and its end shows at
// once. Thread-safe.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

namespace weir::objects {

class Backoff {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // `server` is for the log.
  explicit Backoff(std::string server) : server_(std::move(server)) {}

  // After an attempt, counted from 1, has failed in a way that may pass. Sleeps until it is time
  // for the next, or returns false if there is none.
  bool AwaitRetry(int attempt, Time first_began, std::string_view cause);

  void NoteAnswer();

 private:
  const std::string server_;
  std::atomic<bool> away_ = false;
};

}  // namespace weir::objects
