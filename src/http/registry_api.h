// The routes of Confluent's schema registry API.
#pragma once

#include "http/router.h"

namespace weir::registry {
class Registry;
}

namespace weir::http {

// With an outside registry, each of them only says where that is.
void AddRegistryApi(registry::Registry& registry, Router& router);

}  // namespace weir::http
