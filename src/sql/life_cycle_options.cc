#include "sql/life_cycle_options.h"

#include "base/text.h"
#include "sql/errors.h"
#include "sql/table_options.h"
#include "table/event_times.h"
#include "table/lake_freshness.h"

namespace weir::sql {
namespace {

using std::chrono::microseconds;

constexpr const char* kQueueRetentionSetting = "retention.ms";

std::optional<microseconds> ParseLimit(std::string_view name, std::string_view value) {
  if (FoldCase(value) == "unlimited") return std::nullopt;
  const microseconds limit = ParseDuration(value);
  if (limit >= std::chrono::milliseconds(1)) return limit;
  throw Failure(kInvalidParameterValue,
                "{} of '{}' would keep nothing; 'unlimited' keeps everything", name, value);
}

void SetQueueRetention(table::TableDefinition& definition, std::optional<microseconds> limit) {
  if (!limit) {
    definition.topic_config.erase(kQueueRetentionSetting);
    return;
  }
  const auto policy = definition.topic_config.find("cleanup.policy");
  if (policy == definition.topic_config.end() && definition.key) {
    definition.topic_config["cleanup.policy"] = "compact,delete";
  } else if (policy != definition.topic_config.end() && policy->second == "compact") {
    policy->second = "compact,delete";
  }
  definition.topic_config[kQueueRetentionSetting] = std::to_string(limit->count() / 1000);
}

void CheckWatermark(const table::TableDefinition& definition) {
  const table::WatermarkRule& rule = definition.watermark;
  if (rule.column.empty()) {
    if (rule == table::WatermarkRule{.generation = rule.generation}) return;
    throw Failure(kInvalidParameterValue, "watermark_delay and watermark_idle need a watermark");
  }
  if (!definition.declared && !IsSystemColumnName(rule.column)) return;
  const std::vector<Field>& fields =
      definition.declared ? definition.declared->fields() : SystemFields();
  const std::optional<size_t> column = FindColumn(fields, rule.column);
  if (!column) {
    throw Failure(kUndefinedColumn, "watermark names \"{}\", which is not a column", rule.column);
  }
  if (table::HoldsEventTimes(fields[*column].type)) return;
  throw Failure(kInvalidParameterValue,
                "watermark names \"{}\", which is neither a TIMESTAMP nor a TIMESTAMPTZ",
                rule.column);
}

}  // namespace

void SetLifeCycleOption(table::TableDefinition& definition, std::string_view name,
                        std::string_view value) {
  table::WatermarkRule& rule = definition.watermark;
  if (name == "history_retention") {
    definition.history_retention = ParseDuration(value);
  } else if (name == "lake_freshness") {
    table::SetLakeFreshness(definition, ParseDuration(value));
  } else if (name == "queue_retention") {
    SetQueueRetention(definition, ParseLimit(name, value));
  } else if (name == "retention") {
    definition.retention = ParseLimit(name, value);
  } else if (name == "watermark") {
    if (value.empty()) rule = {.generation = rule.generation};
    rule.column = value;
    ++rule.generation;
  } else if (name == "watermark_delay") {
    rule.delay = ParseDuration(value);
  } else {
    rule.idle = ParseDuration(value);
  }
}

void CheckLifeCycleOptions(const table::TableDefinition& definition) {
  CheckWatermark(definition);
  if (!definition.retention) return;
  if (!definition.owner.empty() && definition.key) {
    throw Failure(kInvalidParameterValue,
                  "{} cannot have a retention, since its rows are for {} to delete",
                  definition.name, definition.owner);
  }
  const auto queue = definition.topic_config.find(kQueueRetentionSetting);
  if (queue != definition.topic_config.end() &&
      ParseInteger(queue->second) > definition.retention->count() / 1000) {
    throw Failure(kInvalidParameterValue,
                  "queue_retention cannot be longer than retention, since consumers read the rows");
  }
}

}  // namespace weir::sql
