// The grammar of what Weir adds to SQL for a table's schema and its past.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "schema/schema_change.h"
#include "sql/table_options.h"
#include "sql/token_stream.h"

namespace weir::sql {

namespace alter {

// ALTER COLUMN a.b TYPE type. DuckDB parses it only for a whole column.
struct FieldType {
  FieldPath path;
  std::string type;
};

// SET (format = ..., ...)
struct Format {
  TableOptions options;
};

struct Reparse {};

// ROLLBACK TO VERSION n | TIMESTAMP 'time' | TAG name
struct Rollback {
  enum class To { kVersion, kTimestamp, kTag };

  To to = To::kVersion;
  std::string value;
};

}  // namespace alter

struct AlterStatement {
  QualifiedName table;
  bool if_exists = false;
  std::variant<alter::FieldType, alter::Format, alter::Reparse, alter::Rollback> action;
};

// Nothing for any other statement. `tokens` are at the start of `text`.
std::optional<AlterStatement> ParseAlterStatement(TokenStream tokens, std::string_view text);

// DuckDB's grammar has no AT (TAG => name), so each becomes AT (VERSION => {tag: name}).
std::string RewriteTagClauses(std::string text);

}  // namespace weir::sql
