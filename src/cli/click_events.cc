#include "cli/click_events.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>

#include <chrono>

namespace weir::cli {
namespace {

using Words = std::array<std::string_view, 8>;

constexpr Words kActions = {"view", "click", "scroll", "search", "cart", "wish", "share", "buy"};
constexpr Words kCategories = {"books", "kitchen", "garden", "shoes",
                               "toys",  "audio",   "sports", "beauty"};
constexpr Words kReferrers = {"search", "direct",  "email", "social",
                              "ads",    "partner", "video", "blog"};
constexpr Words kCountries = {"US", "IN", "DE", "BR", "GB", "JP", "FR", "NG"};
constexpr Words kDevices = {"android", "android", "iphone", "iphone",
                            "desktop", "desktop", "tablet", "tv"};

constexpr int64_t kStartMs = 1'767'225'600'000;  // 2026-01-01T00:00:00Z.
constexpr uint64_t kFirstEventId = 1'000'000'000;
constexpr uint32_t kUsers = 1'000'000;
constexpr uint32_t kProducts = 20'000;
constexpr uint32_t kClicksPerVisit = 12;

}  // namespace

ClickEvents::ClickEvents(uint64_t seed)
    : random_state_(seed), event_id_(kFirstEventId), time_ms_(kStartMs) {
  for (Visit& visit : visits_) visit = NewVisit();
}

std::string_view ClickEvents::Next() {
  Visit& visit = visits_[Below(visits_.size())];
  if (Below(kClicksPerVisit) == 0) visit = NewVisit();
  AdvanceTime();
  const std::string_view action = kActions[Skewed(kActions.size())];
  const uint32_t product = Skewed(kProducts);
  const uint32_t duration_ms = 20 + Skewed(8000);
  char* end = fmt::format_to(
      text_.data(),
      FMT_COMPILE(R"({{"ts":"{}.{:03}Z","event_id":{},"user_id":{},"session":"{:08x}",)"
                  R"("action":"{}","url":"/browse/{}/item-{}","referrer":"{}","country":"{}",)"
                  R"("device":"{}","duration_ms":{})"),
      second_, time_ms_ % 1000, event_id_++, visit.user_id, visit.session, action,
      kCategories[product % kCategories.size()], product, visit.referrer, visit.country,
      visit.device, duration_ms);
  if (action == "buy") {
    end = fmt::format_to(end, FMT_COMPILE(R"(,"amount":{}.99)"), 4 + (product * 37 % 200));
  }
  *end++ = '}';
  return {text_.data(), end};
}

// SplitMix64.
uint32_t ClickEvents::Random() {
  uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return (bits ^ (bits >> 31U)) >> 32U;
}

uint32_t ClickEvents::Below(uint32_t bound) { return (uint64_t{Random()} * bound) >> 32U; }

uint32_t ClickEvents::Skewed(uint32_t bound) { return Below(Below(bound) + 1); }

ClickEvents::Visit ClickEvents::NewVisit() {
  return {.user_id = 1 + Skewed(kUsers),
          .session = Random(),
          .referrer = kReferrers[Skewed(kReferrers.size())],
          .country = kCountries[Skewed(kCountries.size())],
          .device = kDevices[Below(kDevices.size())]};
}

void ClickEvents::AdvanceTime() {
  const int64_t last_second = time_ms_ / 1000;
  time_ms_ += Below(20);
  if (!second_.empty() && time_ms_ / 1000 == last_second) return;
  second_ =
      fmt::format("{:%FT%T}", std::chrono::sys_seconds(std::chrono::seconds(time_ms_ / 1000)));
}

}  // namespace weir::cli
