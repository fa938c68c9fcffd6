// DescribeConfigs and both kinds of AlterConfigs. Topics' settings can change; the broker's cannot.
#include "kafka/settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "kafka/api.h"
#include "kafka/topics.h"

namespace weir::kafka {
namespace {

constexpr int8_t kTopicResource = 2;
constexpr int8_t kBrokerResource = 4;

struct Resource {
  int8_t type = 0;
  std::string name;

  void Fields(auto& field) {
    field(type);
    field(name);
  }
};

struct Outcome {
  Resource resource;
  ErrorCode error = ErrorCode::kNone;
  std::optional<std::string> message;

  void Fields(auto& field) {
    field(error);
    field(message);
    resource.Fields(field);
  }
};

template <typename Result>
struct ConfigsResponse {
  std::vector<Result> results;

  void Fields(auto& field) {
    field(kNoThrottle);
    field(results);
  }
};

struct DescribeConfigsRequest {
  struct Wanted {
    Resource resource;
    std::optional<std::vector<std::string>> names;

    void Fields(auto& field) {
      resource.Fields(field);
      field(names);
    }
  };

  std::vector<Wanted> resources;
  bool include_synonyms = false;
  bool include_documentation = false;

  void Fields(auto& field) {
    field(resources);
    field(include_synonyms);
    field(include_documentation, Since(3));
  }
};

struct DescribedResource : Outcome {
  struct Config : ConfigValue {
    void Fields(auto& field) {
      field(name);
      field(value);
      field(read_only);
      field(source);
      field(false);                  // Whether it is sensitive.
      field(std::vector<int8_t>());  // Its synonyms.
      field(type, Since(3));
      field(std::optional<std::string>(), Since(3));  // Its documentation.
    }
  };

  std::vector<Config> configs;

  void Fields(auto& field) {
    Outcome::Fields(field);
    field(configs);
  }
};

std::vector<ConfigValue> DescribeBroker(const Broker& broker) {
  using enum queue::SettingType;
  const auto fixed = [](std::string name, const auto& value, queue::SettingType type) {
    return ConfigValue{std::move(name), fmt::to_string(value), type, ConfigSource::kDefault, true};
  };
  const auto topics_default = [&](std::string name, std::string_view topic_setting) {
    const queue::Setting& setting = queue::SettingNamed(topic_setting);
    return fixed(std::move(name), setting.default_value, setting.type);
  };
  return {fixed("auto.create.topics.enable", true, kBoolean),
          fixed("default.replication.factor", 1, kInt),
          fixed("delete.topic.enable", true, kBoolean),
          topics_default("log.cleanup.policy", "cleanup.policy"),
          topics_default("log.message.timestamp.type", "message.timestamp.type"),
          topics_default("log.retention.bytes", "retention.bytes"),
          topics_default("log.retention.ms", "retention.ms"),
          fixed("max.connections", broker.options.max_connections, kInt),
          topics_default("message.max.bytes", "max.message.bytes"),
          topics_default("min.insync.replicas", "min.insync.replicas"),
          fixed("node.id", broker.roster.own_id(), kInt),
          fixed("num.partitions", 1, kInt),
          fixed("socket.request.max.bytes", broker.options.max_request_bytes, kInt)};
}

std::vector<ConfigValue> ConfigsOf(const Resource& resource, const Call& call) {
  if (resource.type == kTopicResource) {
    return DescribeSettings(*RequireTopic(Action::kSee, resource.name, call)->definition());
  }
  if (resource.type != kBrokerResource) {
    throw Refusal(ErrorCode::kInvalidRequest, "only topics and the broker have settings");
  }
  // With no name, it asks for what was set for all brokers at run time.
  if (resource.name.empty()) return {};
  return DescribeBroker(call.broker());
}

ConfigsResponse<DescribedResource> DescribeConfigs(const DescribeConfigsRequest& request,
                                                   Call& call) {
  RequireFewTopics(request.resources.size());
  ConfigsResponse<DescribedResource> response;
  for (const auto& [resource, names] : request.resources) {
    DescribedResource& result = response.results.emplace_back(Outcome{resource});
    Attempt(result,
            [&] { result.configs = As<DescribedResource::Config>(ConfigsOf(resource, call)); });
    const NameFilter filter(names.value_or(std::vector<std::string>()));
    std::erase_if(result.configs, [&](const auto& config) { return !filter.Passes(config.name); });
  }
  return response;
}

template <typename Change>
struct AlterConfigsRequest {
  struct Wanted {
    Resource resource;
    std::vector<Change> changes;

