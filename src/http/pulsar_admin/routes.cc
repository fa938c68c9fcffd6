#include "http/pulsar_admin/routes.h"

#include <array>
#include <set>

#include "http/pulsar_admin/call.h"
#include "table/table.h"

namespace weir::http {
namespace pulsar_admin {
namespace {

using nlohmann::json;

// The topics of the call's namespace that its user may see, with their partitions as Pulsar counts.
std::vector<std::pair<queue::PulsarName, int32_t>> VisibleTopics(const AdminCall& call) {
  std::vector<std::pair<queue::PulsarName, int32_t>> topics;
  for (const table::TablePtr& table :
       call.access.Visible(call.principal(), call.queue.store().definitions())->Topics()) {
    if (auto name = queue::PulsarName::In(call.ns(), table->topic())) {
      topics.emplace_back(std::move(*name), queue::PulsarPartitions(*table->definition()));
    }
  }
  return topics;
}

json ListTopics(const AdminCall& call) {
  json names = json::array();
  for (auto& [name, partitions] : VisibleTopics(call)) {
    if (partitions == 0) names.push_back(name.ToString());
    for (PartitionId id; id.value() < partitions; ++id) {
      name.partition = id;
      names.push_back(name.ToString());
    }
  }
  return names;
}

json ListPartitionedTopics(const AdminCall& call) {
  json names = json::array();
  for (const auto& [name, partitions] : VisibleTopics(call)) {
    if (partitions > 0) names.push_back(name.ToString());
  }
  return names;
}

// The namespaces of SQL are those of the tenant `public`. Others exist only in topics' names.
json ListTenantNamespaces(const AdminCall& call) {
  if (call.Argument(0) != "public") return json::array();
  std::set<std::string> names = {std::string(queue::kDefaultPulsarNamespace)};
  for (const std::string& ns :
       call.access.Visible(call.principal(), call.queue.store().definitions())->Namespaces()) {
    if (ns != kDefaultNamespace) names.insert("public/" + ns);
  }
  return names;
}

json ListNone(const AdminCall& /*call*/) { return json::array(); }

constexpr auto kListings = std::to_array<AdminRoute>({
    {"GET", "/clusters", [](const AdminCall&) { return json::array({"standalone"}); }},
    {"GET", "/tenants", [](const AdminCall&) { return json::array({"public"}); }},
    {"GET", "/namespaces/{tenant}", ListTenantNamespaces},
    {"GET", "/namespaces/{tenant}/{namespace}/topics", ListTopics},
    {"GET", "/persistent/{tenant}/{namespace}", ListTopics},
    {"GET", "/persistent/{tenant}/{namespace}/partitioned", ListPartitionedTopics},
    // The admin client adds these to the two above.
    {"GET", "/non-persistent/{tenant}/{namespace}", ListNone},
    {"GET", "/non-persistent/{tenant}/{namespace}/partitioned", ListNone},
});

Response PulsarRefusal(int status, std::string_view reason) {
  Response response = JsonResponse(fmt::format(R"({{"reason":{}}})", JsonString(reason)));
  response.status = status;
  return response;
}

int AdminStatusOf(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kInvalid:
    case ErrorKind::kConflict:
    case ErrorKind::kOverLimit:
      return 412;
    case ErrorKind::kNotFound:
      return 404;
    case ErrorKind::kDenied:
      return dynamic_cast<const access::Unauthenticated*>(&error) != nullptr ? 401 : 403;
    case ErrorKind::kUnavailable:
      return 503;
    case ErrorKind::kCorrupt:
      break;
  }
  return 500;
}

Response ServeRoute(const AdminRoute& route, const AdminCall& call) try {
  const json answer = route.serve(call);
  if (answer.is_null()) return {.status = 204};
  return JsonResponse(answer.dump(-1, ' ', false, json::error_handler_t::replace));
} catch (const AdminError& error) {
  return PulsarRefusal(error.status(), error.what());
} catch (const Error& error) {
  return PulsarRefusal(AdminStatusOf(error), error.what());
}

}  // namespace
}  // namespace pulsar_admin

void AddPulsarAdmin(queue::Queue& queue, access::Access& access, Router& router) {
  using pulsar_admin::AdminRoute;
  const auto add = [&](const std::string& prefix, std::span<const AdminRoute> routes) {
    for (const AdminRoute& route : routes) {
      const auto serve = [&queue, &access, route](const Request& request, Router::Arguments path) {
        return pulsar_admin::ServeRoute(route, {queue, access, request, path});
      };
      router.Add(route.method, prefix + route.path, serve, pulsar_admin::PulsarRefusal);
    }
  };
  const std::string topic = "/admin/v2/persistent/{tenant}/{namespace}/{topic}";
  add("/admin/v2", pulsar_admin::kListings);
  add(topic, pulsar_admin::TopicRoutes());
  add(topic, pulsar_admin::SubscriptionRoutes());
}

}  // namespace weir::http
