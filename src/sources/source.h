// What each kind of source must do to mirror another system into tables.
//
// A source keeps its position in the commits that hold its rows, so a run may end at any moment and
// the next loses and repeats nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace weir::queue {
class Queue;
}

namespace weir::registry {
class OutsideRegistry;
}

namespace weir::table {
class Transaction;
}

namespace weir::sources {

inline constexpr const char* kOwnerPrefix = "the source ";

// The parts of the server that sources write through. They outlive all sources.
struct Target {
  queue::Queue& queue;
  registry::OutsideRegistry* outside_registry = nullptr;
};

// Names are in lower case.
using OptionTexts = std::map<std::string, std::string>;

struct SourceDefinition {
  std::string name;
  std::string id;    // Random hex digits, which a later source of the same name does not share.
  std::string type;  // The word after FROM, in lower case.
  OptionTexts options;

  // The owner of its tables. They are set free when it is dropped.
  std::string owner() const { return kOwnerPrefix + name; }

  // Of its keys in the store's state. They are erased when it is dropped.
  std::string state_prefix() const { return "sources/state/" + id + "/"; }
};

// Called often, and several times a second during a wait. Throws to give up the work.
using Interruption = std::function<void()>;

enum class SourceState { kStarting, kCopying, kStreaming, kRetrying };

struct Status {
  SourceState state = SourceState::kStarting;
  std::string error;  // What ended the last run, until a later one gets further.
  std::string warning;
  std::string position;
  std::optional<int64_t> lag_bytes;
  std::optional<int64_t> lag_records;
  std::optional<Timestamp> committed_at;  // When the other system made the newest change here.
};

// Thread-safe.
class SharedStatus {
 public:
  Status Get() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

  void Update(const auto& change) {
    const std::scoped_lock lock(mutex_);
    change(status_);
  }

 private:
  mutable std::mutex mutex_;
  Status status_;
};

// No error or status of one holds a secret.
class Source {
 public:
  virtual ~Source() = default;

  // Thread-safe. The others are called one at a time.
  virtual std::string address() const = 0;

  // For CREATE SOURCE: checks all that can be checked now, and creates the tables. It changes
  // nothing in the other system.
  virtual void Prepare(table::Transaction& transaction, const Interruption& interruption) = 0;

  // Ends only by throwing.
  virtual void Run(SharedStatus& status, const Interruption& interruption) = 0;

  // For DROP SOURCE: removes what it made in the other system, or says how to.
  virtual std::optional<std::string> CleanUp(const Interruption& interruption) = 0;
};

}  // namespace weir::sources
