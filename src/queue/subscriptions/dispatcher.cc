#include "queue/subscriptions/dispatcher.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace weir::queue {
namespace {

constexpr int64_t kMaxPermits = std::numeric_limits<int32_t>::max();

// Of unacknowledged entries, and of holes.
constexpr size_t kLimitWhenCrowded = 1000;

// What a message costs beyond its own bytes, here and in a frame.
constexpr size_t kMessageOverheadBytes = 256;

size_t BytesOf(const Message& message) {
  size_t bytes = kMessageOverheadBytes + message.record.key.value_or("").size() +
                 message.record.value.value_or("").size();
  for (const auto& [key, value] : message.record.headers) {
    bytes += key.size() + value.value_or("").size();
  }
  return bytes;
}

// A client acknowledges a batch as a whole, so all of it goes where its first key does.
int32_t KeyHashOf(const MessageEntry& entry) {
  const Message& first = entry.messages.front();
  const auto ordering_key = first.envelope ? first.envelope->ordering_key : std::nullopt;
  return KeyHash(ordering_key ? ordering_key : first.record.key);
}

int64_t DueTimeOf(const MessageEntry& entry) {
  const std::optional<Envelope>& envelope = entry.messages.front().envelope;
  return envelope ? envelope->deliver_at_ms : 0;
}

}  // namespace

Dispatcher::Dispatcher(const SubscriptionLimits& limits, SubscriptionType type, OffsetSet acked)
    : limits_(limits),
      type_(type),
      members_(limits),
      delays_(limits.max_delayed_runs),
      acked_(std::move(acked)),
      unseen_(Before(Offset::Max())),
      fresh_(acked_.End()) {}

MemberId Dispatcher::Join(const ConsumerOptions& options, std::optional<PartitionId> partition) {
  const MemberId was_active = members_.active();
  const MemberId id = members_.Add(options, partition);
  if (std::exchange(type_, options.type) != options.type || members_.active() != was_active) {
    Rewind();
  }
  return id;
}

void Dispatcher::Leave(MemberId id) {
  // Most were only fetched ahead, so this does not count towards a client's dead letters.
  unacked_.ForEachIn(Before(Offset::Max()), [&](UnackedEntry& entry) {
    if (entry.holder == id) unacked_.TakeBack(entry);
  });
  const MemberId was_active = members_.active();
  members_.Remove(id);
  if (members_.active() != was_active) Rewind();
}

void Dispatcher::AddPermits(MemberId id, int64_t messages) {
  if (Member* member = members_.Find(id)) {
    member->permits =
        std::min(member->permits + std::clamp<int64_t>(messages, 0, kMaxPermits), kMaxPermits);
  }
}

void Dispatcher::Sent(MemberId id, size_t bytes) {
  if (Member* member = members_.Find(id)) member->unsent_bytes -= bytes;
}

void Dispatcher::Redeliver(MemberId id, const OffsetRanges& ranges,
                           std::optional<uint64_t> new_epoch) {
  Member* member = members_.Find(id);
  if (member == nullptr) return;
  member->options.epoch = std::max(member->options.epoch, new_epoch.value_or(0));
  if (members_.active() == id) Rewind();
  OffsetSet merged;  // So that no entry is visited twice, however the ranges overlap.
  for (const OffsetRange range : ranges) merged.Add(range);
  for (const OffsetRange range : merged.ranges()) {
    unacked_.ForEachIn(range, [&](UnackedEntry& entry) {
      if (entry.holder != id) return;
      ++entry.redeliveries;
      unacked_.TakeBack(entry);
    });
  }
}

bool Dispatcher::Acknowledge(OffsetRange range) {
  range.first = acked_.FirstMissing(range.first);
  if (!acked_.Add(range)) return false;
  unacked_.ForEachIn(range, [&](UnackedEntry& entry) {
    if (acked_.Covers(entry.offsets)) unacked_.Erase(entry);
  });
  delays_.DropBefore(acked_.FirstMissing());
  fresh_ = std::max(fresh_, range.end);
  return true;
}

