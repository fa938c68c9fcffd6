#include "server/system_views.h"

#include "queue/lag.h"

namespace weir::server {
namespace {

sql::Report Consumers(queue::Queue& queue) {
  return {.name = "consumers",
          .columns = {{"group_id"},
                      {"state"},
                      {"members", TypeKind::kInt},
                      {"topic"},
                      {"partition", TypeKind::kInt},
                      {"committed_offset", TypeKind::kLong},
                      {"end_offset", TypeKind::kLong},
                      {"lag", TypeKind::kLong}},
          .rows = [&queue](const table::Definitions& /*definitions*/) {
            std::vector<sql::Report::Row> rows;
            for (const queue::ConsumerLag& of : queue::ListLags(queue)) {
              rows.push_back({of.group, of.state, of.members, of.topic, of.partition.value(),
                              of.committed.value(), of.end.value(), of.lag()});
            }
            return rows;
          }};
}

}  // namespace

std::vector<sql::Report> SystemViews(queue::Queue& queue) { return {Consumers(queue)}; }

}  // namespace weir::server
