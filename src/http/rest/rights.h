// What each call of the REST catalog takes. All throw kDenied, and a refusal does not tell whether
// the table or namespace exists.
#pragma once

#include <string>
#include <vector>

#include "http/rest/call.h"

namespace weir::http {

void RequireOnTable(const Call& call, access::Action action, const TableName& name);

// The namespaces that the caller has a right in, and those above them, in the order of their names.
std::vector<std::string> VisibleNamespaces(const Call& call);

// The namespace as it was spelled when created. Throws NoSuchNamespace() too.
std::string RequireVisibleNamespace(const Call& call, const std::string& wanted);

// Also marks the change with what only its files can show: that they are the table's own, unless
// the caller is a superuser, and that it only appends, unless the caller may update and delete.
void AuthorizeCommit(const Call& call, table::EngineCatalog::NamedChange& named);

// Gives the caller its rights on a table that it has just made, and tells the audit log.
void NoteCreation(const Call& call, const TableName& name);

// The same after a commit that created one. Of the others, those that alter a table are audited.
void NoteCommit(const Call& call, const table::EngineCatalog::NamedChange& named);

}  // namespace weir::http
