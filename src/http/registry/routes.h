// The routes of Confluent's schema registry API.
#pragma once

#include "http/router.h"

namespace weir::registry {
class Registry;
}

namespace weir::table {
class Store;
}

namespace weir::http {

// With an outside registry, each of them only says where that is.
void AddRegistryApi(registry::Registry& registry, table::Store& store, access::Access& access,
                    Router& router);

}  // namespace weir::http
