#include "base/shared_cache.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace weir {
namespace {

TEST(SharedCache, DropsWhatWasUsedLongestAgo) {
  struct Value {
    size_t bytes() const { return 1_MiB; }
  };
  SharedCache<char, Value> cache(3_MiB);
  std::string made;
  for (const char key : std::string_view("abacab")) {
    cache.Get(key, [&] {
      made += key;
      return std::make_shared<Value>();
    });
  }
  EXPECT_EQ(made, "abcb");
}

TEST(SharedCache, ALongReplayKeepsOnlyItsLastValuesAndPushesOutNoOthers) {
  struct Value {
    size_t bytes() const { return 1_MiB; }
  };
  SharedCache<int, Value> cache(40_MiB);
  const auto holds = [&](int key) { return cache.Get(key, [] { return nullptr; }) != nullptr; };
  for (int key = 0; key < 100; ++key) {
    cache.Get(key, [] { return std::make_shared<Value>(); });
    if (key > 0) cache.Retire(key);
  }
  EXPECT_TRUE(holds(0));
  EXPECT_FALSE(holds(97));
  EXPECT_TRUE(holds(98));
  EXPECT_TRUE(holds(99));
}

}  // namespace
}  // namespace weir
