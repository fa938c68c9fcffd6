#include <set>

#include "base/text.h"
#include "cluster/cluster.h"
#include "http/rest/endpoints.h"
#include "http/rest/rights.h"
#include "iceberg/json_members.h"
#include "table/namespace_properties.h"
#include "table/transaction.h"

namespace weir::http {
namespace {

using access::Action;
using access::Object;
using nlohmann::json;

// Empty for a namespace of one level.
std::string ParentOf(const std::string& ns) {
  const size_t dot = ns.rfind('.');
  return dot == std::string::npos ? "" : ns.substr(0, dot);
}

// Held from reading a namespace's properties until they are written.
cluster::Cluster::Hold LockProperties(const Call& call) {
  return call.store.cluster().Lock("http/namespace-properties");
}

Response DescribeNamespace(const std::string& ns, const table::NamespaceProperties& properties) {
  return JsonResponseOf({{"namespace", NamespaceToJson(ns)}, {"properties", properties}});
}

Response ListNamespaces(const Call& call) {
  const std::string parent = NamespaceFromUrl(call.Parameter("parent"));
  if (!parent.empty()) RequireVisibleNamespace(call, parent);
  std::vector<std::string> children = VisibleNamespaces(call);
  std::erase_if(children,
                [&](const std::string& ns) { return FoldCase(ParentOf(ns)) != FoldCase(parent); });
  return Page(call, "namespaces", std::move(children), NamespaceToJson);
}

Response CreateNamespace(const Call& call) {
  const json body = call.Body();
  std::string ns = NamespaceFromJson(body);
  // Engines say "if not exists" by trying.
  if (call.Allows(Action::kSee, Object::Namespace(ns)) &&
      call.store.definitions()->FindNamespace(ns) != nullptr) {
    throw AlreadyExists("Namespace already exists: " + ns);
  }
  call.Require(Action::kCreate, Object::Server());
  if (const std::string parent = ParentOf(ns); !parent.empty()) {
    ns.replace(0, parent.size(), call.RequireNamespace(parent));
  }
  const table::NamespaceProperties properties = iceberg::PropertiesAt(body, "properties");
  try {
    table::Transaction transaction(call.store);
    transaction.CreateNamespace(ns);
    transaction.Add(table::NamespacePropertiesEntry(ns, properties));
    transaction.Commit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;
    const bool exists = call.store.definitions()->FindNamespace(ns) != nullptr;
    throw AlreadyExists(exists ? "Namespace already exists: " + ns : error.what());
  }
  call.RecordChange("CREATE SCHEMA", Object::Namespace(ns));
  return DescribeNamespace(ns, properties);
}

Response LoadNamespace(const Call& call) {
  const std::string ns = RequireVisibleNamespace(call, call.ns());
  return DescribeNamespace(ns, table::PropertiesOfNamespace(call.store, ns));
}

Response NamespaceExists(const Call& call) {
  RequireVisibleNamespace(call, call.ns());
  return NoContent();
}

Response DropNamespace(const Call& call) {
  call.Require(Action::kAdminister, Object::Namespace(call.ns()));
  const std::string ns = call.RequireNamespace(call.ns());
  const cluster::Cluster::Hold lock = LockProperties(call);
  try {
    table::Transaction transaction(call.store);
    transaction.DropNamespace(ns);
    transaction.Commit();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) throw NoSuchNamespace(ns);
    if (error.kind() != ErrorKind::kConflict) throw;
    throw RestError(409, "NamespaceNotEmptyException",
                    fmt::format("Namespace {} is not empty: {}", ns, error.what()));
  }
  call.RecordChange("DROP SCHEMA", Object::Namespace(ns));
  return NoContent();
}

Response UpdateNamespaceProperties(const Call& call) {
  call.Require(Action::kAlter, Object::Namespace(call.ns()));
  const json body = call.Body();
  const table::NamespaceProperties updates = iceberg::PropertiesAt(body, "updates");
  const std::vector<std::string> removals = iceberg::TextsAt(body, "removals");

  const cluster::Cluster::Hold lock = LockProperties(call);
  const std::string ns = call.RequireNamespace(call.ns());
  table::NamespaceProperties properties = table::PropertiesOfNamespace(call.store, ns);
  json done = {{"updated", json::array()}, {"removed", json::array()}, {"missing", json::array()}};
  for (const std::string& key : std::set(removals.begin(), removals.end())) {
    if (updates.contains(key)) {
      throw RestError(422, "UnprocessableEntityException",
                      fmt::format("the property {} is both updated and removed", key));
    }
    done[properties.erase(key) > 0 ? "removed" : "missing"].push_back(key);
  }
  for (const auto& [key, value] : updates) {
    properties[key] = value;
    done["updated"].push_back(key);
  }
  table::Transaction transaction(call.store);
  transaction.Add(table::NamespacePropertiesEntry(ns, properties));
  transaction.Commit();
  call.RecordChange("ALTER SCHEMA", Object::Namespace(ns));
  return JsonResponseOf(done);
}

}  // namespace

std::span<const Endpoint> NamespaceEndpoints() {
  static constexpr Endpoint kEndpoints[] = {
      {"GET", "namespaces", ListNamespaces},
      {"POST", "namespaces", CreateNamespace},
      {"GET", "namespaces/{namespace}", LoadNamespace},
      {"HEAD", "namespaces/{namespace}", NamespaceExists},
      {"DELETE", "namespaces/{namespace}", DropNamespace},
      {"POST", "namespaces/{namespace}/properties", UpdateNamespaceProperties}};
  return kEndpoints;
}

}  // namespace weir::http
