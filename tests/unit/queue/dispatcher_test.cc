#include "queue/subscriptions/dispatcher.h"

#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <set>

#include "support/errors.h"

namespace weir::queue {
namespace {

using enum SubscriptionType;
using testing::ElementsAre;
using testing::IsEmpty;

OffsetRange One(int64_t offset) { return {Offset(offset), Offset(offset + 1)}; }

// A dispatcher on a partition that is only a list.
struct Bench {
  explicit Bench(const SubscriptionLimits& limits = {}) : dispatcher(limits, kExclusive, {}) {}

  void Produce(const std::string& key = "k", int messages = 1, int64_t due_ms = 0) {
    MessageEntry& entry = log.emplace_back(OffsetRange{end, end + messages}, messages > 1);
    const std::string_view kept = keys.emplace_back(key);
    for (; end < entry.offsets.end; ++end) {
      entry.messages.push_back({end, {.key = kept}, Envelope{.deliver_at_ms = due_ms}});
    }
  }

  MemberId Join(const ConsumerOptions& options, int64_t permits = 1000) {
    const MemberId id = dispatcher.Join(options, std::nullopt);
    dispatcher.AddPermits(id, permits);
    return id;
  }

  // Nothing if the dispatcher wants nothing that is there.
  std::optional<std::pair<EntryWindow, Offset>> Read() {
    const Offset from = dispatcher.Wanted(now_ms).value_or(end);
    if (from >= end) return std::nullopt;
    EntryWindow window{.covered = {from, end}};
    for (const MessageEntry& entry : log) {
      if (entry.offsets.end <= from) continue;
      window.covered.first = std::min(window.covered.first, entry.offsets.first);
      if (window.entries.size() == 8) {
        window.covered.end = entry.offsets.first;
        break;
      }
      window.entries.push_back(entry);
    }
    return std::pair(std::move(window), from);
  }

  Handouts Offer(const std::pair<EntryWindow, Offset>& read) {
    dispatcher.AcknowledgeGaps(read.first);
    Handouts handouts = dispatcher.Offer(read.first, read.second, now_ms);
    for (const auto& [member, handout] : handouts) dispatcher.Sent(member, handout.bytes);
    return handouts;
  }

  // The offsets that each member is given, until no more can be.
  std::map<MemberId, std::vector<int64_t>> Drain() {
    std::map<MemberId, std::vector<int64_t>> given;
    while (const auto read = Read()) {
      for (const auto& [member, handout] : Offer(*read)) {
        for (const MessageEntry& entry : handout.entries) {
          for (const Message& message : entry.messages) {
            given[member].push_back(message.offset.value());
          }
          redeliveries = entry.redeliveries;
        }
      }
    }
    return given;
  }

  Dispatcher dispatcher;
  std::deque<std::string> keys;
  std::vector<MessageEntry> log;
  Offset end;
  int64_t now_ms = 0;
  int32_t redeliveries = 0;  // Of the last entry that was given.
};

TEST(OffsetSet, IsASetOfOffsets) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    OffsetSet set;
    std::set<int64_t> naive;
    for (int step = 0; step < 100; ++step) {
      const auto first = static_cast<int64_t>(random() % 60);
      const auto end = first + static_cast<int64_t>(random() % 8);
      const OffsetRange range{Offset(first), Offset(end)};
      const auto inside = std::distance(naive.lower_bound(first), naive.lower_bound(end));
      ASSERT_EQ(set.Intersects(range), inside > 0);
      int64_t missing = 0;
      for (const OffsetRange part : set.Missing(range)) missing += part.size();
      ASSERT_EQ(missing, range.size() - inside);

      naive.erase(naive.lower_bound(first), naive.lower_bound(end));
      if (random() % 2 == 0) {
        set.Remove(range);
      } else {
        ASSERT_EQ(set.Add(range), missing > 0);
        for (int64_t offset = first; offset < end; ++offset) naive.insert(offset);
      }
      OffsetRanges expected;
      for (const int64_t offset : naive) {
        if (!naive.contains(offset - 1)) expected.push_back(One(offset));
        expected.back().end = Offset(offset + 1);
      }
      std::string bytes;
      ByteWriter out(bytes);
      set.WriteTo(out);
      ByteReader in(bytes);
      ASSERT_TRUE(OffsetSet::ReadFrom(in).ranges() == expected) << "seed " << seed;
      ASSERT_EQ(set.range_count(), expected.size());
    }
  }
}

