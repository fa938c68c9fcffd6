// Invents the clicks of a web shop, as JSON objects that average 213 bytes.
//
// A seed gives the same bytes on every machine. Visits overlap in time, a few products get most of
// the traffic, and only purchases have an amount, so the data compresses and filters as real data
// do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::cli {

class ClickEvents {
 public:
  explicit ClickEvents(uint64_t seed);

  // Lasts until the next call.
  std::string_view Next();

 private:
  struct Visit {
    uint32_t user_id = 0;
    uint32_t session = 0;
    std::string_view referrer;
    std::string_view country;
    std::string_view device;
  };

  uint32_t Random();
  uint32_t Below(uint32_t bound);

  // Favours small numbers.
  uint32_t Skewed(uint32_t bound);

  Visit NewVisit();
  void AdvanceTime();

  uint64_t random_state_;
  uint64_t event_id_ = 0;
  int64_t time_ms_;
  std::string second_;  // `time_ms_` to the second, as text.
  std::array<Visit, 1024> visits_;
  std::array<char, 512> text_{};
};

}  // namespace weir::cli
