#include "optimizer/budget.h"

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <utility>

#include "base/error.h"

namespace weir::optimizer {
namespace {

using std::chrono::nanoseconds;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::seconds kLongestSaving{1};

// Each wait costs a switch of threads, so short debts add up first.
constexpr std::chrono::milliseconds kShortestWait{5};

nanoseconds ThreadCpuTime() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + nanoseconds(used.tv_nsec);
}

}  // namespace

Budget::Time Budget::Charge(Time now, nanoseconds cpu_time, size_t bytes) {
  const auto pay = [&](Time& paid_at, Seconds price) {
    paid_at = std::max(paid_at, now - kLongestSaving) + std::chrono::ceil<nanoseconds>(price);
  };
  const std::scoped_lock lock(mutex_);
  pay(cpu_paid_at_, Seconds(cpu_time) / cores_);
  pay(io_paid_at_, Seconds(static_cast<double>(bytes) / bytes_per_second_));
  return std::max(cpu_paid_at_, io_paid_at_);
}

Meter::Meter(Budget* budget, std::chrono::milliseconds credit, std::stop_token stop)
    : budget_(budget),
      credit_(credit),
      stop_(std::move(stop)),
      spent_(ThreadCpuTime()),
      taken_(spent_) {}

void Meter::Spend(size_t bytes) {
  if (budget_ == nullptr) return;
  const Budget::Time now = std::chrono::steady_clock::now();
  const nanoseconds before = std::exchange(spent_, ThreadCpuTime());
  const Budget::Time resume = budget_->Charge(now, spent_ - before, bytes) - credit_;
  if (resume > now + kShortestWait) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop_, resume, [] { return false; });
  }
  if (stop_.stop_requested()) throw Error(ErrorKind::kUnavailable, "the server is stopping");
}

std::chrono::microseconds Meter::TakeCpuTime() {
  const nanoseconds before = std::exchange(taken_, ThreadCpuTime());
  return std::chrono::round<std::chrono::microseconds>(taken_ - before);
}

}  // namespace weir::optimizer
