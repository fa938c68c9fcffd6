// A clock that moves only when told to.
#pragma once

#include <atomic>
#include <chrono>

#include "base/clock.h"

namespace weir::test {

class ManualClock final : public Clock {
 public:
  Timestamp Now() const override { return FromMicros(micros_); }
  void Advance(std::chrono::microseconds by) { micros_ += by.count(); }

 private:
  std::atomic<int64_t> micros_ = 1'800'000'000'000'000;
};

}  // namespace weir::test
