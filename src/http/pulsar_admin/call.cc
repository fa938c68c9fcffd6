#include "http/pulsar_admin/call.h"

#include <algorithm>

#include "base/text.h"
#include "queue/state_keys.h"
#include "table/table.h"

namespace weir::http::pulsar_admin {
namespace {

constexpr size_t kMaxAdminBodyBytes = 64_KiB;

}  // namespace

queue::TopicPartition NamedTopic::OnlyPartition(std::string_view what) const {
  if (!is_partitioned) return partitions.front();
  throw AdminError(
      405, fmt::format("{} needs one partition, such as {}-partition-0", what, name.ToString()));
}

// Pulsar's clients encode a name as a form's value, and then again for the path.
std::string AdminCall::Argument(size_t index) const {
  std::string encoded = arguments[index];
  std::ranges::replace(encoded, '+', ' ');
  return queue::UnescapeName(encoded);
}

queue::PulsarName AdminCall::name() const {
  return queue::PulsarName::Parse(fmt::format("{}/{}", ns(), Argument(2)));
}

int64_t AdminCall::number() const {
  const int64_t number = ParseInteger(arguments.back()).value_or(-1);
  if (number >= 0) return number;
  throw Error(ErrorKind::kInvalid, "the path must end in a number from 0, not {}",
              arguments.back());
}

bool AdminCall::Flag(const std::string& parameter) const {
  const auto found = request.query.find(parameter);
  return found != request.query.end() && FoldCase(found->second) == "true";
}

nlohmann::json AdminCall::Body() const {
  if (request.body.empty()) return nullptr;
  if (request.body.size() > kMaxAdminBodyBytes) {
    throw AdminError(413, fmt::format("the request's body may have {} bytes", kMaxAdminBodyBytes));
  }
  nlohmann::json body = nlohmann::json::parse(request.body, nullptr, false);
  if (body.is_discarded()) throw AdminError(400, "the request's body is not JSON");
  return body;
}

NamedTopic AdminCall::Topic(access::Action action) const {
  NamedTopic topic{.name = name()};
  const auto definitions = queue.store().definitions();
  access.Require(principal(), action, access::Object::Topic(*definitions, topic.name.topic()));
  topic.table = definitions->FindTopic(topic.name.topic());
  const auto definition = topic.table ? topic.table->definition() : nullptr;
  for (PartitionId id; definition && id.value() < definition->partitions; ++id) {
    if (topic.name.partition.value_or(id) == id) topic.partitions.push_back({definition->id, id});
  }
  if (topic.partitions.empty()) {
    throw Error(ErrorKind::kNotFound, "Topic {} not found", topic.name.ToString());
  }
  topic.is_partitioned = !topic.name.partition && queue::PulsarPartitions(*definition) > 0;
  return topic;
}

void AdminCall::RecordChange(std::string_view what, const NamedTopic& topic,
                             std::string_view detail) const {
  access.RecordChange(principal(), what, access::Object::Of(*topic.table), detail);
}

}  // namespace weir::http::pulsar_admin
