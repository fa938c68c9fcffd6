// A limit on the bytes that one kind of work may hold, shared in the order they were asked for.
//
// A request larger than the whole limit is granted once nothing else is held, so it waits but never
// starves. Thread-safe. The budget outlives its reservations.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace weir {

class MemoryBudget;

// Gives its bytes back when destroyed.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept
      : budget_(std::exchange(other.budget_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation();

  size_t bytes() const { return bytes_; }

  // Moves up to `bytes` of this reservation into a new one.
  Reservation Split(size_t bytes);

 private:
  friend class MemoryBudget;
  Reservation(MemoryBudget* budget, size_t bytes) : budget_(budget), bytes_(bytes) {}

  MemoryBudget* budget_ = nullptr;
  size_t bytes_ = 0;
};

class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // Waits for room.
  Reservation Reserve(size_t bytes);

  // Calls `granted` once there is room: now, or on the thread that makes it. That thread may hold
  // locks of its own, so `granted` should only hand the reservation on.
  void Reserve(size_t bytes, std::function<void(Reservation)> granted);

  std::optional<Reservation> TryReserve(size_t bytes);

  // Counts memory that is already taken, even past the limit.
  Reservation Charge(size_t bytes);

  size_t limit_bytes() const { return limit_bytes_; }
  size_t used_bytes() const;

 private:
  friend class Reservation;

  struct Waiter {
    size_t bytes;
    std::function<void(Reservation)> granted;
  };

  bool Fits(size_t bytes) const { return used_bytes_ == 0 || used_bytes_ + bytes <= limit_bytes_; }
  void Release(size_t bytes);

  const size_t limit_bytes_;
  mutable std::mutex mutex_;
  size_t used_bytes_ = 0;
  std::deque<Waiter> waiters_;
};

}  // namespace weir
