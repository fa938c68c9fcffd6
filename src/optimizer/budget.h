// Holds background rewrites to a rate of CPU time and of bytes read and written.
#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <stop_token>

namespace weir::optimizer {

// Work is paid for after it is done, by waiting. What is not used is saved for only a moment.
// Thread-safe.
class Budget {
 public:
  using Time = std::chrono::steady_clock::time_point;

  Budget(double cores, size_t bytes_per_second)
      : cores_(cores), bytes_per_second_(static_cast<double>(bytes_per_second)) {}

  // Returns when all the work so far will have been paid for.
  Time Charge(Time now, std::chrono::nanoseconds cpu_time, size_t bytes);

 private:
  const double cores_;
  const double bytes_per_second_;

  std::mutex mutex_;
  Time cpu_paid_at_;
  Time io_paid_at_;
};

// Measures the work of the thread that makes it, and paces that by a budget if it has one.
class Meter {
 public:
  // It waits only for a debt beyond `credit`, and so goes before those with less.
  explicit Meter(Budget* budget = nullptr, std::chrono::milliseconds credit = {},
                 std::stop_token stop = {});

  // Throws kUnavailable once it is told to stop.
  void Spend(size_t bytes);

  // Since the last call.
  std::chrono::microseconds TakeCpuTime();

 private:
  Budget* budget_;
  std::chrono::milliseconds credit_;
  std::stop_token stop_;

  // The thread's CPU time at the last call of each.
  std::chrono::nanoseconds spent_;
  std::chrono::nanoseconds taken_;
};

}  // namespace weir::optimizer