    void Fields(auto& field) {
      resource.Fields(field);
      field(changes);
    }
  };

  std::vector<Wanted> resources;
  bool validate_only = false;

  void Fields(auto& field) {
    field(resources);
    field(validate_only);
  }
};

struct Edit {
  enum Operation : int8_t { kSet = 0, kDelete = 1, kAppend = 2, kSubtract = 3 };

  std::string name;
  int8_t operation = kSet;
  std::optional<std::string> value;

  void Fields(auto& field) {
    field(name);
    field(operation);
    field(value);
  }
};

const std::string& RequireValue(const std::string& name, const std::optional<std::string>& value) {
  if (!value) throw Refusal(ErrorCode::kInvalidConfig, "{:.100} cannot be null", name);
  return *value;
}

void EditList(const Edit& edit, queue::Settings& settings) {
  const queue::Setting& setting = queue::SettingNamed(edit.name);
  if (setting.type != queue::SettingType::kList) {
    throw Refusal(ErrorCode::kInvalidConfig, "{} is not a list", edit.name);
  }
  std::string& list = settings.try_emplace(edit.name, setting.default_value).first->second;
  std::vector<std::string_view> items = queue::SplitList(list);
  for (const std::string_view item : queue::SplitList(RequireValue(edit.name, edit.value))) {
    std::erase(items, item);
    if (edit.operation == Edit::kAppend) items.push_back(item);
  }
  list = fmt::to_string(fmt::join(items, ","));
}

void Apply(const std::vector<Edit>& edits, queue::Settings& settings) {
  for (const Edit& edit : edits) {
    if (edit.operation == Edit::kSet) {
      settings[edit.name] = RequireValue(edit.name, edit.value);
    } else if (edit.operation == Edit::kDelete) {
      settings.erase(std::string(queue::SettingNamed(edit.name).name));
    } else if (edit.operation == Edit::kAppend || edit.operation == Edit::kSubtract) {
      EditList(edit, settings);
    } else {
      throw Refusal(ErrorCode::kInvalidRequest, "there is no operation {}", edit.operation);
    }
  }
}

void Apply(const std::vector<NamedValue>& values, queue::Settings& settings) {
  settings = ToSettings(values);
}

template <typename Change>
ConfigsResponse<Outcome> AlterConfigs(const AlterConfigsRequest<Change>& request, Call& call) {
  RequireFewTopics(request.resources.size());
  ConfigsResponse<Outcome> response;
  for (const auto& wanted : request.resources) {
    Attempt(response.results.emplace_back(wanted.resource), [&] {
      if (wanted.resource.type != kTopicResource) {
        throw Refusal(ErrorCode::kInvalidRequest, "only a topic's settings can be changed");
      }
      const table::TablePtr table = RequireTopic(Action::kAlter, wanted.resource.name, call);
      queue::ChangeSettings(
          call.queue(), table, [&](queue::Settings& settings) { Apply(wanted.changes, settings); },
          request.validate_only);
      if (!request.validate_only) RecordChange("AlterConfigs", *table, call);
    });
  }
  return response;
}

}  // namespace

queue::Settings ToSettings(const std::vector<NamedValue>& values) {
  queue::Settings settings;
  for (const auto& [name, value] : values) settings[name] = RequireValue(name, value);
  return settings;
}

std::vector<ConfigValue> DescribeSettings(const table::TableDefinition& topic) {
  std::vector<ConfigValue> values;
  for (const queue::Setting& setting : queue::TopicSettings()) {
    ConfigValue& shown = values.emplace_back(std::string(setting.name),
                                             std::string(setting.default_value), setting.type);
    if (topic.key && shown.name == "cleanup.policy") shown.value = "compact";
    if (const auto set = topic.topic_config.find(shown.name); set != topic.topic_config.end()) {
      shown.value = set->second;
      shown.source = ConfigSource::kTopic;
    }
  }
  return values;
}

void RequireFewTopics(size_t count) {
  if (count > table::kMaxTables) {
    throw Error(ErrorKind::kOverLimit, "it names more than {} topics", table::kMaxTables);
  }
}

Apis SettingsApis() {
  return {{32, "DescribeConfigs", {1, 4}, 4, OnWorker<DescribeConfigs>},
          {33, "AlterConfigs", {0, 2}, 2, OnWorker<AlterConfigs<NamedValue>>},
          {44, "IncrementalAlterConfigs", {0, 1}, 1, OnWorker<AlterConfigs<Edit>>}};
}

}  // namespace weir::kafka
