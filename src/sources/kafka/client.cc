#include "sources/kafka/client.h"

#include <set>

#include "sources/kafka/session.h"

namespace weir::sources::kafka {
namespace {

using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

std::optional<std::string_view> BytesAt(const void* bytes, size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

void ReadRecord(const rd_kafka_message_t& message, codec::Record& record) {
  record.timestamp_ms = rd_kafka_message_timestamp(&message, nullptr);
  record.key = BytesAt(message.key, message.key_len);
  record.value = BytesAt(message.payload, message.len);
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rd_kafka_header_get_all(headers, record.headers.size(), &name, &value, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    record.headers.push_back({name, BytesAt(value, size)});
  }
}

void AddOffsets(const rd_kafka_group_result_t* group, std::vector<UpstreamOffset>& offsets) {
  const rd_kafka_topic_partition_list_t* list = rd_kafka_group_result_partitions(group);
  if (list == nullptr) return;
  for (const rd_kafka_topic_partition_t& item : std::span(list->elems, list->cnt)) {
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR || item.offset < 0) continue;
    offsets.push_back({rd_kafka_group_result_name(group),
                       {item.topic, PartitionId(item.partition)},
                       Offset(item.offset),
                       std::string(BytesAt(item.metadata, item.metadata_size).value_or(""))});
  }
}

}  // namespace

// It reads with librdkafka's simple consumer, which needs no group and so no right to one.
class Client::Impl {
 public:
  Impl(const Options& given, const Interruption& interruption)
      : options(given), session(given, interruption), records(rd_kafka_queue_new(session.get())) {}

  ~Impl() {
    for (const auto& [topic, partition] : started) {
      rd_kafka_consume_stop(topics.at(topic).get(), partition.value());
    }
  }

  std::vector<std::string> TopicNames() {
    const rd_kafka_metadata_t* given = nullptr;
    session.Call("list the topics", [&](int timeout_ms) {
      return rd_kafka_metadata(session.get(), 1, nullptr, &given, timeout_ms);
    });
    const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(given);
    std::vector<std::string> names;
    for (const rd_kafka_metadata_topic_t& topic : std::span(given->topics, given->topic_cnt)) {
      const std::string_view name = topic.topic;
      if (!name.starts_with("__") && options.topics.Match(name)) names.emplace_back(name);
    }
    return names;
  }

  std::vector<std::string> GroupNames() {
    const auto answers =
        session.Ask("list the groups", 1, [&](size_t, const auto* how, auto* queue) {
          rd_kafka_ListConsumerGroups(session.get(), how, queue);
        });
    std::vector<std::string> names;
    for (const auto* group : ArrayOf(rd_kafka_ListConsumerGroups_result_valid, answers[0].get())) {
      const std::string_view name = rd_kafka_ConsumerGroupListing_group_id(group);
      if (options.groups.Match(name)) names.emplace_back(name);
    }
    return names;
  }

  const Options& options;
  Session session;
  Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> records;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics;
  std::set<UpstreamPartition> started;
};

Client::Client(const Options& options, const Interruption& interruption)
    : impl_(std::make_unique<Impl>(options, interruption)) {}

Client::~Client() = default;

std::vector<UpstreamTopic> Client::Topics() {
  const std::vector<std::string> names = impl_->TopicNames();
  if (names.empty()) return {};
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> wanted(
      rd_kafka_TopicCollection_of_topic_names(pointers.data(), pointers.size()));
  const auto answers =
      impl_->session.Ask("describe the topics", 1, [&](size_t, const auto* how, auto* queue) {
        rd_kafka_DescribeTopics(impl_->session.get(), wanted.get(), how, queue);
      });

  std::vector<UpstreamTopic> topics;
  for (const auto* topic : ArrayOf(rd_kafka_DescribeTopics_result_topics, answers[0].get())) {
    if (rd_kafka_TopicDescription_error(topic) != nullptr) continue;  // It is coming or going.
    topics.push_back(
        {rd_kafka_TopicDescription_name(topic),
         rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(topic)),
         static_cast<int32_t>(ArrayOf(rd_kafka_TopicDescription_partitions, topic).size())});
  }
  return topics;
}

