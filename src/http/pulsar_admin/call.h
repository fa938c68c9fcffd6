// One request to Pulsar's admin API, as its routes read it.
#pragma once

#include <nlohmann/json.hpp>

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "access/access.h"
#include "http/router.h"
#include "queue/pulsar_names.h"
#include "queue/queue.h"

namespace weir::http::pulsar_admin {

// A failure for which Pulsar has another status than that of its kind.
class AdminError : public std::runtime_error {
 public:
  AdminError(int status, const std::string& reason) : std::runtime_error(reason), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

// What a path names: one partition, or all of a topic's.
struct NamedTopic {
  queue::PulsarName name;
  table::TablePtr table;
  std::vector<queue::TopicPartition> partitions;
  bool is_partitioned = false;  // False for one partition of such a topic.

  // Throws 405 for a partitioned one. `what` begins the sentence "... needs one partition".
  queue::TopicPartition OnlyPartition(std::string_view what) const;
};

struct AdminCall {
  // The arguments are the tenant, the namespace, the topic, the subscription and a number.
  std::string Argument(size_t index) const;
  std::string ns() const { return Argument(0) + "/" + Argument(1); }
  queue::PulsarName name() const;
  int64_t number() const;

  bool Flag(const std::string& parameter) const;

  // Null if there is none. Throws kInvalid.
  nlohmann::json Body() const;

  const access::Principal& principal() const { return *request.principal; }

  // Asks for the privilege first, so that a refusal does not tell what exists.
  NamedTopic Topic(access::Action action) const;

  void RecordChange(std::string_view what, const NamedTopic& topic,
                    std::string_view detail = {}) const;

  queue::Queue& queue;
  access::Access& access;
  const Request& request;
  Router::Arguments arguments;
};

struct AdminRoute {
  const char* method;
  const char* path;

  // Null is answered with 204.
  nlohmann::json (*serve)(const AdminCall&);
};

// Their paths follow that of a topic.
std::span<const AdminRoute> TopicRoutes();
std::span<const AdminRoute> SubscriptionRoutes();

}  // namespace weir::http::pulsar_admin
