#include "sql/table_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "codec/framed/descriptor_option.h"
#include "codec/text_options.h"
#include "sql/arrangement_options.h"
#include "sql/errors.h"
#include "sql/life_cycle_options.h"
#include "sql/token_stream.h"

namespace weir::sql {
namespace {

using codec::ChangeFormat;
using std::chrono::microseconds;
using table::OnError;

constexpr auto kProtobufOptions =
    std::to_array<std::string_view>({codec::kDescriptorOption, codec::kMessageOption});

constexpr auto kKeyedOptions = std::to_array<std::string_view>(
    {"aggregates", "merge_engine", "sequence", "sequence_groups", "source", "source_table"});

int32_t ParsePartitions(std::string_view value) {
  const int64_t count = ParseInteger(value).value_or(0);
  if (count < 1 || count > table::kMaxPartitions) {
    throw Failure(kInvalidParameterValue, "partitions must be from 1 to {}, not {}",
                  table::kMaxPartitions, value);
  }
  return static_cast<int32_t>(count);
}

void SetFormat(TableOptions& options, std::string_view value) {
  if (value == "debezium" || value == "canal") {
    options.format = codec::Format::kJson;
    options.key.format = table::ChangeFormatNamed(value);
    return;
  }
  options.format = codec::FormatNamed(value).value_or(codec::Format::kUndecided);
  if (options.format != codec::Format::kUndecided) return;
  throw Failure(kInvalidParameterValue,
                "format must be 'json', 'raw', 'csv', 'avro', 'protobuf', 'json_schema', "
                "'debezium' or 'canal', not '{}'",
                value);
}

OnError ParseOnError(std::string_view value) {
  for (const OnError choice : {OnError::kDeadLetter, OnError::kReject}) {
    if (value == NameOf(choice)) return choice;
  }
  throw Failure(kInvalidParameterValue, "on_error must be 'dead_letter' or 'reject', not '{}'",
                value);
}

// Reads the value of an option that has a grammar of its own.
template <typename Parse>
auto ParseValue(std::string_view option, std::string_view value, std::string_view example,
                Parse parse) {
  try {
    TokenStream tokens(value);
    auto parsed = parse(tokens);
    tokens.ExpectEnd();
    return parsed;
  } catch (const SqlError& error) {
    throw Failure(kInvalidParameterValue, "{} must be like '{}': {}", option, example,
                  error.what());
  }
}

// sequence: column, ...; ...
std::vector<table::SequenceGroup> ParseSequenceGroups(TokenStream& tokens) {
  std::vector<table::SequenceGroup> groups;
  do {
    table::SequenceGroup& group = groups.emplace_back();
    group.sequence = tokens.TakeName();
    tokens.Expect({":"});
    do {
      group.columns.push_back(tokens.TakeName());
    } while (tokens.Accept({","}));
  } while (tokens.Accept({";"}) && !tokens.AtEnd());
  return groups;
}

// column: function, ...
std::map<std::string, table::Aggregate> ParseAggregates(TokenStream& tokens) {
  std::map<std::string, table::Aggregate> aggregates;
  do {
    const std::string column = tokens.TakeName();
    const auto is_it = [&](const auto& other) { return FoldCase(other.first) == FoldCase(column); };
    if (std::ranges::any_of(aggregates, is_it)) {
      throw Failure(kSyntaxError, "{} is given twice", column);
    }
    tokens.Expect({":"});
    aggregates.emplace(column, table::AggregateNamed(FoldCase(tokens.TakeName())));
  } while (tokens.Accept({","}));
  return aggregates;
}

void SetKeyed(TableOptions& options, std::string_view name, std::string_view value) {
  if (value.empty()) throw Failure(kInvalidParameterValue, "{} cannot be empty", name);
  table::KeyDefinition& key = options.key;
  if (name == "merge_engine") {
    key.engine = table::MergeEngineNamed(FoldCase(value));
  } else if (name == "sequence") {
    key.sequence = value;
  } else if (name == "sequence_groups") {
    key.sequence_groups = ParseValue(name, value, "seen: a, b; paid: c", ParseSequenceGroups);
  } else if (name == "aggregates") {
    key.aggregates = ParseValue(name, value, "a: sum, b: max", ParseAggregates);
  } else if (name == "source") {
    options.source = value;
  } else {
    key.source_table = value;
  }
}

std::optional<microseconds> UnitNamed(std::string name) {
  using namespace std::chrono_literals;
  static const std::map<std::string, microseconds> kUnits = {
      {"millisecond", 1ms}, {"second", 1s}, {"minute", 1min},
      {"hour", 1h},         {"day", 24h},   {"week", 7 * 24h}};
  if (name.ends_with('s')) name.pop_back();
  const auto found = kUnits.find(name);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

bool IsRawValue(const Field& column) {
  return column.name == "value" && column.type.kind == TypeKind::kBinary && !column.required;
}

void RequireNoKeyedOptions(const TableOptions& options) {
  const auto keyed = std::ranges::find_first_of(options.given, kKeyedOptions);
  if (keyed != options.given.end()) {
    throw Failure(kInvalidParameterValue, "{} needs a table with a PRIMARY KEY", *keyed);
  }
  if (options.key.format != ChangeFormat::kJson) {
    throw Failure(kInvalidParameterValue, "format '{}' needs a table with a PRIMARY KEY",
                  table::NameOf(options.key.format));
  }
}

void RequireProducers(OnError on_error, bool follows) {
  if (on_error != OnError::kReject || !follows) return;
  throw Failure(kInvalidParameterValue,
                "a table with a source has no producer to refuse, so on_error cannot be 'reject'");
}

// Makes the key's columns NOT NULL, and spells their names as the columns do.
table::KeyDefinition DefineKey(const TableOptions& options, std::vector<Field>& columns) {
  table::KeyDefinition key = options.key;
  if (options.format == codec::Format::kRaw) {
    throw Failure(kInvalidParameterValue, "a raw table cannot have a PRIMARY KEY");
  }
  RequireProducers(options.on_error, !options.source.empty());
  for (std::string& name : key.columns) {
    if (const std::optional<size_t> column = FindColumn(columns, name)) {
      columns[*column].required = true;
      name = columns[*column].name;
    }
  }
  return key;
}

void SetFormatOptions(table::TableDefinition& definition, const TableOptions& options) {
  for (const auto& [name, value] : options.format_options) {
    // A keyed table's own format is always JSON.
    const bool is_protobuf = definition.format == codec::Format::kProtobuf ||
                             options.format == codec::Format::kProtobuf ||
                             (definition.key && definition.format_options.contains("descriptor"));
    if (std::ranges::count(kProtobufOptions, name) > 0 && !is_protobuf) {
      throw Failure(kInvalidParameterValue, "{} needs format 'protobuf'", name);
    }
    codec::RequireTextOptionApplies(name, definition.format, definition.declared != nullptr);
    definition.format_options.insert_or_assign(name, value);
  }
  codec::TextOptions::Of(definition.format_options);
  codec::CheckDescriptor(definition.format_options);
}

void SetLifeCycle(table::TableDefinition& definition, const TableOptions& options) {
  for (const auto& [name, value] : options.life_cycle) SetLifeCycleOption(definition, name, value);
  if (!options.life_cycle.empty()) CheckLifeCycleOptions(definition);
}

}  // namespace

void TableOptions::Set(std::string_view name, std::string_view value) {
  if (std::ranges::count(given, name) > 0) throw Failure(kSyntaxError, "{} is given twice", name);
  given.emplace_back(name);
  if (name == "partitions") {
    partitions = ParsePartitions(value);
  } else if (name == "format") {
    SetFormat(*this, FoldCase(value));
  } else if (name == "on_error") {
    on_error = ParseOnError(FoldCase(value));
  } else if (std::ranges::count(kLifeCycleOptions, name) > 0) {
    life_cycle.emplace(name, value);
  } else if (std::ranges::count(codec::kTextOptions, name) > 0 ||
             std::ranges::count(kProtobufOptions, name) > 0) {
    format_options.emplace(name, value);
  } else if (std::ranges::count(kKeyedOptions, name) > 0) {
    SetKeyed(*this, name, value);
  } else if (name == "fillfactor") {
    // PostgreSQL's tools write it.
    if (value == "100") return;
    throw Failure(kInvalidParameterValue, "files are always full, so fillfactor can only be 100");
  } else if (std::ranges::count(kArrangementOptions, name) > 0) {
    arrangement.emplace(name, value);
  } else {
    throw Failure(kInvalidParameterValue,
                  "there is no table option {}; use partitions, format, on_error, "
                  "{}, {}, {} or, with a PRIMARY KEY, {}",
                  name, fmt::join(kLifeCycleOptions, ", "), fmt::join(kArrangementOptions, ", "),
                  fmt::join(codec::kTextOptions, ", "), fmt::join(kKeyedOptions, ", "));
  }
}

std::string_view NameOf(OnError on_error) {
  return on_error == OnError::kReject ? "reject" : "dead_letter";
}

microseconds ParseDuration(std::string_view text) {
  constexpr double kMaxMicros = 1e17;  // Some three thousand years.
  TokenStream parts(text);
  const Token amount = parts.Take();
  const std::optional<microseconds> unit = UnitNamed(FoldCase(parts.Take().text));
  double count = -1;
  if (amount.kind == TokenKind::kNumber) {
    std::from_chars(amount.text.data(), amount.text.data() + amount.text.size(), count);
  }
  const double micros = unit ? count * static_cast<double>(unit->count()) : -1;
  if (micros < 0 || micros > kMaxMicros || !parts.AtEnd()) {
    throw Failure(kInvalidDatetimeFormat,
                  "\"{}\" is not a number of milliseconds, seconds, minutes, hours, days or weeks",
                  text);
  }
  return microseconds(std::llround(micros));
}

std::optional<size_t> FindColumn(const std::vector<Field>& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, FoldCase(name),
                                       [](const Field& column) { return FoldCase(column.name); });
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

table::TableDefinition DefineTable(TableName name, const TableOptions& options,
                                   std::vector<Field> columns) {
  table::TableDefinition definition{.name = std::move(name),
                                    .partitions = options.partitions,
                                    .format = options.format,
                                    .on_error = options.on_error};
  if (options.key.columns.empty()) {
    RequireNoKeyedOptions(options);
  } else {
    definition.format = codec::Format::kJson;
    definition.key = DefineKey(options, columns);
  }
  if (options.format == codec::Format::kCsv && (columns.empty() || definition.key)) {
    throw Failure(kInvalidParameterValue,
                  "format 'csv' needs declared columns, and no PRIMARY KEY");
  }
  if (!columns.empty() && options.format != codec::Format::kRaw) {
    if (definition.format == codec::Format::kUndecided) definition.format = codec::Format::kJson;
    definition.declared = Schema::Declare(std::move(columns));
  } else if (!columns.empty() && (columns.size() != 1 || !IsRawValue(columns[0]))) {
    throw Failure(kInvalidParameterValue,
                  "a raw table has the one column value BLOB; leave the columns out");
  }
  if (definition.key) definition.key->Check(definition.declared);
  definition.partition_by = DefinePartitions(options.partition_by, definition.declared);
  SetFormatOptions(definition, options);
  SetLifeCycle(definition, options);
  SetArrangementOptions(definition, options);
  return definition;
}

void Redefine(table::TableDefinition& definition, const TableOptions& options) {
  if (definition.is_lake()) definition.RequireWritable();
  for (const std::string& name : options.given) {
    if (options.life_cycle.contains(name) || options.format_options.contains(name) ||
        options.arrangement.contains(name)) {
      continue;
    }
    if (name == "on_error") {
      RequireProducers(options.on_error, definition.key && definition.key->source);
      definition.on_error = options.on_error;
    } else if (name != "partitions") {
      throw Failure(kInvalidParameterValue, "{} cannot change once the table is made", name);
    } else if (definition.key && options.partitions != definition.partitions) {
      throw Failure(kInvalidParameterValue, "a keyed table keeps its {} partitions",
                    definition.partitions);
    } else if (options.partitions < definition.partitions) {
      throw Failure(kInvalidParameterValue, "{} has {} partitions, and cannot lose any",
                    definition.name, definition.partitions);
    } else {
      definition.partitions = options.partitions;
    }
  }
  SetFormatOptions(definition, options);
  SetLifeCycle(definition, options);
  SetArrangementOptions(definition, options);
}

}  // namespace weir::sql
