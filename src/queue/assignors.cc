#include "queue/assignors.h"

#include <vector>

namespace weir::queue {
namespace {

struct Audience {
  int32_t partitions = 0;
  std::vector<size_t> members;  // Indexes of shares, rising.
};

std::map<Uuid, Audience> AudiencesOf(std::span<Share* const> shares) {
  std::map<Uuid, Audience> audiences;
  for (size_t member = 0; member < shares.size(); ++member) {
    for (const auto& [topic, partitions] : shares[member]->topics) {
      audiences[topic].partitions = partitions;
      audiences[topic].members.push_back(member);
    }
  }
  return audiences;
}

// Gives the least loaded subscriber each partition that has no owner or, if `steal`, an owner with
// at least two more. Each steal makes the loads more even, so passes come to an end.
bool Spread(const Uuid& topic, const Audience& audience, std::span<Share* const> shares,
            bool steal) {
  const auto load = [&](size_t member) { return std::pair(shares[member]->target.size(), member); };
  std::set<std::pair<size_t, size_t>> by_load;
  std::map<PartitionId, size_t> owners;
  for (const size_t member : audience.members) {
    by_load.insert(load(member));
    const Assignment& target = shares[member]->target;
    for (auto at = target.lower_bound({topic, {}}); at != target.end() && at->first == topic;
         ++at) {
      owners[at->second] = member;
    }
  }
  const auto change = [&](size_t member, const auto& edit) {
    by_load.erase(load(member));
    edit(shares[member]->target);
    by_load.insert(load(member));
  };

  bool moved = false;
  for (PartitionId partition; partition.value() < audience.partitions; ++partition) {
    const auto [least_load, least] = *by_load.begin();
    if (const auto owner = owners.find(partition); owner != owners.end()) {
      if (!steal || load(owner->second).first <= least_load + 1) continue;
      change(owner->second, [&](Assignment& target) { target.erase({topic, partition}); });
    }
    change(least, [&](Assignment& target) { target.emplace(topic, partition); });
    moved = true;
  }
  return moved;
}

}  // namespace

void AssignUniformly(std::span<Share* const> shares) {
  for (Share* share : shares) {
    std::erase_if(share->target,
                  [&](const auto& held) { return !share->topics.contains(held.first); });
  }
  const std::map<Uuid, Audience> audiences = AudiencesOf(shares);
  for (const auto& [topic, audience] : audiences) Spread(topic, audience, shares, false);
  for (bool moved = true; moved;) {
    moved = false;
    for (const auto& [topic, audience] : audiences) moved |= Spread(topic, audience, shares, true);
  }
}

void AssignRanges(std::span<Share* const> shares) {
  for (Share* share : shares) share->target.clear();
  for (const auto& [topic, audience] : AudiencesOf(shares)) {
    const auto members = static_cast<int32_t>(audience.members.size());
    PartitionId next;
    for (int32_t rank = 0; rank < members; ++rank) {
      const int32_t extra = rank < audience.partitions % members ? 1 : 0;
      for (const PartitionId end = next + audience.partitions / members + extra; next < end;
           ++next) {
        shares[audience.members[rank]]->target.emplace(topic, next);
      }
    }
  }
}

}  // namespace weir::queue
