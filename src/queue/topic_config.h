// Kafka's settings for one topic: which are accepted, and what they come to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::queue {

// No batch may be larger, before or after decompression, whatever its topic's setting.
inline constexpr size_t kMaxBatchBytes = size_t{32} << 20U;

// Numbered as DescribeConfigs reports them.
enum class SettingType : int8_t {
  kBoolean = 1,
  kString = 2,
  kInt = 3,
  kLong = 5,
  kDouble = 6,
  kList = 7,
};

struct Setting {
  std::string_view name;
  SettingType type = SettingType::kLong;
  std::string_view default_value;
  int64_t min = 0;           // Of a whole number.
  std::string_view choices;  // Of a string or a list, with commas between.
};

// In the order of their names.
std::span<const Setting> TopicSettings();

// Throws a Refusal with kInvalidConfig.
const Setting& SettingNamed(std::string_view name);
void CheckSetting(std::string_view name, std::string_view value);

// The items of a list setting, without the spaces around them.
std::vector<std::string_view> SplitList(std::string_view list);

struct TopicConfig {
  // `values` have passed CheckSetting.
  explicit TopicConfig(const std::map<std::string, std::string>& values);

  size_t max_message_bytes = 0;
  bool log_append_time = false;

  // How far a producer's timestamp may be from the server's time.
  int64_t max_past_ms = 0;
  int64_t max_future_ms = 0;

  // Nothing: no limit, or a cleanup policy without `delete`.
  std::optional<int64_t> retention_ms;
  std::optional<int64_t> retention_bytes;
  bool deletes = true;

  bool compacts = false;
  int64_t delete_retention_ms = 0;
  int64_t min_compaction_lag_ms = 0;
  int64_t max_compaction_lag_ms = 0;
  double min_dirty_ratio = 0;
};

}  // namespace weir::queue
