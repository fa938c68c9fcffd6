// What CREATE TABLE ... WITH (...) may say, and the definition that follows from it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/definitions.h"

namespace weir::sql {

struct TableOptions {
  // False: the statement lists no columns, and the one in the text for DuckDB is a stand-in.
  bool has_columns = true;

  int32_t partitions = 1;
  codec::Format format = codec::Format::kUndecided;
  table::OnError on_error = table::OnError::kDeadLetter;

  // Throws SqlError for a name or value that is wrong or not supported.
  void Set(std::string_view name, std::string_view value);
};

// "dead_letter" or "reject".
std::string_view NameOf(table::OnError on_error);

// With no `columns`, the table infers them.
table::TableDefinition DefineTable(TableName name, const TableOptions& options,
                                   std::vector<Field> columns);

}  // namespace weir::sql
