// All that the coordinator keeps of one transactional id.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "queue/offsets.h"
#include "queue/types.h"

namespace weir::queue {

struct Producer {
  ProducerId id{-1};
  int16_t epoch = -1;

  bool operator==(const Producer&) const = default;

  // With an id that no idempotent producer has: theirs are versions, and this is above them all.
  static Producer NewTransactional();

  // The next epoch, or a new id once the epochs run out. The last is kept for fencing markers.
  Producer Bumped() const;
};

struct TransactionState {
  // Stored, so the numbers never change.
  enum class Phase : uint8_t { kEmpty = 0, kOngoing = 1, kCommitted = 2, kAborted = 3 };

  Producer producer;

  // What the same client was before its epoch was last raised. It may not have heard of that.
  Producer previous;

  std::chrono::milliseconds timeout{};
  Phase phase = Phase::kEmpty;
  Timestamp since;  // When the phase began.

  // Of the ongoing transaction.
  std::set<TopicPartition> partitions;
  std::map<std::string, GroupOffsets> offsets;  // By group.

  // Does nothing if it is ongoing.
  void Begin(Timestamp now);
  void End(Phase outcome, Timestamp now);

  std::string Serialize() const;
  static TransactionState Parse(std::string_view bytes);
};

}  // namespace weir::queue
