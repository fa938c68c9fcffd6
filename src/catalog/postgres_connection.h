// One session with the PostgreSQL that holds a catalog. No wait is without a limit, and no message
// holds a password.
#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "catalog/database.h"

struct pg_conn;

namespace weir::catalog {

// The session is over, and whether its last statement ran is not known.
class ConnectionLost : public Error {
 public:
  explicit ConnectionLost(std::string_view message)
      : Error(ErrorKind::kUnavailable, "{}", message) {}
};

class PostgresConnection {
 public:
  // Throws Refused.
  explicit PostgresConnection(const std::string& url);

  // As Database::Run(), for results of text and bytea only. Throws ConnectionLost, or Refused for
  // a statement that failed.
  void Run(std::string_view sql, std::initializer_list<Database::Parameter> parameters = {},
           const Database::RowVisitor& visit = nullptr);

  // The first cell of the last row, or empty.
  std::string Ask(std::string_view sql, std::initializer_list<Database::Parameter> parameters = {});

 private:
  void AwaitResult();
  std::string Explain(std::string_view cause) const;

  std::string name_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace weir::catalog
