// A prepared statement, and a portal: one with its parameters, which runs a page at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "postgres/command.h"
#include "postgres/parameters.h"
#include "postgres/types.h"
#include "sql/session.h"

namespace weir::postgres {

// Has neither a command nor a statement if its text was empty, and both for DECLARE.
struct Prepared {
  std::optional<Command> command;
  std::shared_ptr<sql::Statement> statement;
  std::vector<ParameterType> parameters;

  // The types that the client was last told its rows have. No others may be sent.
  std::optional<std::vector<Oid>> described;

  Reservation memory;
};

struct Portal {
  bool empty() const { return !prepared->command && !prepared->statement; }

  // Up to `max_rows` more rows of `result`, perhaps none yet, or null at its end.
  Batch Take(int64_t max_rows);

  std::shared_ptr<Prepared> prepared;
  std::vector<sql::Parameter> parameters;
  std::vector<Format> formats;  // As the Bind gave them.
  Reservation memory;

  std::unique_ptr<sql::Result> result;  // Null until it starts.
  Batch unsent;
  bool finished = false;
};

// The result of a command that returns no rows.
std::unique_ptr<sql::Result> TagResult(std::string tag);

// The result of FETCH or MOVE on `cursor`, which has started.
std::unique_ptr<sql::Result> FetchResult(const Command& command, std::shared_ptr<Portal> cursor);

}  // namespace weir::postgres
