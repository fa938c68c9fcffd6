// Cuts the bytes of one connection into requests.
//
// Memory is taken as bytes arrive and never for what is merely announced, so a client that stalls
// holds little. Not thread-safe.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/memory_budget.h"
#include "base/units.h"

namespace weir::kafka {

// A request without its length, and what was reserved for it.
struct RequestFrame {
  Buffer bytes;
  std::vector<Reservation> memory;
};

class Inbox {
 public:
  // See Broker.
  Inbox(MemoryBudget& memory, MemoryBudget& overdraft, size_t max_request_bytes);

  // The next request, if all of it is here. Throws as soon as it shows a size or an API that is not
  // served.
  std::optional<RequestFrame> Take();

  // Where to read to, once Take() has given nothing. Empty while memory is short.
  std::span<char> Space(size_t available_bytes);
  void Received(size_t bytes);

  // Whether Space() is about to take memory, and so has a use for its argument.
  bool full() const { return large_ && large_->filled == large_->capacity; }

 private:
  static constexpr size_t kSmallBytes = 8_KiB;

  // A request that does not fit in `small_`.
  struct Large {
    size_t size = 0;
    size_t filled = 0;
    size_t capacity = 0;
    std::shared_ptr<char[]> bytes;
    std::vector<Reservation> memory;
    bool overdrawn = false;
  };

  std::optional<RequestFrame> TakeSmall();
  bool Grow(size_t available_bytes);

  MemoryBudget& memory_;
  MemoryBudget& overdraft_;
  const size_t max_request_bytes_;

  std::array<char, kSmallBytes> small_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::optional<Large> large_;
};

}  // namespace weir::kafka
