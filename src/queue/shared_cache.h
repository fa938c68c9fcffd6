// Keeps the values that were used last, up to a number of bytes, and makes each only once however
// many threads ask for it at the same time.
//
// The newest value is kept even if it alone is over the limit. Thread-safe.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

namespace weir::queue {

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
      entries_.splice(entries_.begin(), entries_, found->second);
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

 private:
  static constexpr size_t kEntryOverheadBytes = 512;

  struct Entry {
    Key key;
    Pointer value;
    size_t bytes = 0;
  };

  void Finish(const Key& key, const Pointer& value) {
    const std::scoped_lock lock(mutex_);
    making_.erase(key);
    made_.notify_all();
    if (value == nullptr) return;
    entries_.push_front({key, value, value->bytes() + kEntryOverheadBytes});
    index_.emplace(key, entries_.begin());
    used_bytes_ += entries_.front().bytes;
    for (; used_bytes_ > limit_bytes_ && entries_.size() > 1; entries_.pop_back()) {
      used_bytes_ -= entries_.back().bytes;
      index_.erase(entries_.back().key);
    }
  }

  const size_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable made_;
  std::set<Key> making_;
  std::list<Entry> entries_;  // The last used first.
  std::map<Key, typename std::list<Entry>::iterator> index_;
  size_t used_bytes_ = 0;
};

}  // namespace weir::queue
