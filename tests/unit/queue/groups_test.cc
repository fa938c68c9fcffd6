#include "queue/groups.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "queue/lag.h"
#include "support/errors.h"
#include "test_queue.h"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

class GroupsTest : public testing::Test {
 protected:
  // What a member of the classic protocol has been told.
  struct Member {
    MemberRef ref{.group = "g"};
    std::vector<Protocol> protocols = {{"range", "topics"}};
    std::optional<JoinResult> joined;
    std::optional<SyncResult> synced;
  };

  Groups& groups() const { return test_.queue->groups(); }

  void Join(Member& member, bool two_step = false) const {
    member.joined.reset();
    groups().Join({member.ref, {}, 10s, 60s, "consumer", member.protocols, two_step},
                  [&member](JoinResult joined) {
                    member.ref.id = joined.member_id;
                    member.ref.generation = joined.generation;
                    member.joined = std::move(joined);
                  });
  }

  void Sync(Member& member, Assignments assignments = {}) const {
    member.synced.reset();
    groups().Sync(member.ref, std::move(assignments),
                  [&member](SyncResult synced) { member.synced = std::move(synced); });
  }

  void FormGroupOfTwo() {
    Join(a_);
    Join(b_);
    Join(a_);
    Sync(b_);
    ASSERT_FALSE(b_.synced);
    Sync(a_, {{a_.ref.id, "left"}, {b_.ref.id, "right"}});
    ASSERT_EQ(b_.synced.value().assignment, "right");
  }

  void Pass(std::chrono::seconds time) {
    test_.disk.clock.Advance(time);
    test_.queue->Maintain();
  }

  ErrorCode Commit(const MemberRef& member, TopicPartition id, int64_t offset) const {
    return test::Await<ErrorCode>(
        [&](const auto& done) { groups().Commit(member, {{id, {Offset(offset)}}}, done); });
  }

  HeartbeatResult Beat(const std::string& id, int32_t epoch, const Assignment& owned = {}) const {
    return groups().Heartbeat({.member = {"g", id, std::nullopt, epoch},
                               .rebalance_timeout = 20s,
                               .topics = std::vector<std::string>{"t"},
                               .owned = owned});
  }

  test::TestQueue test_;
  Member a_;
  Member b_;
};

TEST_F(GroupsTest, AJoinWaitsForEveryMemberAndOnlyTheLeaderSeesThem) {
  Join(a_, true);
  EXPECT_EQ(a_.joined->error, kMemberIdRequired);
  Join(a_, true);
  Sync(a_);
  b_.protocols = {{"sticky", ""}, {"range", ""}};
  Join(b_);
  EXPECT_FALSE(b_.joined);
  EXPECT_EQ(groups().Heartbeat(a_.ref), kRebalanceInProgress);

  const MemberRef stale = a_.ref;
  Join(a_);
  EXPECT_EQ(a_.joined->members.size(), 2);
  EXPECT_EQ(b_.joined.value().members.size(), 0);
  EXPECT_EQ(b_.joined->protocol, "range");
  EXPECT_EQ(groups().Heartbeat(stale), kIllegalGeneration);

  Member stranger{.protocols = {{"sticky", ""}}};
  Join(stranger);
  EXPECT_EQ(stranger.joined->error, kInconsistentGroupProtocol);
}

TEST_F(GroupsTest, ASilentMemberIsRemovedWhenItsSessionEnds) {
  FormGroupOfTwo();
  Pass(9s);
  EXPECT_EQ(groups().Heartbeat(b_.ref), kNone);
  Pass(1s);
  EXPECT_EQ(groups().Heartbeat(a_.ref), kUnknownMemberId);
  EXPECT_EQ(groups().Heartbeat(b_.ref), kRebalanceInProgress);
  Join(b_);
  EXPECT_EQ(b_.joined.value().leader, b_.ref.id);
}

TEST_F(GroupsTest, AMemberThatOnlyHeartbeatsCannotHoldUpEitherBarrier) {
  const auto heartbeat_for_a_minute = [&](const Member& member) {
    for (int i = 0; i < 12; ++i) {
      EXPECT_NE(groups().Heartbeat(member.ref), kUnknownMemberId);
      Pass(5s);
    }
  };
  Join(a_);
  Join(b_);
  heartbeat_for_a_minute(a_);
  EXPECT_EQ(b_.joined.value().members.size(), 1);
  heartbeat_for_a_minute(b_);
  EXPECT_EQ(groups().List().at(0).state, "Empty");
}

TEST_F(GroupsTest, AStaticMemberComesBackToItsAssignmentAndFencesItsOldSelf) {
  a_.ref.instance_id = "one";
  FormGroupOfTwo();
  Member restarted{.ref = {.group = "g", .instance_id = "one"}};
  Join(restarted);
  EXPECT_NE(restarted.joined.value().leader, restarted.ref.id);
  Sync(restarted);
  EXPECT_EQ(restarted.synced.value().assignment, "left");
  EXPECT_EQ(groups().Heartbeat(b_.ref), kNone);
  EXPECT_EQ(groups().Heartbeat(a_.ref), kFencedInstanceId);
}

