#include "server/trim_rule.h"

#include <gmock/gmock.h>

#include <vector>

namespace weir::server {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::IsEmpty;

class Trimming : public testing::Test {
 protected:
  // Those of the looks, counted from 1, that trim.
  std::vector<int> Look(int looks, milliseconds cpu_each, bool near_limit = false) {
    std::vector<int> trims;
    for (int look = 1; look <= looks; ++look) {
      now_ += cpu_each;
      if (!rule_.IsDue(now_, [&] { return near_limit; })) continue;
      rule_.NoteTrimmed(now_);
      trims.push_back(look);
    }
    return trims;
  }

 private:
  TrimRule rule_;
  TrimRule::CpuTime now_{};
};

TEST_F(Trimming, FollowsWorkOnceAndThenLeavesAnIdleServerAlone) {
  EXPECT_THAT(Look(10, milliseconds(50)), IsEmpty());
  EXPECT_THAT(Look(1000, milliseconds(0)), ElementsAre(15));
}

TEST_F(Trimming, ComesTwiceAMinuteUnderWorkThatNeverPauses) {
  EXPECT_THAT(Look(600, milliseconds(10)), ElementsAre(300, 600));
}

TEST_F(Trimming, FollowsEachBusyLookNearTheLimit) {
  EXPECT_THAT(Look(3, milliseconds(10), /*near_limit=*/true), ElementsAre(1, 2, 3));
  EXPECT_THAT(Look(1000, milliseconds(0), /*near_limit=*/true), IsEmpty());
}

}  // namespace
}  // namespace weir::server