TEST(Dispatcher, HashesKeysAsPulsarDoes) {
  // MurmurHash3's published values are 0x248bfa47 and 0x2e4ff723.
  EXPECT_EQ(KeyHash("hello"), 0xfa47);
  EXPECT_EQ(KeyHash("The quick brown fox jumps over the lazy dog"), 0xf723);
}

TEST(Dispatcher, RefusesConsumersThatDoNotFit) {
  Bench exclusive;
  exclusive.Join({});
  EXPECT_THAT([&] { exclusive.Join({}); }, test::Fails(ErrorKind::kConflict, "exclusive"));
  EXPECT_THAT([&] { exclusive.Join({kShared}); }, test::Fails(ErrorKind::kConflict, "in use as"));

  Bench sticky({.max_consumers = 2});
  const auto join = [&](int32_t first, int32_t last) {
    return
        [&, first, last] { sticky.Join({.type = kKeyShared, .sticky_ranges = {{first, last}}}); };
  };
  join(10, 20)();
  EXPECT_THAT(join(20, 30), test::Fails(ErrorKind::kConflict, "overlaps"));
  EXPECT_THAT(join(0, 65'536), test::Fails(ErrorKind::kConflict, "within 0 to 65535"));
  EXPECT_THAT([&] { sticky.Join({kKeyShared}); }, test::Fails(ErrorKind::kConflict, "policy"));
  join(21, 30)();
  EXPECT_THAT(join(31, 40), test::Fails(ErrorKind::kOverLimit, "2 consumers"));
}

TEST(Dispatcher, SharedConsumersTakeTurnsWithinTheirPriority) {
  Bench bench;
  const MemberId spare = bench.Join({.type = kShared, .priority = 1});
  const MemberId a = bench.Join({kShared}, 2);
  const MemberId b = bench.Join({kShared}, 2);
  for (int i = 0; i < 6; ++i) bench.Produce();
  auto given = bench.Drain();
  EXPECT_THAT(given[a], ElementsAre(0, 2));
  EXPECT_THAT(given[b], ElementsAre(1, 3));
  EXPECT_THAT(given[spare], ElementsAre(4, 5));
}

TEST(Dispatcher, GivesBackOnlyTheRestOfABatchAndCountsThat) {
  Bench bench;
  const MemberId member = bench.Join({kShared});
  bench.Produce("k", 3);
  bench.Drain();
  bench.dispatcher.Acknowledge(One(0));
  bench.dispatcher.Acknowledge(One(2));
  for (int count = 1; count <= 2; ++count) {
    bench.dispatcher.Redeliver(member, {One(1)}, std::nullopt);
    EXPECT_THAT(bench.Drain()[member], ElementsAre(1));
    EXPECT_EQ(bench.redeliveries, count);
  }
}

TEST(Dispatcher, FailoverSpreadsPartitionsByName) {
  for (int32_t partition = 0; partition < 4; ++partition) {
    Members members({});
    const MemberId b = members.Add({.type = kFailover, .name = "b"}, PartitionId(partition));
    const MemberId a = members.Add({.type = kFailover, .name = "a"}, PartitionId(partition));
    members.Add({.type = kFailover, .name = "0", .priority = 1}, PartitionId(partition));
    EXPECT_EQ(members.active(), partition % 2 == 0 ? a : b);
  }
}

TEST(Dispatcher, AKeyThatNoRangeHasWaitsWithoutHoldingOthersUp) {
  Bench bench;
  const auto only = [](const char* key) {
    return ConsumerOptions{.type = kKeyShared, .sticky_ranges = {{KeyHash(key), KeyHash(key)}}};
  };
  for (const char* key : {"a", "b", "a", "b"}) bench.Produce(key);
  const MemberId b = bench.Join(only("b"));
  EXPECT_THAT(bench.Drain()[b], ElementsAre(1, 3));
  const MemberId a = bench.Join(only("a"));
  EXPECT_THAT(bench.Drain()[a], ElementsAre(0, 2));
}

TEST(Dispatcher, StopsAtItsLimitsAndGoesOnOnceThereIsRoom) {
  Bench unacked({.max_unacked_per_consumer = 3});
  Bench holes({.max_unacked_entries = 4, .max_holes = 2});
  for (int i = 0; i < 20; ++i) unacked.Produce();
  const MemberId member = unacked.Join({kShared});
  EXPECT_THAT(unacked.Drain()[member], ElementsAre(0, 1, 2));
  unacked.dispatcher.Acknowledge(One(1));
  EXPECT_THAT(unacked.Drain()[member], ElementsAre(3));

  for (int i = 0; i < 4; ++i) holes.Produce();
  const MemberId skipper = holes.Join({});
  holes.Drain();
  holes.dispatcher.Acknowledge(One(1));
  holes.dispatcher.Acknowledge(One(3));
  holes.Produce();
  EXPECT_THAT(holes.Drain(), IsEmpty());
  holes.dispatcher.Redeliver(skipper, {}, std::nullopt);
  EXPECT_THAT(holes.Drain()[skipper], ElementsAre(0, 2));
  holes.dispatcher.Acknowledge(One(0));
  EXPECT_THAT(holes.Drain()[skipper], ElementsAre(4));

  for (int64_t at = 10; at < 20; at += 2) holes.dispatcher.Acknowledge(One(at));
  EXPECT_FALSE(holes.dispatcher.MayAcknowledge(One(30)));
  EXPECT_TRUE(holes.dispatcher.MayAcknowledge(One(11)));
}

TEST(Dispatcher, HoldsLittleWhileTheServerIsCrowded) {
  Bench bench;
  for (int i = 0; i < 1010; ++i) bench.Produce();
  const MemberId member = bench.Join({kShared}, 2000);
  bench.dispatcher.set_crowded(true);
  EXPECT_EQ(bench.Drain()[member].size(), 1000);
  bench.dispatcher.set_crowded(false);
  EXPECT_EQ(bench.Drain()[member].size(), 10);
}

TEST(Dispatcher, DelaysAreExactThoughItsMemoryOfThemIsBounded) {
  Bench bench({.max_delayed_runs = 8});
  const MemberId member = bench.Join({kShared});
  constexpr int64_t kCount = 101;
  for (int64_t i = 0; i < kCount; ++i) bench.Produce("k", 1, 1 + (i * 37 % kCount));
  EXPECT_THAT(bench.Drain(), IsEmpty());
  for (bench.now_ms = 1; bench.now_ms <= kCount; ++bench.now_ms) {
    const std::vector<int64_t> given = bench.Drain()[member];
    ASSERT_EQ(given.size(), 1);
    EXPECT_EQ(1 + (given[0] * 37 % kCount), bench.now_ms);
    EXPECT_LE(bench.dispatcher.delays().run_count(), 8);
  }
}

// Does all that clients may do, in any order and also between a read and its offer, beside a naive
// account of who holds what.
class Model {
 public:
  Model(SubscriptionType type, uint64_t seed) : type_(type), random_(seed) {}

  void Step() {
    switch (Below(12)) {
      case 0:
      case 1:
        return Produce();
      case 2:
        return Below(2) == 0 ? Join() : Leave();
      case 3:
        return bench_.dispatcher.AddPermits(AnyMember(), Below(6));
      case 4:
      case 5:
        return AcknowledgeAny();
      case 6:
        return GiveBack();
      case 7:
        bench_.now_ms += Below(20);
        return;
      case 8:
        return Transact();
      default:
        return ReadOrOffer();
    }
  }

  void Finish() {
    EndTransaction(false);
    bench_.now_ms += 1000;
    if (members_.empty()) Join();
    for (int round = 0; round < 2000 && !HasAckedAll(); ++round) {
      for (const MemberId member : members_) bench_.dispatcher.AddPermits(member, 10);
      ReadOrOffer();
      while (!held_.empty()) Acknowledge(held_.begin()->first);
    }
    EXPECT_EQ(acked_.size(), messages_.size());
    EXPECT_TRUE(HasAckedAll());
  }

 private:
  struct Facts {
    std::string key;
    int64_t due_ms = 0;
    OffsetRange entry;
  };

  int64_t Below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool Shares() const { return type_ == kShared || type_ == kKeyShared; }
  bool HasAckedAll() const { return bench_.dispatcher.acked().FirstMissing() == bench_.end; }
  MemberId AnyMember() { return members_.empty() ? MemberId() : members_[Below(members_.size())]; }
  auto AnyHeld() { return std::next(held_.begin(), Below(held_.size())); }

  void Produce() {
    const int64_t due_ms = type_ == kShared && Below(3) == 0 ? bench_.now_ms + Below(200) : 0;
    bench_.Produce(std::to_string(Below(5)), static_cast<int>(1 + Below(3)), due_ms);
    for (const Message& message : bench_.log.back().messages) {
      messages_[message.offset.value()] = {bench_.keys.back(), due_ms, bench_.log.back().offsets};
    }
    if (Below(4) == 0) bench_.end += 1 + Below(3);  // A gap.
  }

  void Join() {
    if (members_.size() < (type_ == kExclusive ? 1 : 4))
      members_.push_back(bench_.Join({type_}, 3));
  }

  void Leave() {
    const MemberId member = AnyMember();
    bench_.dispatcher.Leave(member);
    std::erase(members_, member);
    std::erase_if(held_, [&](const auto& held) { return held.second == member; });
  }

  void Acknowledge(int64_t offset) {
    bench_.dispatcher.Acknowledge(One(offset));
    acked_.insert(offset);
    held_.erase(offset);
  }

  void AcknowledgeAny() {
    if (!held_.empty()) Acknowledge(AnyHeld()->first);
  }

  void Forget(OffsetRange range) {
    held_.erase(held_.lower_bound(range.first.value()), held_.lower_bound(range.end.value()));
  }

  void GiveBack() {
    if (held_.empty()) return;
    const auto [offset, member] = *AnyHeld();
    bench_.dispatcher.Redeliver(member, {One(offset)}, std::nullopt);
    Forget(Shares() ? messages_[offset].entry : Before(bench_.end));
  }

  // An abort gives a message out after later ones of its key, so Key_Shared only commits here.
  void Transact() {
    if (Below(3) == 0) return EndTransaction(type_ == kKeyShared || Below(2) == 0);
    if (held_.empty()) return;
    const int64_t offset = AnyHeld()->first;
    bench_.dispatcher.Reserve(TransactionId(1), {One(offset)});
    reserved_.insert(offset);
  }

  void EndTransaction(bool commit) {
    commit |= type_ == kKeyShared;
    bench_.dispatcher.Settle(TransactionId(1), commit);
    for (const int64_t offset : std::exchange(reserved_, {})) {
      if (commit) acked_.insert(offset);
      const bool whole = !commit && Shares();
      Forget(whole ? messages_[offset].entry : One(offset));
    }
  }

  void ReadOrOffer() {
    if (!read_) {
      read_ = bench_.Read();
      return;
    }
    std::map<int64_t, MemberId> given;
    for (const auto& [member, handout] : bench_.Offer(*read_)) {
      for (const MessageEntry& entry : handout.entries) {
        for (const Message& message : entry.messages) {
          EXPECT_TRUE(given.emplace(message.offset.value(), member).second);
        }
      }
    }
    read_.reset();
    for (const auto& [offset, member] : given) Receive(offset, member);
  }

  void Receive(int64_t offset, MemberId member) {
    const Facts& facts = messages_.at(offset);
    EXPECT_FALSE(acked_.contains(offset) || reserved_.contains(offset)) << offset;
    EXPECT_LE(facts.due_ms, bench_.now_ms) << offset;
    EXPECT_TRUE(Shares() || member == members_.front());
    EXPECT_TRUE(held_.emplace(offset, member).second) << offset << " is held twice";
    if (type_ == kShared) return;
    for (const auto& [other, theirs] : messages_) {
      if (acked_.contains(other) || reserved_.contains(other)) continue;
      if (type_ == kKeyShared && theirs.key != facts.key) continue;
      const auto held = held_.find(other);
      const bool in_order = held == held_.end() ? other > offset : held->second == member;
      EXPECT_TRUE(in_order) << offset << " was given out in spite of " << other;
    }
  }

  const SubscriptionType type_;
  std::mt19937_64 random_;
  Bench bench_{{.max_unacked_per_consumer = 12,
                .max_unacked_entries = 20,
                .max_holes = 10,
                .max_waiting_entries = 6,
                .max_delayed_runs = 3}};
  std::optional<std::pair<EntryWindow, Offset>> read_;
  std::vector<MemberId> members_;
  std::map<int64_t, Facts> messages_;
  std::map<int64_t, MemberId> held_;
  std::set<int64_t> acked_;
  std::set<int64_t> reserved_;
};

TEST(Dispatcher, LosesNothingRepeatsNothingAndKeepsEachTypesOrder) {
  for (const SubscriptionType type : {kExclusive, kFailover, kShared, kKeyShared}) {
    for (uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", NameOf(type), seed));
      Model model(type, seed);
      for (int step = 0; step < 400 && !HasFailure(); ++step) model.Step();
      model.Finish();
    }
  }
}

}  // namespace
}  // namespace weir::queue
