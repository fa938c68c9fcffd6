// What the two kinds of group, classic and consumer, have in common.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "queue/error_code.h"

namespace weir::queue {

inline constexpr size_t kMaxGroupMembers = 2000;

// A member takes this much of the groups' memory, besides what it sends.
inline constexpr size_t kMemberOverheadBytes = 1024;

// Who a request says it is from. One from outside the group has no id and a negative generation.
struct MemberRef {
  std::string group;
  std::string id;
  std::optional<std::string> instance_id;  // Of a static member.
  int32_t generation = -1;                 // Or its epoch, in a consumer group.

  bool anonymous() const { return generation < 0 && id.empty() && !instance_id; }
};

struct Client {
  std::string id;
  std::string host;
};

// In the words that Kafka's tools show.
struct GroupSummary {
  std::string name;
  std::string_view type = "classic";
  std::string_view state = "Empty";
  std::string protocol_type;
  size_t members = 0;
};

// Not thread-safe.
class Group {
 public:
  virtual ~Group() = default;

  // Nobody is in it, or about to be.
  virtual bool idle() const = 0;

  // Without the name.
  virtual GroupSummary Summarize() const = 0;

  // Whether a member may be reading the topic.
  virtual bool Subscribes(std::string_view topic) const = 0;

  // Whether this member of a group that is not idle may commit offsets.
  virtual ErrorCode CheckCommit(const MemberRef& member, bool transactional, Timestamp now) = 0;

  virtual ErrorCode Leave(const MemberRef& member, Timestamp now) = 0;

  // Removes the members whose time is up.
  virtual void Expire(Timestamp now) = 0;
};

}  // namespace weir::queue
