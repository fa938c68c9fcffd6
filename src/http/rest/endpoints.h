// The routes of the REST catalog, by what they work on.
#pragma once

#include <span>

#include "http/rest/call.h"

namespace weir::http {

std::span<const Endpoint> NamespaceEndpoints();
std::span<const Endpoint> TableEndpoints();

}  // namespace weir::http
