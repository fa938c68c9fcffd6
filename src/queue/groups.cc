#include "queue/groups.h"

#include <algorithm>
#include <utility>

#include "base/await.h"
#include "table/table.h"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

constexpr size_t kMaxLiveGroups = 10'000;
constexpr size_t kMaxMemberBytes = 64_MiB;
constexpr size_t kMaxGroupNameBytes = 1_KiB;
constexpr size_t kMaxProtocols = 32;
constexpr auto kMinSessionTimeout = 1s;
constexpr auto kMaxSessionTimeout = 30min;

// An idle group without offsets is listed for this long.
constexpr auto kIdleLinger = 10min;

constexpr const char* kCommitMethod = "queue/commit-offsets";
constexpr const char* kCensusMethod = "queue/group-census";

// A node that has died would hold a census up until it is put out.
constexpr auto kCensusPatience = 2s;

bool IsValidName(std::string_view group) {
  return !group.empty() && group.size() <= kMaxGroupNameBytes;
}

ErrorCode CheckJoin(const JoinRequest& request) {
  if (!IsValidName(request.member.group)) return kInvalidGroupId;
  if (request.protocols.size() > kMaxProtocols) return kInconsistentGroupProtocol;
  const auto timeout = request.session_timeout;
  return timeout < kMinSessionTimeout || timeout > kMaxSessionTimeout ? kInvalidSessionTimeout
                                                                      : kNone;
}

}  // namespace

template <typename Kind>
Kind* Groups::Find(const std::string& name) const {
  const auto found = groups_.find(name);
  return found != groups_.end() ? dynamic_cast<Kind*>(found->second.group.get()) : nullptr;
}

template <typename Kind>
Kind* Groups::FindOrCreate(const std::string& name) {
  if (!groups_.contains(name) && groups_.size() >= kMaxLiveGroups) {
    std::erase_if(groups_, [](const auto& entry) { return entry.second.group->idle(); });
    if (groups_.size() >= kMaxLiveGroups) return nullptr;
  }
  Entry& entry = groups_[name];
  entry.last_used = Now();
  if (Find<Kind>(name) == nullptr && (entry.group == nullptr || entry.group->idle())) {
    entry.group = std::make_unique<Kind>(member_memory_);
  }
  return Find<Kind>(name);
}

Groups::Groups(table::Store& store, Shards& shards)
    : store_(store),
      shards_(shards),
      offsets_(store),
      member_memory_(kMaxMemberBytes),
      serving_commits_(
          store.cluster().Serve(kCommitMethod, std::bind_front(&Groups::AnswerCommit, this))),
      serving_census_(store.cluster().Serve(
          kCensusMethod, [this](std::string_view /*request*/) { return AnswerCensus(); })) {}

void Groups::Join(JoinRequest request, OnJoined on_joined) {
  const std::scoped_lock lock(mutex_);
  ErrorCode error = shards_.Holds(request.member.group) ? CheckJoin(request) : kNotCoordinator;
  if (error == kNone) {
    if (auto* group = FindOrCreate<ClassicGroup>(request.member.group)) {
      return group->Join(std::move(request), std::move(on_joined), Now());
    }
    error = groups_.contains(request.member.group) ? kInconsistentGroupProtocol
                                                   : kCoordinatorNotAvailable;
  }
  on_joined({.error = error, .member_id = request.member.id});
}

void Groups::Sync(const MemberRef& member, Assignments assignments, OnSynced on_synced) {
  const std::scoped_lock lock(mutex_);
  auto* group = Find<ClassicGroup>(member.group);
  if (group == nullptr) return on_synced({.error = Missing(member.group)});
  group->Sync(member, std::move(assignments), std::move(on_synced), Now());
}

ErrorCode Groups::Heartbeat(const MemberRef& member) {
  const std::scoped_lock lock(mutex_);
  auto* group = Find<ClassicGroup>(member.group);
  return group != nullptr ? group->Heartbeat(member, Now()) : Missing(member.group);
}

ErrorCode Groups::Leave(const MemberRef& member) {
  const std::scoped_lock lock(mutex_);
  auto* group = Find<Group>(member.group);
  return group != nullptr ? group->Leave(member, Now()) : Missing(member.group);
}