bool Dispatcher::MayAcknowledge(OffsetRange range) const {
  return holes() < limits_.max_holes + limits_.max_unacked_entries || range.first == Offset() ||
         acked_.Intersects({range.first - 1, range.end + 1});
}

bool Dispatcher::AcknowledgeGaps(const EntryWindow& window) {
  bool changed = false;
  Offset reached = window.covered.first;
  for (const MessageEntry& entry : window.entries) {
    if (reached < entry.offsets.first) changed |= Acknowledge({reached, entry.offsets.first});
    reached = entry.offsets.end;
  }
  return Acknowledge({reached, window.covered.end}) || changed;
}

void Dispatcher::CheckReservable(TransactionId transaction, const OffsetRanges& ranges,
                                 bool may_be_acked) const {
  static const OffsetSet kNone;
  const auto found = reservations_.find(transaction);
  const OffsetSet& own = found == reservations_.end() ? kNone : found->second;
  for (const OffsetRange range : ranges) {
    for (const OffsetRange part : own.Missing(range)) {
      const bool taken = reserved_.Intersects(part);
      if (!taken && (may_be_acked || !acked_.Intersects(part))) continue;
      throw SubscriptionError(
          SubscriptionFault::kTransactionConflict,
          fmt::format("a message at the offsets {} to {} is {}", part.first, part.end - 1,
                      taken ? "acknowledged in another transaction" : "already acknowledged"));
    }
  }
}

void Dispatcher::Reserve(TransactionId transaction, const OffsetRanges& ranges) {
  for (const OffsetRange range : ranges) {
    reservations_[transaction].Add(range);
    reserved_.Add(range);
  }
}

void Dispatcher::Settle(TransactionId transaction, bool commit) {
  const auto reservation = reservations_.extract(transaction);
  if (!reservation) return;
  for (const OffsetRange range : reservation.mapped().ranges()) {
    reserved_.Remove(range);
    if (commit) {
      Acknowledge(range);
      continue;
    }
    unseen_.Add(range);
    unacked_.ForEachIn(range, [&](UnackedEntry& entry) {
      if (entry.waits()) return;
      ++entry.redeliveries;
      unacked_.TakeBack(entry);
    });
  }
}

void Dispatcher::Seek(Offset next) {
  acked_ = OffsetSet(Before(next));
  fresh_ = next;
  Rewind();
}

std::optional<Offset> Dispatcher::Wanted(int64_t now_ms) {
  for (const OffsetRange due : delays_.TakeDue(now_ms)) unseen_.Add(due);
  if (!members_.AnyReady()) return std::nullopt;
  const Offset lowest =
      std::min(NextWaiting().value_or(Offset::Max()), NextUnseen().value_or(Offset::Max()));
  return lowest == Offset::Max() ? std::nullopt : std::optional(lowest);
}

Handouts Dispatcher::Offer(const EntryWindow& window, Offset from, int64_t now_ms) {
  Handouts handouts;
  auto next = std::ranges::upper_bound(window.entries, from, {},
                                       [](const MessageEntry& entry) { return entry.offsets.end; });
  for (; next != window.entries.end() && members_.AnyReady(); ++next) {
    OfferEntry(*next, now_ms, handouts);
  }
  return handouts;
}

size_t Dispatcher::holes() const { return acked_.range_count() - (acked_.Contains({}) ? 1 : 0); }

void Dispatcher::Rewind() {
  unacked_.Clear();
  delays_ = Delays(limits_.max_delayed_runs);
  unseen_ = OffsetSet(Before(Offset::Max()));
}

std::optional<Offset> Dispatcher::NextUnseen() {
  Offset next = unseen_.First().value_or(Offset::Max());
  while (acked_.Contains(next)) {
    unseen_.Remove(Before(acked_.FirstMissing(next)));
    next = unseen_.First().value_or(Offset::Max());
  }
  const auto limit = [this](size_t usual) { return crowded_ ? kLimitWhenCrowded : usual; };
  const bool full = unacked_.size() >= limit(limits_.max_unacked_entries) ||
                    unacked_.waiting().size() >= limits_.max_waiting_entries ||
                    (next >= fresh_ && holes() >= limit(limits_.max_holes));
  return full ? std::nullopt : std::optional(next);
}

