#include "queue/subscriptions/subscriptions.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "queue/lag.h"
#include "queue/pulsar_names.h"
#include "queue/subscriptions/home.h"
#include "support/errors.h"
#include "table/transaction.h"
#include "test_queue.h"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Offsets = std::vector<int64_t>;

OffsetRange Only(int64_t offset) { return {Offset(offset), Offset(offset + 1)}; }

void Saved(const std::function<void(OnSaved)>& start) {
  EXPECT_EQ("", Await<std::string>([&](const auto& done) {
              start([done](const Error* error) { done(error != nullptr ? error->what() : ""); });
            }));
}

std::vector<test::Produced> PulsarBatch(int32_t size, int64_t deliver_at_ms = 0,
                                        size_t padding = 0) {
  std::vector<test::Produced> batch;
  for (int32_t index = 0; index < size; ++index) {
    const Envelope envelope{
        .batch_index = index, .batch_size = size, .producer = "p", .deliver_at_ms = deliver_at_ms};
    batch.push_back(
        {.value = fmt::format(R"({{"n":{},"pad":"{}"}})", index, std::string(padding, 'x')),
         .headers = {{"color", "red"}, {std::string(kEnvelopeHeader), envelope.Serialize()}}});
  }
  return batch;
}

class SubscriptionsTest : public testing::Test, public test::TestQueue {
 protected:
  ~SubscriptionsTest() override { consumer.reset(); }

  void Subscribe(SubscriptionType type = SubscriptionType::kShared, bool durable = true) {
    consumer = queue->pulsar().Enter()->subscriptions.Subscribe(
        {.id = id, .durable = durable, .start = Offset(), .consumer = {type}},
        {.deliver = [this](Delivery delivery) { Receive(std::move(delivery)); },
         .on_detached = [this] { detached = true; }});
    consumer->AddPermits(1'000'000);
  }

  void Receive(Delivery delivery) {
    for (const MessageEntry& entry : delivery.entries) {
      entry_sizes.push_back(entry.offsets.size());
      for (const Message& message : entry.messages) received.push_back(message.offset.value());
    }
    if (stalled) tickets.push_back(std::move(delivery.ticket));
  }

  // All that comes until the subscriptions are idle.
  Offsets Take() {
    queue->Maintain();
    return std::exchange(received, {});
  }

  void Crash() {
    consumer.reset();
    Restart();
    received.clear();
  }

  void Acknowledge(const OffsetRanges& ranges) {
    Saved([&](const OnSaved& done) { consumer->Acknowledge(ranges, done); });
  }

  void DeleteRow(int64_t offset) {
    table::Transaction transaction(store());
    const std::vector rows = {table::MakeRowId(topic.partition, Offset(offset))};
    transaction.Delete(TableOf(topic), rows);
    transaction.Commit();
  }

  OwnedTransaction Begin() {
    const auto begun = Await<TransactionId>(
        [&](const auto& done) { queue->pulsar().Enter()->transactions.Begin("ann", 1min, done); });
    return {begun, "ann"};
  }

  void ProduceIn(const OwnedTransaction& transaction, TopicPartition to) {
    Await<log::AppendOutcome>([&](const auto& done) {
      auto batch = test::ParseBatch(test::WireOf(PulsarBatch(2)));
      queue->pulsar().Enter()->transactions.Append(
          transaction, {table::RecordsEntry(to.table, to.partition, {std::move(batch)})}, done);
    });
  }

  void AcknowledgeIn(const OwnedTransaction& transaction, int64_t offset) {
    Saved([&](const OnSaved& done) {
      queue->pulsar().Enter()->transactions.Acknowledge(transaction, id, {Only(offset)}, false,
                                                        done);
    });
  }

  void End(const OwnedTransaction& transaction, bool commit) {
    Saved([&](const OnSaved& done) {
      queue->pulsar().Enter()->transactions.End(transaction, commit, done);
    });
  }

