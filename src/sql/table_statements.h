// The grammar of Weir's statements about tables. Each function starts after the first keyword, and
// gives nothing for a statement that is wholly DuckDB's.
#pragma once

#include <optional>
#include <string_view>

#include "sql/command.h"
#include "sql/token_stream.h"

namespace weir::sql {

// `text` is the whole statement.
std::optional<Command> ParseCreate(TokenStream& tokens, std::string_view text);
std::optional<Command> ParseAlter(TokenStream& tokens);
Command ParseCopy(TokenStream& tokens);
Command ParseTail(TokenStream& tokens);

}  // namespace weir::sql
