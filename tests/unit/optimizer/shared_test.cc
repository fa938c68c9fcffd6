// The optimizers of several nodes, of which only the last has that role.
#include <gtest/gtest.h>

#include <list>

#include "optimizer/optimizer.h"
#include "optimizer/shared_activity.h"
#include "support/test_cluster.h"
#include "table/files/flusher.h"
#include "table/transaction.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;
using table::Side;

class SharedOptimizing : public testing::Test {
 protected:
  SharedOptimizing() {
    using enum cluster::Role;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      nodes_.Kill(node);
      nodes_.Start(node, {.roles = {node == 2 ? kOptimize : kIngest}});
      optimizers_.emplace_back(nodes_[node], OptimizerOptions{.background_work = false});
    }
  }

  table::TablePtr TopicOn(size_t node) const { return nodes_[node].definitions()->FindTopic("t"); }

  void RunOn(size_t node) {
    nodes_[node].cluster().CatchUp();
    std::next(optimizers_.begin(), static_cast<ptrdiff_t>(node))->RunOnce();
  }

  test::TestCluster nodes_;
  std::list<Optimizer> optimizers_;
};

TEST_F(SharedOptimizing, OnlyThatNodeMergesAndItDecodesNothing) {
  for (size_t i = 0; i < 8; ++i) {
    nodes_.Produce(i % 2, "t", {R"({"n":1})"});
    TopicOn(i % 2)->Flush();
  }
  nodes_.Produce(0, "t", {R"({"n":2})"});
  const Version flushed = TopicOn(0)->Stats().flushed_version;
  RunOn(0);
  RunOn(1);
  EXPECT_EQ(TopicOn(0)->LakeFiles(Side::kRows).size(), 8);
  RunOn(2);
  EXPECT_EQ(TopicOn(0)->LakeFiles(Side::kRows).size(), 1);
  EXPECT_EQ(TopicOn(2)->flusher().contents().Current()->version, flushed);
  EXPECT_EQ(TopicOn(1)->Stats().rows, 9);

  const table::UpkeepTotals totals = ActivityElsewhere(nodes_[0]).Of(*TopicOn(0)).totals;
  EXPECT_EQ(totals.files_read, 8);
  EXPECT_EQ(totals.flushed_bytes, totals.bytes_read);
}

TEST_F(SharedOptimizing, ScansOnOtherNodesPayForFoldingDeletesIn) {
  nodes_.Produce(0, "t", std::vector<std::string>(100, R"({"n":1})"));
  TopicOn(0)->Flush();
  table::Transaction transaction(nodes_[0]);
  transaction.Delete(TopicOn(0), std::array{table::MakeRowId(PartitionId(0), Offset(0))});
  transaction.Commit();
  TopicOn(0)->Flush();
  const std::string location = TopicOn(0)->LakeFiles(Side::kRows).at(0).file->location;
  for (const size_t node : {0, 1}) {
    TopicOn(node)->activity().NoteWastefulRead(location, 200);
    RunOn(node);
    nodes_.Advance(1min);
    RunOn(2);
    EXPECT_EQ(TopicOn(0)->LakeFiles(Side::kRows).at(0).deleted_rows, node == 0 ? 1 : 0);
  }
}

}  // namespace
}  // namespace weir::optimizer
