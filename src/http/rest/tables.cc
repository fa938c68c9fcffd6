#include "base/text.h"
#include "http/rest/endpoints.h"
#include "http/rest/rights.h"
#include "iceberg/json_members.h"
#include "table/table.h"

namespace weir::http {
namespace {

using access::Action;
using access::Object;
using nlohmann::json;
using table::EngineCatalog;
using table::Side;

constexpr size_t kMaxTablesInCommit = 100;

struct Target {
  table::TablePtr table;  // Null if there is none.
  Side side = Side::kRows;
};

Target FindTarget(const Call& call, TableName name) {
  const auto definitions = call.store.definitions();
  if (auto table = definitions->FindTable(name)) return {std::move(table)};
  const size_t dollar = name.name.rfind('$');
  if (dollar == std::string::npos) return {};
  const std::string suffix = FoldCase(name.name.substr(dollar));
  name.name.resize(dollar);
  table::TablePtr table = definitions->FindTable(name);
  if (!table || table->definition()->is_lake()) return {};
  if (suffix == "$errors") return {std::move(table), Side::kErrors};

  // What a plain table stores there is only its removals, which would mislead.
  if (suffix == "$changes" && table->key()) return {std::move(table), Side::kChanges};
  return {};
}

// NoSuchTable also when it is the namespace that is missing: Spark asks for `t.snapshots` as a
// table in the namespace `t` first, and tries the metadata table only after this exception.
Target RequireTarget(const Call& call, const TableName& name) {
  Target target = FindTarget(call, name);
  if (!target.table) throw NoSuchTable(name);
  return target;
}

void RequireChangeable(const Call& call, const TableName& name) {
  if (RequireTarget(call, name).side == Side::kRows) return;
  throw Error(ErrorKind::kDenied, "{} is a side table, which only Weir writes", name);
}

void RequireFreeName(const Call& call, const TableName& name) {
  call.RequireNamespace(name.ns);
  const auto definitions = call.store.definitions();
  if (definitions->FindTable(name)) {
    throw AlreadyExists(fmt::format("Table already exists: {}", name));
  }
  if (definitions->FindView(name) != nullptr) {
    throw AlreadyExists(fmt::format("View with same name already exists: {}", name));
  }
}

// Runs `change`. If it fails for a reason that `check` has an exception for, as when another call
// got there first, that one is thrown.
auto Checked(const auto& check, const auto& change) {
  check();
  try {
    return change();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kConflict) check();
    throw;
  }
}

// Every commit has a metadata file of its own.
std::string TagOf(const std::string& metadata_location) {
  return fmt::format("\"{:x}\"", std::hash<std::string>()(metadata_location));
}

Response DescribeTable(const std::string& metadata_location, const std::string& metadata_json) {
  if (metadata_location.empty()) return JsonResponse(R"({"metadata":)" + metadata_json + "}");
  Response response = JsonResponse(fmt::format(R"({{"metadata-location":{},"metadata":{}}})",
                                               JsonString(metadata_location), metadata_json));
  response.headers["ETag"] = TagOf(metadata_location);
  return response;
}

Response DescribeTable(const EngineCatalog::Loaded& loaded) {
  return DescribeTable(loaded.metadata_location, loaded.metadata_json);
}

Response DescribeIfChanged(const Call& call, const std::string& metadata_location,
                           const std::string& metadata_json) {
  const std::string tag = TagOf(metadata_location);
  Response response = call.request.Header("if-none-match").find(tag) != std::string_view::npos
                          ? Response{.status = 304, .headers = {{"ETag", tag}}}
                          : DescribeTable(metadata_location, metadata_json);
  response.headers["Cache-Control"] = "no-cache";
  return response;
}

Response ListTables(const Call& call) {
  const std::string ns = RequireVisibleNamespace(call, call.ns());
  std::vector<std::string> names;
  for (const table::TablePtr& table : call.store.definitions()->Tables()) {
    if (FoldCase(table->name().ns) == FoldCase(ns) &&
        call.Allows(Action::kSee, Object::Of(*table))) {
      names.push_back(table->name().name);
    }
  }
  return Page(call, "identifiers", std::move(names), [&](const std::string& name) {
    return json{{"namespace", NamespaceToJson(ns)}, {"name", name}};
  });
}

Response LoadTable(const Call& call) {
  RequireOnTable(call, Action::kSelect, call.name());
  const auto [table, side] = RequireTarget(call, call.name());
  if (table->definition()->is_lake()) {
    const EngineCatalog::Loaded loaded = EngineCatalog::Load(*table);
    return DescribeIfChanged(call, loaded.metadata_location, loaded.metadata_json);
  }
  try {
    call.state.flushes.Flush(*table, side);
  } catch (const Error& error) {
    if (!call.store.definitions()->FindTable(table->id())) throw NoSuchTable(call.name());
    const bool passing = error.kind() == ErrorKind::kUnavailable;
    throw Error(passing ? ErrorKind::kUnavailable : ErrorKind::kCorrupt,
                "cannot bring {} up to date: {}", table->name(), error.what());
  }
  const std::optional<iceberg::Table> lake = table->Lake(side);
  if (!lake) throw NoSuchTable(call.name());
  return DescribeIfChanged(call, lake->metadata_location(), lake->metadata_json());
}

Response TableExists(const Call& call) {
  RequireOnTable(call, Action::kSee, call.name());
  RequireTarget(call, call.name());
  return NoContent();
}

// Engines report every scan and commit, and Weir has no use for the reports.
Response DiscardMetrics(const Call& call) { return TableExists(call); }

Response CreateTable(const Call& call) {
  call.Require(Action::kCreate, Object::Namespace(call.ns()));
  const json body = call.Body();
  const TableName name{call.ns(), iceberg::TextAt(body, "name")};
  EngineCatalog& engines = call.state.engines;
  const auto create = [&] {
    const bool placed = iceberg::FindMember(body, "location") != nullptr;
    const std::string location =
        placed ? iceberg::TextAt(body, "location") : engines.NewLocation(name);
    std::vector<EngineCatalog::NamedChange> changes;
    changes.push_back({name, iceberg::CreationOf(body, Uuid::Random(), location)});
    AuthorizeCommit(call, changes.front());
    if (iceberg::FlagAt(body, "stage-create")) return engines.Stage(name, changes.front().change);
    const std::vector<EngineCatalog::Loaded> created = engines.Commit(changes);
    NoteCreation(call, name);
    return created.front();
  };
  return DescribeTable(Checked([&] { RequireFreeName(call, name); }, create));
}

// It takes over files that are in no table, and so under no grant.
Response RegisterTable(const Call& call) {
  call.Require(Action::kAdminister, Object::Namespace(call.ns()));
  const json body = call.Body();
  const TableName name{call.ns(), iceberg::TextAt(body, "name")};
  const std::string& file = iceberg::TextAt(body, "metadata-location");
  const bool overwrite = iceberg::FlagAt(body, "overwrite");
  const auto check = [&] {
    if (!overwrite || !call.store.definitions()->FindTable(name)) RequireFreeName(call, name);
  };
  const EngineCatalog::Loaded registered =
      Checked(check, [&] { return call.state.engines.Register(name, file, overwrite); });
  NoteCreation(call, name);
  return DescribeTable(registered);
}

EngineCatalog::NamedChange ReadChange(TableName name, const json& request) {
  for (const char* member : {"requirements", "updates"}) {
    if (iceberg::FindMember(request, member) != nullptr) continue;
    throw Error(ErrorKind::kInvalid, "a commit needs \"{}\"", member);
  }
  return {std::move(name),
          {iceberg::ArrayAt(request, "requirements"), iceberg::ArrayAt(request, "updates")}};
}

std::vector<EngineCatalog::Loaded> CommitChanges(const Call& call,
                                                 std::vector<EngineCatalog::NamedChange> changes) {
  for (EngineCatalog::NamedChange& named : changes) AuthorizeCommit(call, named);
  const auto check = [&] {
    const auto definitions = call.store.definitions();
    for (const EngineCatalog::NamedChange& named : changes) {
      const TableName& name = named.table;
      if (!named.change.Creates()) {
        RequireChangeable(call, name);
      } else if (definitions->FindTable(name)) {
        throw Error(ErrorKind::kConflict, "Requirement failed: table already exists: {}", name);
      } else {
        RequireFreeName(call, name);
      }
    }
  };
  auto results = Checked(check, [&] { return call.state.engines.Commit(changes); });
  for (const EngineCatalog::NamedChange& named : changes) NoteCommit(call, named);
  return results;
}

Response CommitTable(const Call& call) {
  return DescribeTable(CommitChanges(call, {ReadChange(call.name(), call.Body())}).front());
}

Response CommitTransaction(const Call& call) {
  const json body = call.Body();
  const json::array_t& requests = iceberg::ArrayAt(body, "table-changes");
  if (requests.empty() || requests.size() > kMaxTablesInCommit) {
    throw Error(ErrorKind::kInvalid, "a transaction changes 1 to {} tables, not {}",
                kMaxTablesInCommit, requests.size());
  }
  std::vector<EngineCatalog::NamedChange> changes;
  for (const json& request : requests) {
    changes.push_back(ReadChange(NameFromJson(iceberg::ObjectAt(request, "identifier")), request));
  }
  CommitChanges(call, std::move(changes));
  return NoContent();
}

Response RenameTable(const Call& call) {
  const json body = call.Body();
  const TableName from = NameFromJson(iceberg::ObjectAt(body, "source"));
  const TableName to = NameFromJson(iceberg::ObjectAt(body, "destination"));
  // It becomes a new table, on which its maker has every privilege.
  for (const Action action : {Action::kAlter, Action::kDrop, Action::kSelect, Action::kInsert,
                              Action::kUpdate, Action::kDelete}) {
    RequireOnTable(call, action, from);
  }
  call.Require(Action::kCreate, Object::Namespace(to.ns));
  const auto check = [&] {
    RequireChangeable(call, from);
    RequireFreeName(call, to);
  };
  Checked(check, [&] { call.state.engines.Rename(from, to); });
  call.RecordChange("RENAME TABLE", Object::Named(*call.store.definitions(), from));
  NoteCreation(call, to);
  return NoContent();
}

// PyIceberg writes the flag as Python does.
Response DropTable(const Call& call) {
  RequireOnTable(call, Action::kDrop, call.name());
  const std::string purge = FoldCase(call.Parameter("purgeRequested"));
  if (!purge.empty() && purge != "true" && purge != "false") {
    throw Error(ErrorKind::kInvalid, "purgeRequested must be true or false, not \"{}\"", purge);
  }
  Checked([&] { RequireChangeable(call, call.name()); },
          [&] { call.state.engines.Drop(call.name(), purge == "true"); });
  call.RecordChange("DROP TABLE", Object::Named(*call.store.definitions(), call.name()));
  return NoContent();
}

}  // namespace

std::span<const Endpoint> TableEndpoints() {
  static constexpr Endpoint kEndpoints[] = {
      {"GET", "namespaces/{namespace}/tables", ListTables},
      {"POST", "namespaces/{namespace}/tables", CreateTable},
      {"GET", "namespaces/{namespace}/tables/{table}", LoadTable},
      {"HEAD", "namespaces/{namespace}/tables/{table}", TableExists},
      {"POST", "namespaces/{namespace}/tables/{table}", CommitTable},
      {"DELETE", "namespaces/{namespace}/tables/{table}", DropTable},
      {"POST", "namespaces/{namespace}/tables/{table}/metrics", DiscardMetrics},
      {"POST", "namespaces/{namespace}/register", RegisterTable},
      {"POST", "tables/rename", RenameTable},
      {"POST", "transactions/commit", CommitTransaction}};
  return kEndpoints;
}

}  // namespace weir::http
