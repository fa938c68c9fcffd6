// All that the rest of sql/ knows of DuckDB. No DuckDB type or exception crosses this header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "sql/command.h"
#include "sql/engine.h"
#include "sql/session.h"
#include "sql/settings.h"

namespace weir::table {
class Transaction;
}

namespace weir::sql::duck {

// A statement that is parsed and allowed. It is bound afresh at each run, so it sees the tables as
// they then are.
struct Query {
  bool returns_rows = false;

  // Stopping it halfway may leave half of its changes in the transaction.
  bool writes = false;

  // PostgreSQL's command tag, which a count of rows follows if `counts_rows`.
  std::string tag;
  bool counts_rows = false;
};

struct Description {
  std::vector<ValueType> parameters;
  std::vector<ResultColumn> columns;
};

// A connection runs one query at a time: destroy this, or Spool() it, before its statement ends.
class Rows {
 public:
  // Stops the query.
  virtual ~Rows() = default;

  virtual const std::vector<ResultColumn>& columns() const = 0;
  virtual Batch Next() = 0;

  // Runs the query to its end, and keeps the rows in DuckDB's memory and spill space.
  virtual void Spool() = 0;
};

// What one statement may see and do.
struct Access {
  table::Transaction& transaction;
  bool read_only = false;
};

// Not thread-safe, except for SetInterrupted().
class Connection {
 public:
  virtual ~Connection() = default;

  virtual std::shared_ptr<const Query> Parse(const command::ForDuckDb& command) = 0;

  // DuckDB's own transaction holds the session's temporary objects and the value of now().
  virtual void Begin() = 0;
  virtual void End(bool commit) = 0;

  // Describe, Open and Run go between these two, inside a transaction.
  virtual void BeginStatement(Access access) = 0;
  virtual void EndStatement() = 0;

  virtual Description Describe(const Query& query, const std::vector<ValueType>& types) = 0;
  virtual std::unique_ptr<Rows> Open(const Query& query, const std::vector<Parameter>& values) = 0;

  // For a query that returns no rows. Returns how many it wrote or deleted.
  virtual int64_t Run(const Query& query, const std::vector<Parameter>& values) = 0;

  // Forgets a statement that SQL's PREPARE made, or all of them.
  virtual void Deallocate(const std::optional<std::string>& name) = 0;

  // The zone's own spelling. Throws if there is no such zone.
  virtual std::string CheckTimeZone(const std::string& name) = 0;
  virtual void Apply(const Settings& settings) = 0;

  // While it is set, queries fail with SQLSTATE 57014.
  virtual void SetInterrupted(bool interrupted) = 0;
};

// Thread-safe. Outlives its connections.
class Database {
 public:
  virtual ~Database() = default;
  virtual std::unique_ptr<Connection> Connect() = 0;
};

// Tables' files are read through `files`.
std::unique_ptr<Database> OpenDatabase(FileSystem& files, const EngineOptions& options);

}  // namespace weir::sql::duck
