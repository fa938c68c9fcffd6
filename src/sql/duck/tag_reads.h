// AT (TAG => 'name'): a table as its tag has it, with the columns that it had then.
#pragma once

#include <duckdb/planner/tableref/bound_at_clause.hpp>

#include "sql/duck/library.h"
#include "table/definitions.h"
#include "table/scan.h"

namespace weir::sql::duck {

struct TaggedRows {
  Version version;
  table::Scan rows;
};

// Throws if the table has no such tag.
TaggedRows ReadTagged(const table::TablePtr& table, const std::string& tag);

// Nothing unless RewriteTagClauses() made the clause.
std::optional<std::string> TagIn(optional_ptr<duckdb::BoundAtClause> at);

// As FindEntry(). A view passes the clause on to its tables.
CatalogEntry* FindTaggedEntry(ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                              const std::string& name, const std::string& tag);

}  // namespace weir::sql::duck
