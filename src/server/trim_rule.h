// When free memory goes back to the kernel. That takes a walk through the heap, and a page fault
// for each page that is used again.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

namespace weir::server {

// Its times are the CPU time of the whole process.
class TrimRule {
 public:
  using CpuTime = std::chrono::nanoseconds;

  static constexpr std::chrono::milliseconds kLookInterval{100};

  // Called once in each interval.
  bool IsDue(CpuTime now, const std::function<bool()>& is_near_limit) {
    const bool is_quiet = now - std::exchange(looked_at_, now) < kQuietCpu;
    quiet_looks_ = is_quiet ? std::min(quiet_looks_ + 1, kQuietLooksBeforeTrim) : 0;
    looks_ = std::min(looks_ + 1, kMaxLooksBetweenTrims);
    if (!is_quiet && is_near_limit()) return true;
    return now - trimmed_at_ >= kCpuBetweenTrims &&
           (quiet_looks_ == kQuietLooksBeforeTrim || looks_ == kMaxLooksBetweenTrims);
  }

  void NoteTrimmed(CpuTime now) {
    looked_at_ = trimmed_at_ = now;
    looks_ = 0;
  }

 private:
  // A look that finds less spent than this is quiet: too little to have touched much memory.
  static constexpr CpuTime kQuietCpu = kLookInterval / 20;

  // Memory that is used again each second is worth keeping.
  static constexpr int kQuietLooksBeforeTrim = 15;

  // Under work that never pauses, holes in the heap would otherwise pile up until the limit.
  static constexpr int kMaxLooksBetweenTrims = std::chrono::seconds(30) / kLookInterval;

  // Less work than this has freed too little to be worth the walk.
  static constexpr CpuTime kCpuBetweenTrims = std::chrono::milliseconds(40);

  CpuTime looked_at_{};
  CpuTime trimmed_at_{};
  int quiet_looks_ = 0;
  int looks_ = 0;  // Since the last trim.
};

}  // namespace weir::server
