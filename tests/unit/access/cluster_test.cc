#include <gmock/gmock.h>

#include <array>

#include "access/access.h"
#include "access/accounts.h"
#include "access/session_tokens.h"
#include "support/test_cluster.h"
#include "table/transaction.h"

namespace weir::access {
namespace {

constexpr UserId kAnnsId{100};

class AccessInCluster : public testing::Test {
 protected:
  AccessInCluster() {
    nodes_[0].Commit(EntriesOf(
        std::array{LockFact(), UserFact("ann", kAnnsId), PasswordFact(kAnnsId, "right")}));
    for (size_t node = 0; node < nodes_.size(); ++node) access_[node].emplace(nodes_[node]);
    ann_ = access_[0]->LogInWithPassword("ann", "right", {});
  }

  bool Takes(size_t node, const SessionToken& token) try {
    access_[node]->LogInWithToken(token.secret, {});
    return true;
  } catch (const Unauthenticated&) {
    return false;
  }

  void Change(size_t node, const std::function<void(table::Transaction&)>& change) {
    table::Transaction transaction(nodes_[node]);
    change(transaction);
    transaction.Commit();
  }

  test::TestCluster nodes_;
  std::array<std::optional<Access>, 3> access_;
  Principal ann_;
};

TEST_F(AccessInCluster, ExpiredSessionTokensLeaveTheState) {
  const SessionToken old = access_[0]->IssueToken(ann_);
  EXPECT_TRUE(Takes(1, old));
  nodes_.Advance(old.lifetime);
  EXPECT_FALSE(Takes(1, old));
  access_[2]->IssueToken(ann_);
  EXPECT_EQ(nodes_[0].ListState("logins/").size(), 1);
}

TEST_F(AccessInCluster, AUserWhoHoardsTokensLosesOnlyItsOldest) {
  const SessionToken others = access_[0]->IssueToken(Administrator());
  const SessionToken first = access_[0]->IssueToken(ann_);
  const std::string later = nodes_[0].ListState("logins/").begin()->second;
  ByteReader in(later);
  SessionTokens::Holder holder = SessionTokens::Holder::Read(in);
  holder.principal = ann_;
  holder.expires_at += std::chrono::seconds(1);
  std::string bytes;
  ByteWriter out(bytes);
  holder.Write(out);
  std::vector<log::Entry> hoard;
  for (size_t count = 2; count < kMaxSessionTokens; ++count) {
    hoard.push_back(table::StateEntry(fmt::format("logins/{}", count), bytes));
  }
  nodes_[1].Commit(std::move(hoard));

  const SessionToken last = access_[1]->IssueToken(ann_);
  EXPECT_EQ(nodes_[2].ListState("logins/").size(), kMaxSessionTokens);
  EXPECT_FALSE(Takes(2, first));
  EXPECT_TRUE(Takes(2, others));
  EXPECT_TRUE(Takes(2, last));
}

TEST_F(AccessInCluster, AGrantOnASuccessorOutlivesTheErasureOfTheOldOne) {
  const Object shop = Object::Namespace("shop");
  for (size_t round = 0; round < 30; ++round) {
    const size_t maker = round % 3;
    Change(maker, [&](table::Transaction& transaction) {
      transaction.CreateNamespace("shop");
      access_[maker]->Created(ann_, shop, &transaction);
    });
    for (size_t node = 0; node < 3; ++node) {
      nodes_[node].cluster().CatchUp();
      access_[node]->accounts().AwaitErasures();
      ASSERT_TRUE(access_[node]->Allows(ann_, Action::kSelect, shop)) << "round " << round;
    }
    Change(maker, [](table::Transaction& transaction) { transaction.DropNamespace("shop"); });
  }
}

}  // namespace
}  // namespace weir::access
