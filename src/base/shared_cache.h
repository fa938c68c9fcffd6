// Keeps the values that were used last, up to a number of bytes, and makes each only once however
// many threads ask for it at the same time.
//
// The newest value is kept even if it alone is over the limit. Values that have been retired get a
// small part of it, so that one long replay reuses a little memory and does not push out all else.
// Thread-safe.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

namespace weir {

// A Value has `size_t bytes() const`.
template <typename Key, typename Value>
class SharedCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit SharedCache(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // `make` runs without the lock, and may give null, which is not kept.
  template <typename Make>
  Pointer Get(const Key& key, Make make) {
    std::unique_lock lock(mutex_);
    made_.wait(lock, [&] { return !making_.contains(key); });
    if (const auto found = index_.find(key); found != index_.end()) {
      MoveTo(live_, found->second);
      return found->second->value;
    }
    making_.insert(key);
    lock.unlock();

    Pointer value;
    try {
      value = make();
    } catch (...) {
      Finish(key, nullptr);
      throw;
    }
    Finish(key, value);
    return value;
  }

  // Says that its reader is done with a value. A reader close behind may still find it.
  void Retire(const Key& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) MoveTo(retired_, found->second);
    while (retired_.bytes > limit_bytes_ / kRetiredShare && retired_.entries.size() > 1) {
      Evict(retired_);
    }
  }

 private:
  static constexpr size_t kRetiredShare = 16;
  static constexpr size_t kEntryOverheadBytes = 512;

  struct Shelf;

  struct Entry {
    Key key;
    Pointer value;
    size_t bytes = 0;
    Shelf* shelf = nullptr;
  };

  struct Shelf {
    std::list<Entry> entries;  // The last used first.
    size_t bytes = 0;
  };

  static void MoveTo(Shelf& shelf, std::list<Entry>::iterator entry) {
    Shelf& from = *std::exchange(entry->shelf, &shelf);
    from.bytes -= entry->bytes;
    shelf.bytes += entry->bytes;
    shelf.entries.splice(shelf.entries.begin(), from.entries, entry);
  }

  void Evict(Shelf& shelf) {
    shelf.bytes -= shelf.entries.back().bytes;
    index_.erase(shelf.entries.back().key);
    shelf.entries.pop_back();
  }

  void Finish(const Key& key, const Pointer& value) {
    const std::scoped_lock lock(mutex_);
    making_.erase(key);
    made_.notify_all();
    if (value == nullptr) return;
    live_.entries.push_front({key, value, value->bytes() + kEntryOverheadBytes, &live_});
    live_.bytes += live_.entries.front().bytes;
    index_.emplace(key, live_.entries.begin());
    while (live_.bytes + retired_.bytes > limit_bytes_ && index_.size() > 1) {
      Evict(retired_.entries.empty() ? live_ : retired_);
    }
  }

  const size_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable made_;
  std::set<Key> making_;
  Shelf live_;
  Shelf retired_;
  std::map<Key, typename std::list<Entry>::iterator> index_;
};

}  // namespace weir
