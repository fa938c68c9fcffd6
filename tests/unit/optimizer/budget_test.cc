#include "optimizer/budget.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/units.h"

namespace weir::optimizer {
namespace {

using namespace std::chrono_literals;

constexpr Budget::Time kStart{1h};

TEST(Budget, MakesWorkWaitForWhicheverItUsesMoreOf) {
  Budget budget(0.25, 1_MiB);
  EXPECT_EQ(budget.Charge(kStart, 1s, 1_MiB), kStart + 3s);
  EXPECT_EQ(budget.Charge(kStart, 1s, 0), kStart + 7s);
  EXPECT_EQ(budget.Charge(kStart, 0s, 10_MiB), kStart + 10s);
}

TEST(Budget, SavesUpForOnlyASecond) {
  Budget budget(1, 1_MiB);
  budget.Charge(kStart, 1s, 0);
  EXPECT_EQ(budget.Charge(kStart + 1h, 5s, 0), kStart + 1h + 4s);
}

TEST(Meter, EndsItsWaitWhenToldToStop) {
  Budget budget(1, 1);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(Meter(&budget, 0s, stop.get_token()).Spend(1_MiB), Error);
}

}  // namespace
}  // namespace weir::optimizer