std::optional<ClassicDescription> Groups::DescribeClassic(const std::string& group) const {
  const std::scoped_lock lock(mutex_);
  RequireHeld(group);
  if (const auto* classic = Find<ClassicGroup>(group)) return classic->Describe();
  if (groups_.contains(group) || offsets_.Of(group).empty()) return std::nullopt;
  return ClassicDescription();
}

HeartbeatResult Groups::Heartbeat(const ConsumerHeartbeat& beat) {
  const std::string& name = beat.member.group;
  if (!IsValidName(name))
    throw Refusal(kInvalidRequest, "a group's name has 1 to {} bytes", kMaxGroupNameBytes);
  const std::scoped_lock lock(mutex_);
  RequireHeld(name);
  const bool joins = beat.member.generation == kJoinEpoch;
  if (auto* group = joins ? FindOrCreate<ConsumerGroup>(name) : Find<ConsumerGroup>(name)) {
    return group->Heartbeat(beat, *store_.definitions(), Now());
  }
  if (!joins) throw Refusal(kUnknownMemberId, "the group has no such member");
  if (!groups_.contains(name)) throw Refusal(kCoordinatorNotAvailable, "there are too many groups");
  throw Refusal(kGroupIdNotFound, "the group has members of the classic protocol; stop them first");
}

ConsumerDescription Groups::DescribeConsumer(const std::string& group) const {
  const std::scoped_lock lock(mutex_);
  RequireHeld(group);
  if (const auto* consumer = Find<ConsumerGroup>(group)) return consumer->Describe();
  throw Refusal(kGroupIdNotFound, "there is no such group of the consumer protocol");
}

void Groups::Commit(const MemberRef& member, const GroupOffsets& offsets, const OnDone& on_done) {
  if (shards_.Holds(member.group) || !member.anonymous()) {
    return Write(member, offsets, true, on_done);
  }
  // Where no node has a Kafka door, no group has members to object.
  if (!shards_.CoordinatorOf(member.group)) return Write(member, offsets, false, on_done);
  std::string request;
  ByteWriter out(request);
  out.Sized(member.group);
  WriteOffsets(offsets, out);
  shards_.Post([&shards = shards_, group = member.group, request = std::move(request), on_done] {
    on_done(shards.Call(group, kCommitMethod, request));
  });
}

std::string Groups::AnswerCommit(std::string_view request) {
  ByteReader in(request);
  const MemberRef member{.group = std::string(in.Sized())};
  const GroupOffsets offsets = ReadOffsets(in);
  return Shards::Answer(
      Await<ErrorCode>([&](const auto& done) { Write(member, offsets, true, done); }));
}

void Groups::Write(const MemberRef& member, const GroupOffsets& offsets, bool held_only,
                   const OnDone& on_done) {
  // Held through the append, so that a partition's next owner commits after this one.
  const std::scoped_lock lock(mutex_);
  ErrorCode error =
      held_only && !shards_.Holds(member.group) ? kNotCoordinator : CheckCommit(member, false);
  if (error == kNone && !offsets_.MakeRoom(member.group, offsets)) error = kInvalidCommitOffsetSize;
  if (error != kNone || offsets.empty()) return on_done(error);
  std::vector<log::Entry> entries;
  Offsets::AddEntries(member.group, offsets, entries);
  const size_t shard = Shards::Of(member.group);
  {
    const std::scoped_lock writing_lock(writing_mutex_);
    ++writing_[shard];
  }
  store_.Append(std::move(entries), [this, shard, on_done](const log::AppendOutcome& outcome) {
    {
      const std::scoped_lock writing_lock(writing_mutex_);
      if (--writing_[shard] == 0) written_.notify_all();
    }
    on_done(CodeOfStateWrite(outcome));
  });
}

ErrorCode Groups::CheckTransactionalCommit(const MemberRef& member) {
  const std::scoped_lock lock(mutex_);
  return shards_.Holds(member.group) ? CheckCommit(member, true) : kNotCoordinator;
}

