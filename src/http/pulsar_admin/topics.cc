// The routes of Pulsar's admin API that make, describe and delete topics.
#include <algorithm>
#include <array>

#include "http/pulsar_admin/call.h"
#include "queue/pulsar_deduplication.h"
#include "queue/pulsar_ids.h"
#include "queue/subscriptions/home.h"
#include "queue/topic_admin.h"
#include "table/partition_limit.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::http::pulsar_admin {
namespace {

using access::Action;
using nlohmann::json;

// The body is the number, or an object that has it.
int32_t PartitionsAskedFor(const AdminCall& call) {
  const json body = call.Body();
  const json& number = body.is_object() && body.contains("partitions") ? body["partitions"] : body;
  if (number.is_number_integer() && number >= 1 && number <= table::kMaxPartitions) {
    return number.get<int32_t>();
  }
  throw AdminError(
      406, fmt::format("the number of partitions must be from 1 to {}", table::kMaxPartitions));
}

// As Pulsar counts them.
json CreateWith(const AdminCall& call, int32_t partitions) {
  const queue::PulsarName name = call.name();
  table::Store& store = call.queue.store();
  call.access.Require(call.principal(), Action::kCreate,
                      access::Object::Topic(*store.definitions(), name.topic()));
  if (name.partition) {
    throw Error(ErrorKind::kInvalid, "a topic's name may not end in -partition-{}",
                *name.partition);
  }
  table::TableDefinition definition = table::DefineTopic(name.topic());
  if (partitions > 0) {
    definition.partitions = partitions;
    definition.properties.emplace(queue::kPartitionedProperty, "true");
  }
  try {
    table::Transaction transaction(store);
    const table::TablePtr table = transaction.CreateTable(std::move(definition));
    call.access.Created(call.principal(), access::Object::Of(*table), &transaction);
    transaction.Commit();
    call.RecordChange("CreateTopic", {.table = table});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kConflict) throw AdminError(409, error.what());
    throw;
  }
  return nullptr;
}

NamedTopic PartitionedTopic(const AdminCall& call, Action action) {
  NamedTopic topic = call.Topic(action);
  if (topic.is_partitioned) return topic;
  throw Error(ErrorKind::kNotFound, "Partitioned Topic {} not found", topic.name.ToString());
}

json GetPartitions(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSee);
  return {{"partitions", topic.is_partitioned ? topic.partitions.size() : 0}};
}

json AddPartitions(const AdminCall& call) {
  const NamedTopic topic = PartitionedTopic(call, Action::kAlter);
  const int32_t wanted = PartitionsAskedFor(call);
  const auto before = static_cast<int32_t>(topic.partitions.size());
  if (wanted < before) {
    throw AdminError(422, fmt::format("the topic has {} partitions, and cannot lose any", before));
  }
  if (wanted > before) queue::GrowTopic(call.queue.store(), topic.table, wanted, false);
  call.RecordChange("UpdatePartitions", topic, std::to_string(wanted));

  // Or else consumers that start at the latest would miss what comes before they notice.
  queue::PulsarHome& home = call.queue.pulsar();
  queue::CursorChange create{.kind = queue::CursorChange::Kind::kCreate};
  for (PartitionId id(before); id.value() < wanted; ++id)
    create.targets[{topic.table->id(), id}] = 0;
  for (const queue::SubscriptionStats& stats : home.List(std::span(topic.partitions).first(1))) {
    create.name = stats.id.name;
    if (stats.durable) home.Change(create);
  }
  return nullptr;
}

json DropTopic(const AdminCall& call, const NamedTopic& topic) {
  for (const queue::SubscriptionStats& stats : call.queue.pulsar().List(topic.partitions)) {
    if (stats.consumers.empty() || call.Flag("force")) continue;
    throw Error(ErrorKind::kConflict, "Topic has active consumers, in the subscription {}",
                stats.id.name);
  }
  queue::DeleteTopic(call.queue.store(), topic.table);
  call.RecordChange("DeleteTopic", topic);
  return nullptr;
}

json DeleteUnpartitioned(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kDrop);
  if (topic.name.partition) throw AdminError(405, "one partition of a topic cannot be deleted");
  if (topic.is_partitioned) {
    throw AdminError(409, "the topic is partitioned; delete it as a partitioned topic");
  }
  return DropTopic(call, topic);
}

json GetDeduplication(const AdminCall& call) {
  const auto chosen = queue::DeduplicationOf(*call.Topic(Action::kSee).table->definition());
  return chosen ? json(*chosen) : json();
}

json ChooseDeduplication(const AdminCall& call, const json& choice) {
  const NamedTopic topic = call.Topic(Action::kAlter);
  if (!choice.is_null() && !choice.is_boolean()) {
    throw AdminError(400, "the body must be true or false");
  }
  table::Transaction transaction(call.queue.store());
  transaction.AlterTable(topic.table, [choice](table::TableDefinition& definition) {
    definition.properties.erase(queue::kDeduplicationProperty);
    if (!choice.is_null()) definition.properties[queue::kDeduplicationProperty] = choice.dump();
  });
  transaction.Commit();
  call.RecordChange("SetDeduplication", topic, choice.dump());
  return nullptr;
}

