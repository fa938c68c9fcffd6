#include "server/doors.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/logging.h"
#include "cluster/cluster.h"
#include "flight/door.h"
#include "http/console/console.h"
#include "http/door.h"
#include "http/pulsar_admin/routes.h"
#include "kafka/door.h"
#include "postgres/door.h"
#include "pulsar/door.h"
#include "server/admin_door.h"
#include "server/monitoring.h"
#include "server/services.h"

namespace weir::server {
namespace {

std::vector<net::Listener> SqlListeners(Listeners& listeners) {
  std::vector<net::Listener> taken;
  taken.push_back(std::move(listeners.local));
  if (listeners.postgres) taken.push_back(std::move(*listeners.postgres));
  return taken;
}

// The cause names the database, which a client that has not logged in need not know.
void CatchUpForLogin(cluster::Cluster& cluster) try {
  cluster.CatchUp();
} catch (const Error& error) {
  LogDebug("{}", error.what());
  throw Error(ErrorKind::kUnavailable, "this node cannot reach its cluster; try again");
}

std::optional<http::S3Address> S3Of(const Storage& storage) {
  if (!IsObjectPath(storage.warehouse())) return std::nullopt;
  return http::S3Address{storage.s3_endpoint(), objects::RegionFromEnvironment()};
}

http::console::Options ConsoleOptions(const Endpoints& bound) {
  http::console::Options chosen;
  const auto add = [&chosen](const char* door, const std::optional<net::Address>& address) {
    if (address) chosen.doors[door] = address->ToString();
  };
  add("kafka", bound.kafka);
  add("postgres", bound.postgres);
  add("http", bound.http);
  add("flight", bound.flight);
  add("pulsar", bound.pulsar);
  return chosen;
}

std::vector<std::string> AllowedHosts(const Listeners& listeners, const DataDirectory& directory,
                                      const ServerOptions& options) {
  std::vector<std::string> hosts = options.security.allowed_hosts;
  const bool exposed = std::ranges::any_of(
      listeners.exposed, [](const std::string& door) { return door.starts_with("--http "); });
  // Its clients have always reached it by any name.
  if (hosts.empty() && exposed && directory.predates_users()) return {"*"};
  if (options.advertise) hosts.push_back(options.advertise->host);
  // The other nodes' consoles link to this one by that name.
  if (options.node.mode == NodeOptions::Mode::kCluster) {
    hosts.push_back(net::Address::Parse(listeners.advertised.at("http")).host);
  }
  return hosts;
}

http::DoorOptions HttpOptions(const Endpoints& bound, Services& services, const net::Tls* tls,
                              const MemoryPlan& plan) {
  http::DoorOptions chosen{.s3 = S3Of(services.storage()),
                           .registry = &services.registry(),
                           .access = &services.access(),
                           .tls = tls};
  chosen.more_routes.emplace_back([&](http::Router& router) {
    http::console::AddConsole(services.engine(), ConsoleOptions(bound), router);
    http::AddPulsarAdmin(services.queue(), services.access(), router);
    AddMonitoring({.queue = services.queue(),
                   .access = services.access(),
                   .reports = services.StatusReports(),
                   .directory = services.storage().directory().path(),
                   .memory_limit_bytes = plan.total_bytes},
                  router);
  });
  return chosen;
}

}  // namespace

struct Doors::Parts {
  std::optional<postgres::Door> postgres;
  std::optional<AdminDoor> admin;
  std::optional<http::Door> http;
  std::optional<kafka::Door> kafka;
  std::optional<pulsar::Door> pulsar;
  std::optional<flight::Door> flight;
};

Doors::Doors(Listeners listeners, Services& services, const net::Tls* tls, const MemoryPlan& plan,
             const ServerOptions& options)
    : parts_(std::make_unique<Parts>()) {
  access::Access* access = &services.access();
  const Endpoints bound = listeners.endpoints();
  const auto catch_up = std::bind_front(CatchUpForLogin, std::ref(services.store().cluster()));
  parts_->postgres.emplace(
      SqlListeners(listeners), services.engine(),
      postgres::DoorOptions{
          .max_held_bytes = plan.postgres_bytes, .tls = tls, .catch_up = catch_up});
  parts_->admin.emplace(std::move(listeners.admin), services.storage(), services.store());
  if (listeners.http) {
    http::DoorOptions chosen = HttpOptions(bound, services, tls, plan);
    chosen.allowed_hosts = AllowedHosts(listeners, services.storage().directory(), options);
    parts_->http.emplace(std::move(*listeners.http), services.store(), chosen);
  }
  if (listeners.kafka) {
    parts_->kafka.emplace(std::move(*listeners.kafka), services.queue(),
                          kafka::DoorOptions{.advertised = options.advertise,
                                             .request_bytes = plan.kafka_request_bytes,
                                             .response_bytes = plan.kafka_response_bytes,
                                             .outside_registry = services.registry().outside(),
                                             .access = access,
                                             .tls = tls});
  }
  if (listeners.flight) {
    parts_->flight.emplace(std::move(*listeners.flight), services.engine(),
                           flight::DoorOptions{.directory = services.storage().directory().path(),
                                               .tls = tls,
                                               .max_held_bytes = plan.flight_bytes,
                                               .catch_up = catch_up});
  }
  if (listeners.pulsar) {
    parts_->pulsar.emplace(
        std::move(*listeners.pulsar), services.queue(), *access, services.registry(),
        pulsar::DoorOptions{
            .request_bytes = plan.pulsar_bytes, .response_bytes = plan.pulsar_bytes, .tls = tls});
  }
}

Doors::~Doors() = default;

}  // namespace weir::server