std::vector<GroupSummary> Groups::List() const {
  std::map<std::string, GroupSummary> by_name;
  for (const auto& [name, offsets] : offsets_.All()) {
    if (shards_.PointsHere(name)) by_name[name] = {};
  }
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, entry] : groups_) by_name[name] = entry.group->Summarize();
  }
  std::vector<GroupSummary> summaries;
  for (auto& [name, summary] : by_name) {
    summary.name = name;
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

std::map<std::string, Attendance> Groups::Census() const {
  const auto deadline = std::chrono::steady_clock::now() + kCensusPatience;
  std::vector<cluster::Answer> answers = store_.cluster().CallOthers(
      kCensusMethod, "", [deadline] { return std::chrono::steady_clock::now() >= deadline; });
  answers.push_back({.bytes = AnswerCensus()});
  std::map<std::string, Attendance> census;
  for (const cluster::Answer& answer : answers) {
    for (ByteReader in(answer.bytes); !in.done();) {
      const std::string name(in.Sized());
      census[name] = {std::string(in.Sized()), in.Varint()};
    }
  }
  return census;
}

std::string Groups::AnswerCensus() const {
  std::string bytes;
  ByteWriter out(bytes);
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : groups_) {
    const GroupSummary summary = entry.group->Summarize();
    out.Sized(name);
    out.Sized(summary.state);
    out.Varint(summary.members);
  }
  return bytes;
}

void Groups::Delete(const std::string& group) {
  {
    const std::scoped_lock lock(mutex_);
    RequireGroup(group);
    if (const auto* live = Find<Group>(group); live != nullptr && live->Summarize().members > 0) {
      throw Refusal(kNonEmptyGroup, "the group has members");
    }
    groups_.erase(group);
  }
  std::vector<TopicPartition> partitions;
  for (const auto& [partition, offset] : offsets_.Of(group)) partitions.push_back(partition);
  offsets_.Erase(group, partitions);
}

std::set<TopicPartition> Groups::DeleteOffsets(const std::string& group,
                                               const std::set<TopicPartition>& partitions) {
  std::set<TopicPartition> kept;
  std::vector<TopicPartition> doomed;
  {
    const std::scoped_lock lock(mutex_);
    RequireGroup(group);
    const auto definitions = store_.definitions();
    const auto* live = Find<Group>(group);
    for (const TopicPartition partition : partitions) {
      const table::TablePtr table = definitions->FindTable(partition.table);
      if (live != nullptr && table != nullptr && live->Subscribes(table->topic())) {
        kept.insert(partition);
      } else {
        doomed.push_back(partition);
      }
    }
  }
  offsets_.Erase(group, doomed);
  return kept;
}

void Groups::Expire() {
  const std::scoped_lock lock(mutex_);
  const Timestamp now = Now();
  for (auto& [name, entry] : groups_) {
    if (entry.group->idle()) continue;
    entry.last_used = now;
    entry.group->Expire(now);
  }
  std::erase_if(groups_,
                [&](const auto& each) { return now - each.second.last_used > kIdleLinger; });
}

void Groups::Drop(size_t shard) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(groups_, [&](const auto& each) {
      if (Shards::Of(each.first) != shard) return false;
      // A queue that stops has outlived those who waited.
      auto* classic = shards_.stopping() ? nullptr : Find<ClassicGroup>(each.first);
      if (classic != nullptr) classic->RefuseWaiting(kNotCoordinator);
      return true;
    });
  }
  std::unique_lock lock(writing_mutex_);
  written_.wait(lock, [&] { return writing_[shard] == 0; });
}

ErrorCode Groups::CheckCommit(const MemberRef& member, bool transactional) {
  if (member.group.size() > kMaxGroupNameBytes) return kInvalidGroupId;
  auto* group = Find<Group>(member.group);
  if (group == nullptr || group->idle()) return member.generation < 0 ? kNone : kUnknownMemberId;
  return group->CheckCommit(member, transactional, Now());
}

ErrorCode Groups::Missing(const std::string& name) const {
  return shards_.Holds(name) ? kUnknownMemberId : kNotCoordinator;
}

void Groups::RequireHeld(const std::string& name) const {
  if (!shards_.Holds(name)) throw Refusal(kNotCoordinator, "another node coordinates the group");
}

void Groups::RequireGroup(const std::string& name) const {
  RequireHeld(name);
  if (!groups_.contains(name) && offsets_.Of(name).empty()) {
    throw Refusal(kGroupIdNotFound, "there is no such group");
  }
}

}  // namespace weir::queue