  const TopicPartition topic = Create("t");
  const SubscriptionId id{topic, "my/sub"};
  std::unique_ptr<Consumer> consumer;
  Offsets received;
  Offsets entry_sizes;
  bool detached = false;
  bool stalled = false;
  std::vector<std::shared_ptr<void>> tickets;
};

TEST(PulsarName, MapsToATopicAndBack) {
  EXPECT_EQ(PulsarName::Parse("t").ToString(), "persistent://public/default/t");
  EXPECT_EQ(PulsarName::Parse("persistent://public/shop/t-partition-3").topic(), "shop.t");
  EXPECT_EQ(PulsarName::Parse("acme/prod/t-partition-03").topic(), "acme_prod.t-partition-03");
  EXPECT_EQ(PulsarName::In("acme/prod", "acme_prod.t").value().local, "t");
  EXPECT_FALSE(PulsarName::In("acme/prod", "t"));
  for (const char* name :
       {"", "a/b", "persistent://t", "a//t", "a/b/c/d", "non-persistent://a/b/c"}) {
    EXPECT_THROW(PulsarName::Parse(name), Error) << name;
  }
}

TEST_F(SubscriptionsTest, OtherConsumersNeverSeeAnEnvelope) {
  Produce(topic, PulsarBatch(2));
  for (int pass = 0; pass < 3; ++pass) {
    const test::Messages read = ReadAll(topic);
    ASSERT_EQ(read.size(), 2);
    EXPECT_THAT(read[1].second.headers, ElementsAre(testing::Pair("color", "red")));
    const EntryWindow window = ReadEntries(*queue, topic, Offset(1), 1_MiB, Effort::kAny).value();
    EXPECT_EQ(window.entries.at(0).messages.at(1).envelope.value().producer, "p");
    if (pass == 1) store().Checkpoint();
    Crash();
  }
}

TEST_F(SubscriptionsTest, ExactlyWhatWasNotAcknowledgedComesAgain) {
  std::mt19937_64 random(7);
  std::set<int64_t> unacked;
  for (int round = 0; round < 8; ++round) {
    const auto size = static_cast<int32_t>(1 + (random() % 9));
    const Offset first = Produce(topic, PulsarBatch(size));
    for (int32_t i = 0; i < size; ++i) unacked.insert(first.value() + i);
    Subscribe(static_cast<SubscriptionType>(round % 4));
    const Offsets given = Take();
    ASSERT_THAT(given, testing::ElementsAreArray(unacked)) << "round " << round;
    for (const int64_t offset : given) {
      if (random() % 2 == 0) continue;
      Acknowledge({Only(offset)});
      unacked.erase(offset);
    }
    if (round % 3 == 0) store().Checkpoint();
    Crash();
  }
  EXPECT_EQ(ListLags(*queue).at(0).lag(), std::ssize(unacked));
}

TEST_F(SubscriptionsTest, ABatchIsOneEntryHoweverReadsCutIt) {
  for (int i = 0; i < 3; ++i) Produce(topic, PulsarBatch(20, 0, 20_KiB));
  store().Checkpoint();
  Crash();
  Subscribe();
  EXPECT_EQ(Take().size(), 60);
  EXPECT_THAT(entry_sizes, ElementsAre(20, 20, 20));
  EXPECT_EQ(FindLastMessage(*queue, topic).value().entry.first, Offset(40));
}

TEST_F(SubscriptionsTest, AnEnvelopeCannotMakeAReadOfAnySize) {
  constexpr int32_t kCount = 16;
  for (const test::Produced& message : PulsarBatch(kCount, 0, 3_MiB)) Produce(topic, {message});
  for (const Offset from : {Offset(0), Offset(kCount - 1)}) {
    const EntryWindow window = ReadEntries(*queue, topic, from, 1, Effort::kAny).value();
    EXPECT_EQ(window.entries.at(0).offsets, Only(from.value()));
    EXPECT_LT(window.entries.size(), kCount);
  }
}