TEST_F(GroupsTest, OffsetsOutliveARestartAndGoWithTheirTopic) {
  const TopicPartition id = test_.Create("t");
  test_.Produce(id, std::vector<test::Produced>(5, {"x"}));
  const MemberRef outsider{.group = std::string("a/b%\0\xff", 6)};
  EXPECT_EQ(Commit(outsider, id, 3), kNone);
  test_.store().Checkpoint();
  test_.Restart();

  const std::vector<ConsumerLag> lags = ListLags(*test_.queue);
  ASSERT_EQ(lags.size(), 1);
  EXPECT_EQ(lags[0].group, outsider.group);
  EXPECT_EQ(lags[0].lag(), 2);

  DeleteTopic(test_.store(), test_.TableOf(id));
  test_.queue->Maintain();
  EXPECT_THAT(ListLags(*test_.queue), testing::IsEmpty());
  test_.disk.clock.Advance(std::chrono::days(1));  // Until then it could be brought back.
  test_.store().Maintain();
  test_.queue->Maintain();
  EXPECT_THAT(test_.store().ListState("queue/offset/"), testing::IsEmpty());
}

TEST_F(GroupsTest, OnlyACurrentMemberCommitsForALiveGroup) {
  const TopicPartition id = test_.Create("t");
  FormGroupOfTwo();
  EXPECT_EQ(Commit(a_.ref, id, 1), kNone);
  EXPECT_EQ(Commit({.group = "g"}, id, 2), kUnknownMemberId);
  --a_.ref.generation;
  EXPECT_EQ(Commit(a_.ref, id, 3), kIllegalGeneration);
  EXPECT_EQ(groups().offsets().Find("g", id)->offset, Offset(1));
  EXPECT_THAT([&] { groups().Delete("g"); }, test::Fails(ErrorKind::kInvalid, "has members"));
}

TEST_F(GroupsTest, AConsumerGetsAPartitionOnlyOnceItsOwnerHasLetGo) {
  test_.Create("t", 2);
  const HeartbeatResult a = Beat("a", 0);
  ASSERT_EQ(a.assignment->size(), 2);
  const HeartbeatResult b = Beat("b", 0);
  EXPECT_EQ(b.assignment->size(), 0);

  const Assignment kept = Beat("a", a.epoch, *a.assignment).assignment.value();
  EXPECT_EQ(kept.size(), 1);
  EXPECT_EQ(Beat("b", b.epoch).assignment->size(), 0);
  EXPECT_EQ(Beat("a", a.epoch, kept).epoch, b.epoch);
  EXPECT_THAT(*Beat("b", b.epoch).assignment, testing::ElementsAre(testing::Ne(*kept.begin())));
  EXPECT_EQ(groups().List().at(0).state, "Stable");
  EXPECT_THAT([&] { Beat("a", a.epoch, *a.assignment); },
              test::Fails(ErrorKind::kInvalid, "epoch"));
}

TEST_F(GroupsTest, AConsumerThatDoesNotLetGoIsRemoved) {
  test_.Create("t", 2);
  const HeartbeatResult a = Beat("a", 0);
  const HeartbeatResult b = Beat("b", 0);
  Beat("a", a.epoch, *a.assignment);
  Pass(20s);
  EXPECT_EQ(Beat("b", b.epoch).assignment->size(), 2);
}

TEST(Assignors, GiveEachPartitionToOneSubscriberEvenlyAndMoveFew) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Share everything;
    size_t partitions = 0;
    for (uint8_t topic = 0; topic < 3; ++topic) {
      partitions += everything.topics[Uuid{{topic}}] = static_cast<int32_t>(1 + random() % 9);
    }
    std::vector<Share> shares(2 + random() % 5, everything);
    std::vector<Share*> members;
    members.reserve(shares.size());
    for (Share& share : shares) members.push_back(&share);

    const auto expect_all_assigned_once = [&](size_t max_difference) {
      std::multiset<Assignment::value_type> all;
      for (const Share& share : shares) {
        all.insert(share.target.begin(), share.target.end());
        EXPECT_LE(share.target.size(), shares.back().target.size() + max_difference);
      }
      EXPECT_EQ(all.size(), partitions);
      EXPECT_EQ(Assignment(all.begin(), all.end()).size(), partitions);
    };
    AssignUniformly(std::span(members).subspan(1));
    const std::vector<Share> before = shares;
    AssignUniformly(members);
    expect_all_assigned_once(1);
    EXPECT_GE(shares[0].target.size(), partitions / shares.size());
    for (size_t i = 1; i < shares.size(); ++i) {
      EXPECT_THAT(shares[i].target, testing::IsSubsetOf(before[i].target));
    }
    AssignRanges(members);
    expect_all_assigned_once(3);
  }
}

}  // namespace
}  // namespace weir::queue