std::vector<UpstreamOffset> Client::GroupOffsets() {
  if (impl_->options.groups.empty()) return {};
  const std::vector<std::string> names = impl_->GroupNames();
  const auto send = [&](size_t i, const auto* how, auto* queue) {
    const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy>
        request(rd_kafka_ListConsumerGroupOffsets_new(names[i].c_str(), nullptr));
    rd_kafka_ListConsumerGroupOffsets_t* only = request.get();
    rd_kafka_ListConsumerGroupOffsets(impl_->session.get(), &only, 1, how, queue);
  };
  std::vector<UpstreamOffset> offsets;
  for (const Event& answer : impl_->session.Ask("read the groups' offsets", names.size(), send)) {
    for (const auto* group :
         ArrayOf(rd_kafka_ListConsumerGroupOffsets_result_groups, answer.get())) {
      AddOffsets(group, offsets);
    }
  }
  return offsets;
}

std::map<std::string, std::string> Client::SettingsOf(const std::string& topic) {
  const auto answers =
      impl_->session.Ask("read a topic's settings", 1, [&](size_t, const auto* how, auto* queue) {
        const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
            rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
        rd_kafka_ConfigResource_t* only = resource.get();
        rd_kafka_DescribeConfigs(impl_->session.get(), &only, 1, how, queue);
      });
  std::map<std::string, std::string> settings;
  for (const auto* resource :
       ArrayOf(rd_kafka_DescribeConfigs_result_resources, answers[0].get())) {
    for (const auto* entry : ArrayOf(rd_kafka_ConfigResource_configs, resource)) {
      const std::string name = rd_kafka_ConfigEntry_name(entry);
      const char* value = rd_kafka_ConfigEntry_value(entry);
      const bool own =
          rd_kafka_ConfigEntry_source(entry) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG;
      if (value != nullptr && (own || name == "cleanup.policy")) settings[name] = value;
    }
  }
  return settings;
}

OffsetRange Client::QueryRange(const UpstreamPartition& partition) {
  int64_t start = 0;
  int64_t end = 0;
  impl_->session.Call("read the offsets of " + partition.topic, [&](int timeout_ms) {
    return rd_kafka_query_watermark_offsets(impl_->session.get(), partition.topic.c_str(),
                                            partition.partition.value(), &start, &end, timeout_ms);
  });
  return {Offset(start), Offset(end)};
}

OffsetRange Client::KnownRange(const UpstreamPartition& partition) const {
  int64_t start = -1;
  int64_t end = -1;
  rd_kafka_get_watermark_offsets(impl_->session.get(), partition.topic.c_str(),
                                 partition.partition.value(), &start, &end);
  return {Offset(std::max<int64_t>(start, -1)), Offset(std::max<int64_t>(end, -1))};
}

void Client::Start(const UpstreamPartition& partition, Offset from) {
  auto& topic = impl_->topics[partition.topic];
  if (!topic)
    topic.reset(rd_kafka_topic_new(impl_->session.get(), partition.topic.c_str(), nullptr));
  if (!topic ||
      rd_kafka_consume_start_queue(topic.get(), partition.partition.value(),
                                   from == Offset() ? RD_KAFKA_OFFSET_BEGINNING : from.value(),
                                   impl_->records.get()) != 0) {
    impl_->session.Check(rd_kafka_last_error(), "read " + partition.topic);
  }
  impl_->started.insert(partition);
}

void Client::Stop(const UpstreamPartition& partition) {
  if (impl_->started.erase(partition) == 0) return;
  rd_kafka_consume_stop(impl_->topics.at(partition.topic).get(), partition.partition.value());
}

bool Client::Poll(std::chrono::milliseconds timeout, const std::function<void(Fetched&)>& take) {
  if (timeout.count() > 0) impl_->session.Attend();
  const Message message(
      rd_kafka_consume_queue(impl_->records.get(), static_cast<int>(timeout.count())));
  if (!message) return false;
  Fetched fetched{.topic = message->rkt != nullptr ? rd_kafka_topic_name(message->rkt) : "",
                  .partition = PartitionId(message->partition),
                  .offset = Offset(message->offset)};
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ReadRecord(*message, fetched.record);
  } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    fetched.kind = Fetched::Kind::kEnd;
  } else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    fetched.kind = Fetched::Kind::kOutOfRange;
  } else {
    impl_->session.Check(message->err, fmt::format("read {}", fetched.topic),
                         rd_kafka_message_errstr(message.get()));
  }
  take(fetched);
  return true;
}

}  // namespace weir::sources::kafka
