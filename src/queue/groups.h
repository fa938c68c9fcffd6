// The coordinator of all consumer groups.
//
// Offsets are durable. Membership is not: after a restart every member is unknown, and so joins
// again. Callbacks must neither block nor call back in. Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "queue/classic_group.h"
#include "queue/consumer_group.h"
#include "queue/offsets.h"
#include "table/store.h"

namespace weir::queue {

using OnDone = std::function<void(ErrorCode)>;

class Groups {
 public:
  explicit Groups(table::Store& store);

  Offsets& offsets() { return offsets_; }

  // The classic protocol.
  void Join(JoinRequest request, OnJoined on_joined);
  void Sync(const MemberRef& member, Assignments assignments, OnSynced on_synced);
  ErrorCode Heartbeat(const MemberRef& member);

  // For either protocol, since operators remove members with it.
  ErrorCode Leave(const MemberRef& member);

  // Nothing if there is no such group. One that only has offsets is an empty classic group.
  std::optional<ClassicDescription> DescribeClassic(const std::string& group) const;

  // The consumer protocol. These throw a Refusal.
  HeartbeatResult Heartbeat(const ConsumerHeartbeat& beat);
  ConsumerDescription DescribeConsumer(const std::string& group) const;

  // `on_done` hears once they are durable.
  void Commit(const MemberRef& member, const GroupOffsets& offsets, const OnDone& on_done);
  ErrorCode CheckTransactionalCommit(const MemberRef& member);

  // In the order of their names.
  std::vector<GroupSummary> List() const;

  // These block, and throw a Refusal. The second gives those that it kept, as they are being read.
  void Delete(const std::string& group);
  std::set<TopicPartition> DeleteOffsets(const std::string& group,
                                         const std::set<TopicPartition>& partitions);

  // Removes the members whose time is up.
  void Expire();

 private:
  struct Entry {
    std::unique_ptr<Group> group;
    Timestamp last_used;
  };

  // These need `mutex_`.
  template <typename Kind>
  Kind* Find(const std::string& name) const;

  // Null if the name is taken by a group of the other kind, or if there are too many.
  template <typename Kind>
  Kind* FindOrCreate(const std::string& name);

  ErrorCode CheckCommit(const MemberRef& member, bool transactional);
  void RequireGroup(const std::string& name) const;

  Timestamp Now() const { return store_.clock().Now(); }

  table::Store& store_;
  Offsets offsets_;
  MemoryBudget member_memory_;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> groups_;  // Those that have members, or had some lately.
};

}  // namespace weir::queue
