// The routes of Pulsar's admin API that make, move and delete subscriptions.
#include <algorithm>
#include <array>
#include <set>

#include "http/pulsar_admin/call.h"
#include "queue/pulsar_ids.h"
#include "queue/subscriptions/home.h"

namespace weir::http::pulsar_admin {
namespace {

using access::Action;
using nlohmann::json;
using queue::CursorChange;
using enum CursorChange::Kind;

// The first offset to give out. The id's own message is among them, unless it is `excluded`.
Offset StartIn(const json& body) {
  const auto number = [&](const char* member) -> std::optional<int64_t> {
    const auto found = body.find(member);
    if (found == body.end() || !found->is_number_integer()) return std::nullopt;
    return found->get<int64_t>();
  };
  const std::optional<int64_t> ledger = number("ledgerId");
  const std::optional<int64_t> entry = number("entryId");
  if (!ledger || !entry) throw AdminError(400, "the body must have a ledgerId and an entryId");
  const queue::PulsarId id{*ledger, *entry};
  const std::optional<queue::OffsetRange> whole = id.Entry();
  if (!whole) return id.LowerBound();

  const bool excluded = body.contains("excluded") && body["excluded"] == true;
  const int64_t index = std::min(number("batchIndex").value_or(-1), whole->size() - 1);
  if (index < 0) return excluded ? whole->end : whole->first;
  return whole->first + index + (excluded ? 1 : 0);
}

// `target` gives each partition's.
CursorChange ChangeOf(const AdminCall& call, const NamedTopic& topic, CursorChange::Kind kind,
                      const std::function<int64_t(queue::TopicPartition)>& target) {
  CursorChange change{.kind = kind, .name = call.Argument(3), .force = call.Flag("force")};
  for (const queue::TopicPartition partition : topic.partitions) {
    change.targets[partition] = target(partition);
  }
  return change;
}

auto Everywhere(int64_t target) {
  return [target](queue::TopicPartition /*partition*/) { return target; };
}

// In each of the topic's partitions that has the subscription.
json ChangeEach(const AdminCall& call, const NamedTopic& topic, std::string_view what,
                CursorChange::Kind kind,
                const std::function<int64_t(queue::TopicPartition)>& target) {
  const CursorChange change = ChangeOf(call, topic, kind, target);
  if (call.queue.pulsar().Change(change) == 0) {
    throw Error(ErrorKind::kNotFound, "Subscription {} not found for topic {}", change.name,
                topic.name.ToString());
  }
  call.RecordChange(what, topic, change.name);
  return nullptr;
}

json ListSubscriptions(const AdminCall& call) {
  std::set<std::string> names;
  for (const auto& stats : call.queue.pulsar().List(call.Topic(Action::kSelect).partitions)) {
    names.insert(stats.id.name);
  }
  return names;
}

json CreateSubscription(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSelect);
  const json body = call.Body();
  const Offset start = body.is_null() ? Offset::Max() : StartIn(body);
  if (start != Offset() && start != Offset::Max()) topic.OnlyPartition("a message id");
  if (call.queue.pulsar().Change(ChangeOf(call, topic, kCreate, Everywhere(start.value()))) == 0) {
    throw AdminError(409, "Subscription already exists for topic");
  }
  call.RecordChange("CreateSubscription", topic, call.Argument(3));
  return nullptr;
}

json DeleteSubscription(const AdminCall& call) {
  return ChangeEach(call, call.Topic(Action::kSelect), "DeleteSubscription", kDelete,
                    Everywhere(0));
}

json ResetToMessage(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSelect);
  const Offset start = StartIn(call.Body());
  if (start != Offset() && start != Offset::Max()) topic.OnlyPartition("a message id");
  return ChangeEach(call, topic, "ResetCursor", kSeek, Everywhere(start.value()));
}

json ResetToTime(const AdminCall& call) {
  const auto first_since = [&](queue::TopicPartition partition) {
    const auto first =
        call.queue.FindTime(partition, call.number(), queue::Isolation::kReadCommitted);
    return (first ? first->offset : Offset::Max()).value();
  };
  return ChangeEach(call, call.Topic(Action::kSelect), "ResetCursor", kSeek, first_since);
}

json SkipMessages(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSelect);
  topic.OnlyPartition("skipping messages");
  return ChangeEach(call, topic, "SkipMessages", kSkip, Everywhere(call.number()));
}

json ClearBacklog(const AdminCall& call) {
  const auto stable_end = [&](queue::TopicPartition partition) {
    return call.queue.ExtentOf(partition).value_or(queue::Extent()).stable.value();
  };
  return ChangeEach(call, call.Topic(Action::kSelect), "ClearBacklog", kAcknowledgeBefore,
                    stable_end);
}

constexpr auto kSubscriptionRoutes = std::to_array<AdminRoute>({
    {"GET", "/subscriptions", ListSubscriptions},
    {"PUT", "/subscription/{name}", CreateSubscription},
    {"DELETE", "/subscription/{name}", DeleteSubscription},
    {"POST", "/subscription/{name}/resetcursor", ResetToMessage},
    {"POST", "/subscription/{name}/resetcursor/{milliseconds}", ResetToTime},
    {"POST", "/subscription/{name}/skip/{messages}", SkipMessages},
    {"POST", "/subscription/{name}/skip_all", ClearBacklog},
});

}  // namespace

std::span<const AdminRoute> SubscriptionRoutes() { return kSubscriptionRoutes; }

}  // namespace weir::http::pulsar_admin
