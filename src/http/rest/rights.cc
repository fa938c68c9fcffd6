#include "http/rest/rights.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "iceberg/json_members.h"
#include "table/table.h"

namespace weir::http {
namespace {

using access::Action;
using access::Object;
using table::EngineCatalog;

// Engines ask for `t.snapshots` as a table in the namespace `t` first, and go on to the metadata
// table only if there is none.
bool NamesPartOfVisibleTable(const Call& call, const TableName& name) {
  const auto definitions = call.store.definitions();
  const size_t dot = name.ns.rfind('.');
  if (dot == std::string::npos || definitions->FindNamespace(name.ns) != nullptr) return false;
  const TableName whole{name.ns.substr(0, dot), name.ns.substr(dot + 1)};
  return call.Allows(Action::kSee, Object::Named(*definitions, whole));
}

std::string ParentDirectoryOf(std::string_view location) {
  while (location.ends_with('/')) location.remove_suffix(1);
  return ToPath(location.substr(0, location.rfind('/')));
}

// Anywhere else a new table could take over files that are not its maker's.
void RequirePlaceInNamespace(const Call& call, const EngineCatalog::NamedChange& creation) {
  const std::string home = ParentDirectoryOf(call.state.engines.NewLocation(creation.table));
  for (const nlohmann::json& update : creation.change.updates) {
    if (iceberg::TextAt(update, "action") != "set-location") continue;
    if (ParentDirectoryOf(iceberg::TextAt(update, "location")) == home) continue;
    call.state.access.RecordRefusal(call.principal(),
                                    fmt::format("location of {}", creation.table));
    throw Error(ErrorKind::kDenied,
                "permission denied: only a superuser may put {} elsewhere than directly in {}",
                creation.table, ToLocation(home));
  }
}

std::set<Action> ActionsOfLakeCommit(const iceberg::TableChange& change) {
  const bool writes = !change.AddedSnapshots().empty();
  std::set<Action> actions;
  if (writes) actions = {Action::kInsert};
  const auto only_writes = [](const nlohmann::json& update) {
    const std::string& action = iceberg::TextAt(update, "action");
    return action == "add-snapshot" || action == "set-snapshot-ref";
  };
  if (!writes || !std::ranges::all_of(change.updates, only_writes)) actions.insert(Action::kAlter);
  return actions;
}

}  // namespace

void RequireOnTable(const Call& call, Action action, const TableName& name) {
  const auto definitions = call.store.definitions();
  const Object object = Object::Named(*definitions, name);
  if (call.Allows(action, object)) return;
  // Engines look for a table before they create it.
  const bool absent = object.kind == Object::Kind::kTable && object.table == TableId();
  if (absent && (call.Allows(Action::kCreate, object) || NamesPartOfVisibleTable(call, name))) {
    throw NoSuchTable(name);
  }
  call.Require(action, object);
}

std::vector<std::string> VisibleNamespaces(const Call& call) {
  std::vector<std::string> all = call.store.definitions()->Namespaces();
  std::set<std::string> visible;
  for (const std::string& ns : all) {
    if (!call.Allows(Action::kSee, Object::Namespace(ns))) continue;
    for (size_t end = ns.size(); end != 0 && end != ns.npos; end = ns.rfind('.', end - 1)) {
      visible.insert(FoldCase(ns.substr(0, end)));
    }
  }
  std::erase_if(all, [&](const std::string& ns) { return !visible.contains(FoldCase(ns)); });
  return all;
}

std::string RequireVisibleNamespace(const Call& call, const std::string& wanted) {
  if (!call.Allows(Action::kSee, Object::Namespace(wanted)) &&
      std::ranges::count(VisibleNamespaces(call), FoldCase(wanted), FoldCase) == 0) {
    call.Require(Action::kSee, Object::Namespace(wanted));
  }
  return call.RequireNamespace(wanted);
}

void AuthorizeCommit(const Call& call, EngineCatalog::NamedChange& named) {
  if (call.state.access.IsSuperuser(call.principal())) return;
  named.own_files_only = true;
  if (named.change.Creates()) {
    call.Require(Action::kCreate, Object::Namespace(named.table.ns));
    return RequirePlaceInNamespace(call, named);
  }
  // The answer to a commit is the table's metadata.
  RequireOnTable(call, Action::kSelect, named.table);
  const table::TablePtr table = call.store.definitions()->FindTable(named.table);
  named.append_only = table != nullptr && !named.change.AddedSnapshots().empty() &&
                      !(call.Allows(Action::kUpdate, Object::Of(*table)) &&
                        call.Allows(Action::kDelete, Object::Of(*table)));
  const bool is_lake = table != nullptr && table->definition()->is_lake();
  for (const Action action :
       is_lake ? ActionsOfLakeCommit(named.change) : std::set{Action::kInsert}) {
    RequireOnTable(call, action, named.table);
  }
}

void NoteCreation(const Call& call, const TableName& name) {
  const table::TablePtr table = call.store.definitions()->FindTable(name);
  if (table == nullptr) return;
  call.state.access.Created(call.principal(), Object::Of(*table));
  call.RecordChange("CREATE TABLE", Object::Of(*table));
}

void NoteCommit(const Call& call, const EngineCatalog::NamedChange& named) {
  if (named.change.Creates()) return NoteCreation(call, named.table);
  if (!ActionsOfLakeCommit(named.change).contains(Action::kAlter)) return;
  call.RecordChange("ALTER TABLE", Object::Named(*call.store.definitions(), named.table));
}

}  // namespace weir::http