TEST_F(SubscriptionsTest, APartitionThatIsAddedLaterIsReadFromItsStart) {
  const auto start_of = [&](int32_t partition, const char* name) {
    return queue->pulsar()
        .Enter()
        ->subscriptions.Subscribe({.id = {{topic.table, PartitionId(partition)}, name}}, {})
        ->first_unacked();
  };
  start_of(0, "early");
  Crash();
  GrowTopic(store(), TableOf(topic), 2, false);
  Produce({topic.table, PartitionId(1)}, PulsarBatch(3));
  start_of(0, "late");
  EXPECT_EQ(start_of(1, "early"), Offset(0));
  EXPECT_EQ(start_of(1, "late"), Offset(3));
}

TEST_F(SubscriptionsTest, ASeekToTheLatestDoesNotSplitATransaction) {
  Produce(topic, PulsarBatch(1));
  queue->pulsar().Enter()->subscriptions.Create(id, Offset());
  const OwnedTransaction transaction = Begin();
  ProduceIn(transaction, topic);
  queue->pulsar().Enter()->subscriptions.Seek(id, Offset::Max());
  ProduceIn(transaction, topic);
  End(transaction, true);
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(1, 2, 3, 4));
}

TEST_F(SubscriptionsTest, GapsDoNotHoldTheCursorBack) {
  Produce(topic, PulsarBatch(2));
  Produce(topic, PulsarBatch(3));
  const OwnedTransaction aborted = Begin();
  ProduceIn(aborted, topic);
  End(aborted, false);
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(0, 1, 2, 3, 4));

  queue->Truncate(topic, Offset(2));
  DeleteRow(3);
  entry_sizes.clear();
  consumer->RedeliverAll(std::nullopt);
  EXPECT_THAT(Take(), ElementsAre(2, 4));
  EXPECT_THAT(entry_sizes, ElementsAre(1, 1));
  Acknowledge({Only(2), Only(4)});
  EXPECT_EQ(consumer->first_unacked(), Offset(8));
  EXPECT_EQ(FindLastMessage(*queue, topic).value().offset, Offset(4));
}

TEST_F(SubscriptionsTest, WhatIsNotYetProducedCannotBeAcknowledged) {
  Subscribe();
  Acknowledge({Before(Offset::Max())});
  Produce(topic, PulsarBatch(1));
  EXPECT_THAT(Take(), ElementsAre(0));
}

TEST_F(SubscriptionsTest, ADelayOutlastsARestart) {
  Produce(topic, PulsarBatch(1, ToMillis(disk.clock.Now() + 1h)));
  Produce(topic, PulsarBatch(1));
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(1));
  Acknowledge({Only(1)});
  Crash();
  Subscribe();
  EXPECT_THAT(Take(), IsEmpty());
  disk.clock.Advance(1h);
  EXPECT_THAT(Take(), ElementsAre(0));
}

TEST_F(SubscriptionsTest, AConsumerThatDoesNotReadIsGivenLittle) {
  for (int i = 0; i < 40; ++i) Produce(topic, PulsarBatch(1, 0, 100_KiB));
  stalled = true;
  Subscribe();
  EXPECT_EQ(Take().size(), 11);
  stalled = false;
  std::exchange(tickets, {}).clear();
  EXPECT_EQ(Take().size(), 29);
}

TEST_F(SubscriptionsTest, ASeekIsDurableAndLateAcknowledgementsDoNotUndoIt) {
  Produce(topic, PulsarBatch(4));
  Subscribe();
  Take();
  Acknowledge({Before(Offset(4))});
  Saved([&](const OnSaved& done) { consumer->Seek(Offset(1), done); });
  consumer->Acknowledge({Before(Offset(4))});
  Take();
  EXPECT_TRUE(detached);
  Crash();
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(1, 2, 3));
}

TEST_F(SubscriptionsTest, SkippingLeavesNoPartOfABatch) {
  for (int i = 0; i < 3; ++i) Produce(topic, PulsarBatch(2));
  queue->pulsar().Enter()->subscriptions.Create(id, Offset());
  queue->pulsar().Enter()->subscriptions.Skip(id, 3);
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(4, 5));
}

