#include "sources/kafka/tables.h"

#include "queue/queue.h"
#include "queue/topic_config.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::sources::kafka {
namespace {

constexpr const char* kTopicIdProperty = "sources/kafka-topic-id";

// Those about replicas and other brokers' own features have no meaning here.
std::map<std::string, std::string> SettingsThatApply(std::map<std::string, std::string> settings) {
  std::erase_if(settings, [](const auto& setting) {
    try {
      queue::CheckSetting(setting.first, setting.second);
      return setting.first == "cleanup.policy" && setting.second == "delete";
    } catch (const Error&) {
      return true;
    }
  });
  return settings;
}

void RequireUnused(const queue::Queue& queue, const table::Table& table, int32_t partitions) {
  const auto definition = table.definition();
  bool unused =
      definition->owner.empty() && !definition->key && definition->partitions <= partitions;
  for (PartitionId index; unused && index.value() < definition->partitions; ++index) {
    unused = queue.ExtentOf({table.id(), index}).value_or(queue::Extent()).end == Offset();
  }
  if (unused) return;
  throw Error(ErrorKind::kConflict,
              "the table {} is in the way; a source takes over only a plain table that has had no "
              "record, and has no more partitions than the topic",
              table.name());
}

}  // namespace

table::TablePtr ProvideTable(const Context& context, Client& client, const UpstreamTopic& topic,
                             table::Transaction& transaction) {
  const std::string owner = context.definition.owner();
  table::TablePtr table = transaction.definitions()->FindTopic(topic.name);
  if (table && table->definition()->owner == owner) {
    const auto definition = table->definition();
    if (definition->properties.at(kTopicIdProperty) != topic.id) {
      throw Error(ErrorKind::kConflict, "it was deleted and made again, so its offsets are others");
    }
    if (definition->partitions < topic.partitions) {
      transaction.AlterTable(table, [topic](auto& grown) { grown.partitions = topic.partitions; });
    }
    return table;
  }

  const auto claim = [=, settings = SettingsThatApply(client.SettingsOf(topic.name))](
                         table::TableDefinition& definition) {
    definition.owner = owner;
    definition.partitions = topic.partitions;
    definition.properties[kTopicIdProperty] = topic.id;
    definition.topic_config.insert(settings.begin(), settings.end());
  };
  if (!table) {
    table::TableDefinition definition = table::DefineTopic(topic.name);
    claim(definition);
    return transaction.CreateTable(std::move(definition));
  }
  RequireUnused(context.queue, *table, topic.partitions);
  transaction.BeforeCommit(table, [&queue = context.queue, table, topic] {
    RequireUnused(queue, *table, topic.partitions);
  });
  transaction.AlterTable(table, claim);
  return table;
}

}  // namespace weir::sources::kafka
