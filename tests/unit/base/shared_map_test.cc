#include "base/shared_map.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <ranges>

namespace weir {
namespace {

using Model = std::map<int, int>;
constexpr int kKeys = 200;

void ExpectEqual(const SharedMap<int, int>& map, const Model& model) {
  const auto values = std::views::values(model);
  EXPECT_EQ(map.Values(), std::vector(values.begin(), values.end()));
  EXPECT_EQ(map.size(), model.size());
  for (int key = 0; key <= kKeys; ++key) {
    const auto expected = model.lower_bound(key);
    const auto* found = map.LowerBound(key);
    ASSERT_EQ(found == nullptr, expected == model.end());
    EXPECT_TRUE(found == nullptr || *found == *expected);
    EXPECT_EQ(map.Find(key), model.contains(key) ? &found->second : nullptr);
  }
}

// The most that an AVL tree may have.
bool IsBalanced(const SharedMap<int, int>& map) {
  return map.height() <= 1.45 * std::log2(map.size() + 2);
}

TEST(SharedMap, EachCopyStaysAsItWasWhileTheOriginalChanges) {
  std::mt19937 random(1);
  SharedMap<int, int> map;
  Model model;
  std::vector<std::pair<SharedMap<int, int>, Model>> copies;
  for (int step = 0; step < 5000; ++step) {
    const int key = static_cast<int>(random() % kKeys);
    const bool is_shrinking = step / 1000 % 2 == 1;
    if (random() % 10 < (is_shrinking ? 9U : 2U)) {
      EXPECT_EQ(map.Erase(key), model.erase(key) == 1);
    } else {
      map.Put(key, step);
      model[key] = step;
    }
    ASSERT_TRUE(IsBalanced(map));
    if (step % 50 == 0) copies.emplace_back(map, model);
  }
  for (auto& [copy, expected] : copies) {
    ExpectEqual(copy, expected);
    const SharedMap<int, int> even = copy.Where([](int value) { return value % 2 == 0; });
    std::erase_if(expected, [](const auto& entry) { return entry.second % 2 != 0; });
    ExpectEqual(even, expected);
    EXPECT_TRUE(IsBalanced(even));
  }
}

TEST(SharedMap, StaysShallowWhenKeysComeAndGoInOrder) {
  for (const int direction : {1, -1}) {
    SharedMap<int, int> map;
    for (int i = 0; i < 4000; ++i) map.Put(i * direction, i);
    EXPECT_TRUE(IsBalanced(map));
    for (int i = 0; i < 3990; ++i) map.Erase(i * direction);
    EXPECT_TRUE(IsBalanced(map));
  }
}

}  // namespace
}  // namespace weir