TEST_F(SubscriptionsTest, ABatchThatFitsNoFrameIsNeverAnEntry) {
  Produce(topic, PulsarBatch(2, 0, 3_MiB));
  queue->pulsar().Enter()->subscriptions.Create(id, Offset(1));
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(1));
  EXPECT_THAT(entry_sizes, ElementsAre(1));
}

TEST_F(SubscriptionsTest, LeavesNoStateBehind) {
  Subscribe(SubscriptionType::kExclusive, false);
  EXPECT_THAT(store().ListState("queue/cursor/"), IsEmpty());
  consumer.reset();
  EXPECT_THAT(queue->pulsar().Enter()->subscriptions.List(), IsEmpty());

  Subscribe();
  EXPECT_THAT([&] { queue->pulsar().Enter()->subscriptions.Delete(id, false); },
              test::Fails(ErrorKind::kConflict, "connected consumers"));
  Saved([&](const OnSaved& done) { consumer->Unsubscribe(false, done); });
  EXPECT_THAT(store().ListState("queue/cursor/"), IsEmpty());

  Subscribe();
  DeleteTopic(store(), TableOf(topic));
  Take();
  EXPECT_TRUE(detached);
  EXPECT_EQ(store().ListState("queue/cursor/").size(), 1);  // It may yet be brought back.
  disk.clock.Advance(std::chrono::days(60));
  store().Maintain();
  Take();
  EXPECT_THAT(store().ListState("queue/cursor/"), IsEmpty());
}

TEST_F(SubscriptionsTest, ATransactionTakesEffectWholeThroughRestarts) {
  const TopicPartition out = Create("out");
  Produce(topic, PulsarBatch(3));
  Subscribe();
  Take();
  const OwnedTransaction transaction = Begin();
  AcknowledgeIn(transaction, 1);
  ProduceIn(transaction, out);
  store().Checkpoint();
  Crash();

  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(0, 2));
  EXPECT_THAT(ReadAll(out), IsEmpty());
  EXPECT_THAT([&] { AcknowledgeIn(Begin(), 1); }, test::Fails(ErrorKind::kConflict, "another"));
  EXPECT_THAT([&] { End({transaction.id, "bob"}, true); },
              test::Fails(ErrorKind::kNotFound, "no transaction"));
  const auto before_commit = store().ListState("queue/");
  End(transaction, true);
  Take();

  // As if the power had failed between the commit and the cursor's write.
  for (const auto& [key, value] : before_commit) {
    if (!key.starts_with("queue/message-transaction/"))
      store().Commit({table::StateEntry(key, value)});
  }
  Crash();
  Subscribe();
  EXPECT_THAT(Take(), ElementsAre(0, 2));
  EXPECT_EQ(consumer->subscription_stats().backlog, 2);
  EXPECT_EQ(ReadAll(out).size(), 2);
  End(transaction, true);
  EXPECT_THAT([&] { End(transaction, false); }, test::Fails(ErrorKind::kConflict, "committed"));

  for (int round = 0; round < 2; ++round) {
    disk.clock.Advance(1h);
    Take();
  }
  EXPECT_THAT(store().ListState("queue/message-"), IsEmpty());
}

TEST_F(SubscriptionsTest, ATransactionWhoseTimeIsUpGivesItsMessagesBack) {
  Produce(topic, PulsarBatch(1));
  Subscribe();
  Take();
  const OwnedTransaction transaction = Begin();
  AcknowledgeIn(transaction, 0);
  ProduceIn(transaction, topic);
  Produce(topic, PulsarBatch(1));
  EXPECT_THAT(Take(), IsEmpty());
  disk.clock.Advance(2min);
  EXPECT_THAT(Take(), testing::UnorderedElementsAre(0, 3));
  EXPECT_THAT([&] { ProduceIn(transaction, topic); }, test::Fails(ErrorKind::kConflict, "aborted"));
}

}  // namespace
}  // namespace weir::queue
