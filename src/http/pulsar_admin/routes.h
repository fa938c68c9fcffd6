// Pulsar's admin API for topics and subscriptions, under /admin/v2.
#pragma once

#include "http/router.h"

namespace weir::queue {
class Queue;
}

namespace weir::http {

// `queue` and `access` outlive the router, whose requests have principals.
void AddPulsarAdmin(queue::Queue& queue, access::Access& access, Router& router);

}  // namespace weir::http
