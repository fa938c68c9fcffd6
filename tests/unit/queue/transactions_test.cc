#include "queue/transactions.h"

#include <crc32c/crc32c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.h"
#include "test_queue.h"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

codec::RecordBatch TransactionalBatch(const std::string& value, Producer producer,
                                      int32_t sequence) {
  std::string wire = test::WireOf({{value}});
  StoreBigEndian<int16_t>(&wire[21], 0x10);
  StoreBigEndian(&wire[43], producer.id.value());
  StoreBigEndian(&wire[51], producer.epoch);
  StoreBigEndian(&wire[53], sequence);
  StoreBigEndian(&wire[17], crc32c::Crc32c(&wire[21], wire.size() - 21));
  return test::ParseBatch(std::move(wire));
}

// Runs each test under both protocols, as a client of that protocol would.
class TransactionsTest : public testing::TestWithParam<TransactionProtocol> {
 protected:
  void SetUp() override { ASSERT_EQ(Init(), kNone); }

  Transactions& transactions() const { return test_.queue->transactions(); }
  bool first() const { return GetParam() == TransactionProtocol::kFirst; }

  ErrorCode Call(const std::function<void(OnProducer)>& start) {
    return test::Await<ErrorCode>([&](const auto& done) {
      start([this, done](ErrorCode error, Producer producer) {
        if (error == kNone && std::exchange(ref_.producer, producer) != producer)
          sequences_.clear();
        done(error);
      });
    });
  }

  ErrorCode Init() {
    return Call([&](const auto& done) { transactions().Init({ref_.id}, 10s, done); });
  }
  ErrorCode End(const TransactionRef& ref, bool commit) {
    return Call([&](const auto& done) { transactions().End(ref, commit, done); });
  }
  ErrorCode Add(const std::vector<TopicPartition>& partitions) {
    if (!first()) return kNone;
    return Call([&](const auto& done) { transactions().AddPartitions(ref_, partitions, done); });
  }

  void Append(TopicPartition to, const std::string& value, Producer producer) {
    const auto outcome = test::Await<log::AppendOutcome>([&](const auto& done) {
      transactions().Append(to, {TransactionalBatch(value, producer, sequences_[to])}, GetParam(),
                            done);
    });
    ASSERT_EQ(outcome.status, log::AppendStatus::kCommitted) << outcome.reason;
    ++sequences_[to];
  }

  void Send(TopicPartition to, const std::string& value) {
    ASSERT_EQ(Add({to}), kNone);
    Append(to, value, ref_.producer);
  }

  test::TestQueue test_;
  const TopicPartition t_ = test_.Create("t");
  TransactionRef ref_{.id = "writer", .protocol = GetParam()};
  std::map<TopicPartition, int32_t> sequences_;
};

TEST_P(TransactionsTest, AbortedRecordsNeverShow) {
  Send(t_, "a");
  EXPECT_EQ(End(ref_, true), kNone);
  Send(t_, "b");
  test_.store().Checkpoint();
  EXPECT_EQ(End(ref_, false), kNone);
  Send(t_, "c");
  EXPECT_EQ(End(ref_, true), kNone);

  EXPECT_EQ(test_.Show(t_), "0=a 4=c");
  test_.Restart();
  EXPECT_EQ(test_.Show(t_), "0=a 4=c");
}

TEST_P(TransactionsTest, AnOpenTransactionHoldsReadersBackAndOutlivesARestart) {
  const TopicPartition other = test_.Create("other");
  Send(t_, "open");
  Send(other, "also");
  test_.Produce(t_, {{"plain"}});
  test_.store().Checkpoint();
  test_.Restart();

  EXPECT_EQ(test_.queue->ExtentOf(t_)->stable, Offset(0));
  const ReadRequest dirty{t_, Offset(0), 1_MiB, Isolation::kReadUncommitted};
  EXPECT_THAT(test_.queue->Read(dirty, Effort::kAny)->at(0).wire.view(),
              testing::HasSubstr("open"));

  EXPECT_EQ(End(ref_, true), kNone);
  EXPECT_EQ(test_.Show(t_), "0=open 1=plain");
  EXPECT_EQ(test_.Show(other), "0=also");
}

TEST_P(TransactionsTest, ANewProducerFencesTheOldAndAbortsItsWork) {
  Send(t_, "zombie");
  const TransactionRef zombie = ref_;
  EXPECT_EQ(Init(), kNone);
  EXPECT_THAT([&] { Append(t_, "late", zombie.producer); },
              test::Fails(ErrorKind::kInvalid, "fenced"));
  EXPECT_EQ(End(zombie, true), kProducerFenced);
  Send(t_, "new");
  EXPECT_EQ(End(ref_, true), kNone);
  EXPECT_EQ(test_.Show(t_), "2=new");
}

TEST_P(TransactionsTest, IsAbortedWhenItsTimeIsUp) {
  Send(t_, "slow");
  test_.disk.clock.Advance(9s);
  test_.queue->Maintain();
  EXPECT_EQ(test_.queue->ExtentOf(t_)->stable, Offset(0));
  test_.disk.clock.Advance(1s);
  test_.queue->Maintain();
  EXPECT_EQ(test_.queue->ExtentOf(t_)->stable, Offset(2));
  EXPECT_EQ(End(ref_, true), kProducerFenced);
  EXPECT_EQ(test_.Show(t_), "");
}

TEST_P(TransactionsTest, AnEndMayBeRetriedButNothingFollowsIt) {
  Send(t_, "a");
  const TransactionRef before = ref_;
  EXPECT_EQ(End(before, true), kNone);
  EXPECT_EQ(End(before, true), kNone);
  EXPECT_EQ(End(before, false), kInvalidTxnState);
  EXPECT_THROW(Append(t_, "late", before.producer), Refusal);

  // Only the second protocol can tell a delayed end from that of the next transaction.
  Send(t_, "b");
  EXPECT_EQ(End(before, true), first() ? kNone : kProducerFenced);
}

TEST_P(TransactionsTest, OffsetsCommitWithItOrNotAtAll) {
  for (const bool commit : {false, true}) {
    ASSERT_EQ(Add({}), kNone);
    ASSERT_EQ(Call([&](const auto& done) {
                transactions().CommitOffsets(ref_, {.group = "g"}, {{t_, {Offset(7)}}}, done);
              }),
              kNone);
    test_.Restart();
    EXPECT_THAT(transactions().UnstableOffsets("g"), testing::ElementsAre(t_));
    EXPECT_FALSE(test_.queue->groups().offsets().Find("g", t_));

    EXPECT_EQ(End(ref_, commit), kNone);
    EXPECT_THAT(transactions().UnstableOffsets("g"), testing::IsEmpty());
    EXPECT_EQ(test_.queue->groups().offsets().Find("g", t_).has_value(), commit);
  }
}

INSTANTIATE_TEST_SUITE_P(Protocols, TransactionsTest,
                         testing::Values(TransactionProtocol::kFirst,
                                         TransactionProtocol::kSecond));

}  // namespace
}  // namespace weir::queue
