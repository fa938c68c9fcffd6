// The database that says where each Iceberg table's metadata is now, in the layout of Iceberg's
// JDBC catalog, and beside it holds the state of Weir's that is not rows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/ids.h"

namespace weir::catalog {

// Applied whole or not at all.
struct Change {
  struct Pointer {
    TableName table;
    std::optional<std::string> expected;  // Nothing: there is no such table.
    std::optional<std::string> location;  // Nothing: drop it.
  };

  std::vector<Pointer> pointers;

  // If given, exactly these namespaces exist afterwards.
  std::optional<std::vector<std::string>> namespaces;

  // Nothing erases the key. Keys and values are any bytes.
  std::map<std::string, std::optional<std::string>> state;
};

enum class CommitOutcome { kCommitted, kLostRace };

// A failure that is known to have changed nothing.
class Refused : public Error {
 public:
  explicit Refused(std::string_view message) : Error(ErrorKind::kUnavailable, "{}", message) {}
};

// Thread-safe. Throws kUnavailable when the database cannot be read or written. Unless that is a
// Refused, a commit that threw may still have happened, so look before deleting what it names.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::optional<std::string> MetadataLocation(const TableName& table) = 0;
  virtual std::map<std::string, std::string> LoadState() = 0;

  // Durable on return. kLostRace: a pointer was not as expected.
  virtual CommitOutcome Commit(const Change& change) = 0;
};

}  // namespace weir::catalog
