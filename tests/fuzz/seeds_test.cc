// Keeps the targets working between runs of the fuzzer.
#include <gtest/gtest.h>

#include "target.h"

namespace weir::fuzz {
namespace {

TEST(FuzzTargets, TakeTheirSeedsWholeAndCutShort) {
  for (const Target& target : AllTargets()) {
    ASSERT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string_view seed : target.seeds) {
      EXPECT_NO_THROW(target.run(seed)) << target.name << ": " << seed;
      EXPECT_NO_THROW(target.run(seed.substr(0, seed.size() / 2))) << target.name << ": " << seed;
    }
  }
}

}  // namespace
}  // namespace weir::fuzz
