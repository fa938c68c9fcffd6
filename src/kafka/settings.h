// Topics' settings as requests give them and responses show them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queue/topic_admin.h"
#include "queue/topic_config.h"

namespace weir::kafka {

struct NamedValue {
  std::string name;
  std::optional<std::string> value;

  void Fields(auto& field) {
    field(name);
    field(value);
  }
};

enum class ConfigSource : int8_t { kTopic = 1, kDefault = 5 };

struct ConfigValue {
  std::string name;
  std::string value;
  queue::SettingType type = queue::SettingType::kString;
  ConfigSource source = ConfigSource::kDefault;
  bool read_only = false;
};

// Throws a Refusal for a null value.
queue::Settings ToSettings(const std::vector<NamedValue>& values);

// Defaults too.
std::vector<ConfigValue> DescribeSettings(const table::TableDefinition& topic);

// Each topic adds all its settings to a response, so a request may name no more than can exist.
// Throws kOverLimit.
void RequireFewTopics(size_t count);

}  // namespace weir::kafka
