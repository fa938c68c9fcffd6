#include "sql/table_options.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "sql/errors.h"

namespace weir::sql {
namespace {

using table::OnError;

constexpr auto kPlannedOptions = std::to_array<std::string_view>(
    {"aggregates", "history_retention", "lake_freshness", "merge_engine", "queue_retention",
     "retention", "sequence", "sequence_groups", "sort_by", "source", "watermark",
     "watermark_delay"});

constexpr auto kPlannedFormats =
    std::to_array<std::string_view>({"avro", "canal", "csv", "debezium", "protobuf"});

int32_t ParsePartitions(std::string_view value) {
  const int64_t count = ParseInteger(value).value_or(0);
  if (count < 1 || count > table::kMaxPartitions) {
    throw Failure(kInvalidParameterValue, "partitions must be from 1 to {}, not {}",
                  table::kMaxPartitions, value);
  }
  return static_cast<int32_t>(count);
}

codec::Format ParseFormat(std::string_view value) {
  const codec::Format format = codec::FormatNamed(value).value_or(codec::Format::kUndecided);
  if (format != codec::Format::kUndecided) return format;
  if (std::ranges::count(kPlannedFormats, value) > 0) {
    throw NotSupported(fmt::format("format '{}'", value));
  }
  throw Failure(kInvalidParameterValue, "format must be 'json' or 'raw', not '{}'", value);
}

OnError ParseOnError(std::string_view value) {
  for (const OnError choice : {OnError::kDeadLetter, OnError::kReject}) {
    if (value == NameOf(choice)) return choice;
  }
  throw Failure(kInvalidParameterValue, "on_error must be 'dead_letter' or 'reject', not '{}'",
                value);
}

bool IsRawValue(const Field& column) {
  return column.name == "value" && column.type.kind == TypeKind::kBinary && !column.required;
}

}  // namespace

void TableOptions::Set(std::string_view name, std::string_view value) {
  if (name == "partitions") {
    partitions = ParsePartitions(value);
  } else if (name == "format") {
    format = ParseFormat(FoldCase(value));
  } else if (name == "on_error") {
    on_error = ParseOnError(FoldCase(value));
  } else if (std::ranges::count(kPlannedOptions, name) > 0) {
    throw NotSupported(fmt::format("the table option {}", name));
  } else {
    throw Failure(kInvalidParameterValue,
                  "there is no table option {}; use partitions, format or on_error", name);
  }
}

std::string_view NameOf(OnError on_error) {
  return on_error == OnError::kReject ? "reject" : "dead_letter";
}

table::TableDefinition DefineTable(TableName name, const TableOptions& options,
                                   std::vector<Field> columns) {
  table::TableDefinition definition{.name = std::move(name),
                                    .partitions = options.partitions,
                                    .format = options.format,
                                    .on_error = options.on_error};
  if (columns.empty()) return definition;
  if (options.format != codec::Format::kRaw) {
    definition.format = codec::Format::kJson;
    definition.declared = Schema::Declare(std::move(columns));
  } else if (columns.size() != 1 || !IsRawValue(columns[0])) {
    throw Failure(kInvalidParameterValue,
                  "a raw table has the one column value BLOB; leave the columns out");
  }
  return definition;
}

}  // namespace weir::sql