void AddTo(json& object, const char* member, int64_t amount) {
  object[member] = object.value(member, int64_t{0}) + amount;
}

void AddSubscription(const queue::SubscriptionStats& stats, json& object) {
  if (object.is_null()) object = {{"consumers", json::array()}};
  object["type"] = queue::NameOf(stats.type);
  object["durable"] = stats.durable;
  AddTo(object, "msgBacklog", stats.backlog);
  AddTo(object, "msgDelayed", stats.delayed);
  AddTo(object, "msgBacklogNoDelayed", std::max<int64_t>(stats.backlog - stats.delayed, 0));
  AddTo(object, "nonContiguousDeletedMessagesRanges", stats.holes);
  AddTo(object, "unackedMessages", 0);
  const bool one_is_active = stats.type == queue::SubscriptionType::kExclusive ||
                             stats.type == queue::SubscriptionType::kFailover;
  for (const queue::ConsumerStats& consumer : stats.consumers) {
    AddTo(object, "unackedMessages", consumer.unacked);
    if (one_is_active && consumer.active) object["activeConsumerName"] = consumer.options.name;
    object["consumers"].push_back({{"consumerName", consumer.options.name},
                                   {"address", consumer.options.address},
                                   {"availablePermits", consumer.permits},
                                   {"unackedMessages", consumer.unacked},
                                   {"msgOutCounter", consumer.delivered}});
  }
}

// `subscriptions` are in the order of their partitions, and may be of others too.
json StatsOfPartitions(const AdminCall& call, std::span<const queue::TopicPartition> partitions,
                       const std::vector<queue::SubscriptionStats>& subscriptions) {
  const auto partition_of = [](const auto& stats) { return stats.id.partition; };
  json object = {{"subscriptions", json::object()}};
  for (const queue::TopicPartition partition : partitions) {
    AddTo(object, "msgInCounter",
          call.queue.ExtentOf(partition).value_or(queue::Extent()).end.value());
    for (const queue::SubscriptionStats& stats :
         std::ranges::equal_range(subscriptions, partition, {}, partition_of)) {
      AddSubscription(stats, object["subscriptions"][stats.id.name]);
    }
  }
  return object;
}

json GetStats(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSelect);
  if (!topic.is_partitioned) {
    return StatsOfPartitions(call, topic.partitions, call.queue.pulsar().List(topic.partitions));
  }
  throw Error(ErrorKind::kNotFound, "Topic {} is partitioned; ask for its partitioned-stats",
              topic.name.ToString());
}

json GetPartitionedStats(const AdminCall& call) {
  NamedTopic topic = PartitionedTopic(call, Action::kSelect);
  const auto subscriptions = call.queue.pulsar().List(topic.partitions);
  json object = StatsOfPartitions(call, topic.partitions, subscriptions);
  object["metadata"] = {{"partitions", topic.partitions.size()}};
  object["partitions"] = json::object();
  if (call.request.query.contains("perPartition") && !call.Flag("perPartition")) return object;
  for (const queue::TopicPartition& partition : topic.partitions) {
    topic.name.partition = partition.partition;
    object["partitions"][topic.name.ToString()] =
        StatsOfPartitions(call, {&partition, 1}, subscriptions);
  }
  return object;
}

json GetLastMessageId(const AdminCall& call) {
  const NamedTopic topic = call.Topic(Action::kSelect);
  const auto last = queue::FindLastMessage(call.queue, topic.OnlyPartition("the last message id"));
  const queue::PulsarId id = last ? queue::PulsarId::Of(last->entry) : queue::PulsarId();
  return {{"ledgerId", id.ledger},
          {"entryId", id.entry},
          {"partitionIndex", topic.name.partition.value_or(PartitionId(-1)).value()},
          {"batchIndex", last && last->batched ? last->offset - last->entry.first : -1}};
}

constexpr auto kTopicRoutes = std::to_array<AdminRoute>({
    {"PUT", "", [](const AdminCall& call) { return CreateWith(call, 0); }},
    {"DELETE", "", DeleteUnpartitioned},
    {"GET", "/partitions", GetPartitions},
    {"PUT", "/partitions",
     [](const AdminCall& call) { return CreateWith(call, PartitionsAskedFor(call)); }},
    {"POST", "/partitions", AddPartitions},
    {"DELETE", "/partitions",
     [](const AdminCall& call) { return DropTopic(call, PartitionedTopic(call, Action::kDrop)); }},
    {"GET", "/deduplicationEnabled", GetDeduplication},
    {"POST", "/deduplicationEnabled",
     [](const AdminCall& call) { return ChooseDeduplication(call, call.Body()); }},
    {"DELETE", "/deduplicationEnabled",
     [](const AdminCall& call) { return ChooseDeduplication(call, nullptr); }},
    {"GET", "/stats", GetStats},
    {"GET", "/partitioned-stats", GetPartitionedStats},
    {"GET", "/lastMessageId", GetLastMessageId},
});

}  // namespace

std::span<const AdminRoute> TopicRoutes() { return kTopicRoutes; }

}  // namespace weir::http::pulsar_admin
