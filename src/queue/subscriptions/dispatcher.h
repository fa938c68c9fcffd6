// Decides which consumer of a subscription gets which message, and knows what is acknowledged.
//
// It reads and writes nothing: it says which offset it wants, and is offered the entries there.
// Every offset is acknowledged, reserved by a transaction, given out, waiting, delayed or unseen,
// so none is lost. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "queue/subscriptions/delays.h"
#include "queue/subscriptions/entries.h"
#include "queue/subscriptions/members.h"
#include "queue/subscriptions/offset_set.h"
#include "queue/subscriptions/unacked.h"

namespace weir::queue {

struct Handout {
  std::vector<MessageEntry> entries;
  size_t bytes = 0;  // Unsent, until Dispatcher::Sent().
};

using Handouts = std::map<MemberId, Handout>;

class Dispatcher {
 public:
  Dispatcher(const SubscriptionLimits& limits, SubscriptionType type, OffsetSet acked);
  Dispatcher(const Dispatcher&) = delete;

  // As Members::Add(). The rest ignore a member that has left.
  MemberId Join(const ConsumerOptions& options, std::optional<PartitionId> partition);
  void Leave(MemberId id);
  void AddPermits(MemberId id, int64_t messages);
  void Sent(MemberId id, size_t bytes);
  void Redeliver(MemberId id, const OffsetRanges& ranges, std::optional<uint64_t> new_epoch);

  // Whether any was new.
  bool Acknowledge(OffsetRange range);

  // False if it would make one more hole, when there are far too many. Those that were given out
  // may be acknowledged past the limit at which no more are.
  bool MayAcknowledge(OffsetRange range) const;

  // Of the offsets that have no message. Whether any was new.
  bool AcknowledgeGaps(const EntryWindow& window);

  // What a transaction acknowledges is reserved until it ends. The check throws
  // kTransactionConflict.
  void CheckReservable(TransactionId transaction, const OffsetRanges& ranges,
                       bool may_be_acked) const;
  void Reserve(TransactionId transaction, const OffsetRanges& ranges);
  void Settle(TransactionId transaction, bool commit);

  // Acknowledges all before `next`, and nothing else.
  void Seek(Offset next);

  // The lowest offset that it could give out now, which may be the partition's end.
  std::optional<Offset> Wanted(int64_t now_ms);

  // Takes what it can from `from` on. The window may have been read before other calls.
  Handouts Offer(const EntryWindow& window, Offset from, int64_t now_ms);

  // While the server is crowded it has far lower limits, so that only those that hold much must
  // wait.
  void set_crowded(bool crowded) { crowded_ = crowded; }
  bool crowded() const { return crowded_; }

  // What its memory grows with.
  size_t tracked() const { return unacked_.size() + holes() + delays_.run_count(); }

  SubscriptionType type() const { return type_; }
  const OffsetSet& acked() const { return acked_; }
  const Members& members() const { return members_; }
  const Delays& delays() const { return delays_; }
  size_t holes() const;

 private:
  bool shares() const {
    return type_ == SubscriptionType::kShared || type_ == SubscriptionType::kKeyShared;
  }

  void Rewind();

  // Nothing at a limit.
  std::optional<Offset> NextUnseen();
  std::optional<Offset> NextWaiting();

  // Null if the entry must wait.
  Member* KeyOwnerFor(const UnackedEntry& entry);

  void OfferEntry(const MessageEntry& entry, int64_t now_ms, Handouts& handouts);
  void Admit(const MessageEntry& entry, int64_t now_ms, Handouts& handouts);
  void Release(const MessageEntry& entry, UnackedEntry& waiting, Handouts& handouts);

  // With only the messages that may be given out.
  MessageEntry Remainder(const MessageEntry& entry, bool only_unseen) const;
  static void Assign(MessageEntry entry, Member& to, Handouts& handouts);

  const SubscriptionLimits limits_;
  SubscriptionType type_;
  bool crowded_ = false;
  Members members_;
  UnackedEntries unacked_{members_};
  Delays delays_;
  OffsetSet acked_;

  // To be read. It may also have offsets that turn out to be in another state.
  OffsetSet unseen_;
  Offset fresh_;  // None from here on was ever given out.

  std::map<TransactionId, OffsetSet> reservations_;  // No two overlap.
  OffsetSet reserved_;                               // All of them.
};

}  // namespace weir::queue
