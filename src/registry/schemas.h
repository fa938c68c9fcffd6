// The schemas that the registry has given ids, and how it tells that two are the same.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "registry/compatibility.h"
#include "table/logged_schemas.h"

namespace weir::table {
class Store;
}

namespace weir::registry {

using codec::SchemaId;
using table::LoggedSchema;

// A schema that has compiled, whether or not it has an id.
struct Candidate {
  LoggedSchema schema;
  codec::WriterSchemaPtr compiled;
  std::string canonical;  // The same whatever its spacing, comments and order of JSON's keys.
};

// Not thread-safe, but for logged().
class Schemas {
 public:
  explicit Schemas(table::Store& store);

  const table::LoggedSchemas& logged() const { return logged_; }

  // Its references have their ids. Throws a Refusal.
  Candidate Prepare(LoggedSchema schema) const;
  Candidate Prepare(SchemaId id) const { return Prepare(*logged_.Get(id)); }

  // Those of the same schema. Only an import makes more than one.
  std::vector<SchemaId> IdsOf(const Candidate& candidate) const;
  SchemaId NextId() const;

  // Once its entry has committed.
  void Note(SchemaId id);

  Faults Check(const Candidate& reader, const Candidate& writer) const;

 private:
  table::Store& store_;
  table::LoggedSchemas logged_;
  std::multimap<uint64_t, SchemaId> by_fingerprint_;
  SchemaId last_id_;
};

}  // namespace weir::registry