std::optional<Offset> Dispatcher::NextWaiting() {
  for (const Offset first : unacked_.waiting()) {
    if (type_ == SubscriptionType::kShared || KeyOwnerFor(unacked_.At(first)) != nullptr) {
      return acked_.FirstMissing(first);
    }
  }
  return std::nullopt;
}

Member* Dispatcher::KeyOwnerFor(const UnackedEntry& entry) {
  Member* owner = members_.OwnerOf(entry.key_hash);
  if (owner == nullptr || !members_.IsReady(*owner)) return nullptr;
  return owner->options.allow_out_of_order || unacked_.IsNextOfKey(entry, owner->id) ? owner
                                                                                     : nullptr;
}

void Dispatcher::OfferEntry(const MessageEntry& entry, int64_t now_ms, Handouts& handouts) {
  UnackedEntry* known = unacked_.FirstIn(entry.offsets);
  if (known != nullptr && known->offsets != entry.offsets &&
      (known->waits() || known->offsets.size() < entry.offsets.size())) {
    // A DELETE has broken a batch up, or an UPDATE has made one whole.
    unacked_.ForEachIn(entry.offsets, [this](UnackedEntry& outdated) {
      unseen_.Add(outdated.offsets);
      unacked_.Erase(outdated);
    });
    known = nullptr;
  }
  if (known == nullptr) {
    // Only the lowest is taken, so that none overtakes one that became unseen during the read.
    const Offset next = NextUnseen().value_or(Offset::Max());
    if (entry.offsets.first <= next && next < entry.offsets.end) Admit(entry, now_ms, handouts);
    return;
  }
  unseen_.Remove(entry.offsets);
  if (known->waits()) Release(entry, *known, handouts);
}

void Dispatcher::Admit(const MessageEntry& entry, int64_t now_ms, Handouts& handouts) {
  MessageEntry rest = Remainder(entry, !shares());
  unseen_.Remove(entry.offsets);
  fresh_ = std::max(fresh_, entry.offsets.end);
  if (rest.messages.empty()) return;
  if (!shares()) return Assign(std::move(rest), *members_.Find(members_.active()), handouts);
  if (DueTimeOf(entry) > now_ms) {
    return delays_.Add(entry.offsets, std::ssize(rest.messages), DueTimeOf(entry));
  }
  const int32_t key_hash = type_ == SubscriptionType::kKeyShared ? KeyHashOf(entry) : 0;
  Release(entry, unacked_.Add(entry.offsets, key_hash), handouts);
}

void Dispatcher::Release(const MessageEntry& entry, UnackedEntry& waiting, Handouts& handouts) {
  Member* member = type_ == SubscriptionType::kShared ? members_.TakeTurn() : KeyOwnerFor(waiting);
  if (member == nullptr) return;
  MessageEntry rest = Remainder(entry, false);
  // Transactions have the rest, and an abort makes it unseen.
  if (rest.messages.empty()) return unacked_.Erase(waiting);
  rest.redeliveries = waiting.redeliveries;
  unacked_.Give(waiting, *member, std::ssize(rest.messages));
  Assign(std::move(rest), *member, handouts);
}

MessageEntry Dispatcher::Remainder(const MessageEntry& entry, bool only_unseen) const {
  MessageEntry rest = entry;
  std::erase_if(rest.messages, [&](const Message& message) {
    return acked_.Contains(message.offset) || reserved_.Contains(message.offset) ||
           (only_unseen && !unseen_.Contains(message.offset));
  });
  return rest;
}

void Dispatcher::Assign(MessageEntry entry, Member& to, Handouts& handouts) {
  size_t bytes = 0;
  for (const Message& message : entry.messages) bytes += BytesOf(message);
  to.permits -= std::ssize(entry.messages);
  to.delivered += std::ssize(entry.messages);
  to.unsent_bytes += bytes;
  Handout& handout = handouts[to.id];
  handout.bytes += bytes;
  handout.entries.push_back(std::move(entry));
}

}  // namespace weir::queue
