#include "objects/backoff.h"

#include <thread>

#include "base/logging.h"
#include "base/uuid.h"

namespace weir::objects {
namespace {

using namespace std::chrono_literals;

// The pauses add up to between 1.6 and 3.2 seconds.
constexpr int kAttempts = 8;
constexpr std::chrono::microseconds kFirstPause = 25ms;

// Lets one attempt stall, but not two.
constexpr auto kPatience = 15s;

}  // namespace

bool Backoff::AwaitRetry(int attempt, Time first_began, std::string_view cause) {
  if (away_) return false;
  if (attempt >= kAttempts || std::chrono::steady_clock::now() - first_began > kPatience) {
    if (!away_.exchange(true)) LogWarning("{} is away: {}", server_, cause);
    return false;
  }
  LogDebug("asking {} again: {}", server_, cause);
  const auto half = kFirstPause * (1 << (attempt - 1)) / 2;
  std::this_thread::sleep_for(half + std::chrono::microseconds(RandomBits() % half.count()));
  return true;
}

void Backoff::NoteAnswer() {
  if (away_.exchange(false)) LogInfo("{} is back", server_);
}

}  // namespace weir::objects
