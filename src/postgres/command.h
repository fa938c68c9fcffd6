// The statements that the door runs itself, because they act on its prepared statements and
// portals.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace weir::postgres {

inline constexpr int64_t kAllRows = std::numeric_limits<int64_t>::max();

struct Command {
  enum class Verb { kDeallocate, kDiscardAll, kDeclare, kFetch, kMove, kClose };

  Verb verb;
  std::string name;   // Of a statement or a cursor. Empty for ALL.
  int64_t rows = 0;   // To fetch or move.
  std::string query;  // Of DECLARE.

  bool operator==(const Command&) const = default;
};

// `text` is one statement. Gives nothing if it is of another kind. Throws SqlError.
std::optional<Command> ParseCommand(std::string_view text);

}  // namespace weir::postgres
