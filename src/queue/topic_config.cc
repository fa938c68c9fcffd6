#include "queue/topic_config.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "queue/error_code.h"

namespace weir::queue {
namespace {

using enum SettingType;

constexpr std::string_view kNever = "9223372036854775807";

// Those that TopicConfig does not read tune segments, indexes, tiers, replicas or syncing. Weir has
// no such thing to tune, or always does the most that they could ask. Tools set them unasked, and
// MirrorMaker stops at the first that it cannot copy.
constexpr auto kSettings = std::to_array<Setting>({
    {"cleanup.policy", kList, "delete", 0, "compact,delete"},
    {"compression.gzip.level", kInt, "-1", -1},
    {"compression.lz4.level", kInt, "9", 1},
    {"compression.type", kString, "producer", 0, "producer,uncompressed,gzip,snappy,lz4,zstd"},
    {"compression.zstd.level", kInt, "3", -131072},
    {"delete.retention.ms", kLong, "86400000"},
    {"file.delete.delay.ms", kLong, "60000"},
    {"flush.messages", kLong, "1", 1},
    {"flush.ms", kLong, "0"},
    {"index.interval.bytes", kInt, "4096"},
    {"local.retention.bytes", kLong, "-2", -2},
    {"local.retention.ms", kLong, "-2", -2},
    {"max.compaction.lag.ms", kLong, kNever, 1},
    {"max.message.bytes", kInt, "16777216"},
    {"message.downconversion.enable", kBoolean, "false", 0, "true,false"},
    {"message.timestamp.after.max.ms", kLong, kNever},
    {"message.timestamp.before.max.ms", kLong, kNever},
    {"message.timestamp.type", kString, "CreateTime", 0, "CreateTime,LogAppendTime"},
    {"min.cleanable.dirty.ratio", kDouble, "0.5"},
    {"min.compaction.lag.ms", kLong, "0"},
    {"min.insync.replicas", kInt, "1", 1, "1"},
    {"preallocate", kBoolean, "false", 0, "true,false"},
    {"remote.storage.enable", kBoolean, "false", 0, "true,false"},
    {"retention.bytes", kLong, "-1", -1},
    {"retention.ms", kLong, "-1", -1},
    {"segment.bytes", kInt, "1073741824", 14},
    {"segment.index.bytes", kInt, "10485760", 4},
    {"segment.jitter.ms", kLong, "0"},
    {"segment.ms", kLong, "604800000", 1},
    {"unclean.leader.election.enable", kBoolean, "false", 0, "true,false"},
});

std::optional<double> ParseRatio(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !(value >= 0 && value <= 1)) return std::nullopt;
  return value;
}

bool Lists(std::string_view list, std::string_view item) {
  return std::ranges::count(SplitList(list), item) > 0;
}

// What the value should have been, if it is not that.
std::optional<std::string> FindFault(const Setting& setting, std::string_view value) {
  const auto is_choice = [&](std::string_view item) { return Lists(setting.choices, item); };
  if (setting.type == kList) {
    if (!value.empty() && std::ranges::all_of(SplitList(value), is_choice)) return std::nullopt;
    return fmt::format("one or more of {}", setting.choices);
  }
  if (!setting.choices.empty()) {
    return is_choice(value) ? std::nullopt
                            : std::optional(fmt::format("one of {}", setting.choices));
  }
  if (setting.type == kDouble) {
    return ParseRatio(value) ? std::nullopt : std::optional<std::string>("a number from 0 to 1");
  }
  const int64_t max = setting.type == kInt ? std::numeric_limits<int32_t>::max()
                                           : std::numeric_limits<int64_t>::max();
  const std::optional<int64_t> number = ParseInteger(value);
  if (number && *number >= setting.min && *number <= max) return std::nullopt;
  return fmt::format("a whole number from {} to {}", setting.min, max);
}

}  // namespace

std::span<const Setting> TopicSettings() { return kSettings; }

const Setting& SettingNamed(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kSettings, name, {}, &Setting::name);
  if (found == kSettings.end() || found->name != name) {
    throw Refusal(ErrorCode::kInvalidConfig, "Weir has no topic setting named {:.100}", name);
  }
  return *found;
}

void CheckSetting(std::string_view name, std::string_view value) {
  if (const auto expected = FindFault(SettingNamed(name), value)) {
    throw Refusal(ErrorCode::kInvalidConfig, "{} must be {}, but is \"{:.100}\"", name, *expected,
                  value);
  }
}

std::vector<std::string_view> SplitList(std::string_view list) {
  std::vector<std::string_view> items;
  for (const auto part : std::views::split(list, ',')) {
    std::string_view item(part.begin(), part.end());
    while (item.starts_with(' ')) item.remove_prefix(1);
    while (item.ends_with(' ')) item.remove_suffix(1);
    items.push_back(item);
  }
  return items;
}

TopicConfig::TopicConfig(const std::map<std::string, std::string>& values) {
  const auto text = [&](std::string_view name) -> std::string_view {
    const auto found =
        std::ranges::find_if(values, [&](const auto& set) { return set.first == name; });
    return found != values.end() ? std::string_view(found->second)
                                 : SettingNamed(name).default_value;
  };
  const auto number = [&](std::string_view name) { return ParseInteger(text(name)).value(); };
  const auto limit = [&](std::string_view name) {
    return deletes && number(name) >= 0 ? std::optional(number(name)) : std::nullopt;
  };

  max_message_bytes = std::min<size_t>(number("max.message.bytes"), kMaxBatchBytes);
  log_append_time = text("message.timestamp.type") == "LogAppendTime";
  max_past_ms = number("message.timestamp.before.max.ms");
  max_future_ms = number("message.timestamp.after.max.ms");
  deletes = text("cleanup.policy").find("delete") != std::string_view::npos;
  retention_ms = limit("retention.ms");
  retention_bytes = limit("retention.bytes");
  compacts = text("cleanup.policy").find("compact") != std::string_view::npos;
  delete_retention_ms = number("delete.retention.ms");
  min_compaction_lag_ms = number("min.compaction.lag.ms");
  max_compaction_lag_ms = number("max.compaction.lag.ms");
  min_dirty_ratio = ParseRatio(text("min.cleanable.dirty.ratio")).value();
}

}  // namespace weir::queue
