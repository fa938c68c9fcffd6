// What CREATE TABLE may say beside its columns, and the definition that follows from it.
//
// An option that would have no effect is refused. Failures are SqlErrors, or Errors from below.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/definitions.h"

namespace weir::sql {

// One term of PARTITIONED BY.
struct PartitionTerm {
  std::string column;
  std::string transform;  // As in iceberg::PartitionField.
};

struct TableOptions {
  // False: the statement lists no columns, and the one in the text for DuckDB is a stand-in.
  bool has_columns = true;

  // The names of those that were Set(), in order.
  std::vector<std::string> given;

  int32_t partitions = 1;
  codec::Format format = codec::Format::kUndecided;
  table::OnError on_error = table::OnError::kDeadLetter;
  std::map<std::string, std::string> life_cycle;   // See sql/life_cycle_options.h.
  std::map<std::string, std::string> arrangement;  // See sql/arrangement_options.h.
  codec::FormatOptions format_options;
  std::vector<PartitionTerm> partition_by;

  // Without columns the table is plain. Its `source` is left for the caller to find by this name.
  table::KeyDefinition key;
  std::string source;

  // Throws for a name or value that is wrong or not supported.
  void Set(std::string_view name, std::string_view value);
};

// "dead_letter" or "reject".
std::string_view NameOf(table::OnError on_error);

// "7 days", "1.5 hours".
std::chrono::microseconds ParseDuration(std::string_view text);

// The place of a column, in any letter case.
std::optional<size_t> FindColumn(const std::vector<Field>& columns, std::string_view name);

// With no `columns`, the table infers them.
table::TableDefinition DefineTable(TableName name, const TableOptions& options,
                                   std::vector<Field> columns);

// Applies the options that were given, as ALTER TABLE ... SET does.
void Redefine(table::TableDefinition& definition, const TableOptions& options);

}  // namespace weir::sql
