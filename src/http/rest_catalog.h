// The read side of Iceberg's REST catalog.
//
// Loading a table flushes it first, so the answer holds every record that was acknowledged before
// the request. If the flush fails, so does the request: it never answers with older data.
#pragma once

#include "http/router.h"

namespace weir::table {
class Store;
}

namespace weir::http {

void AddRestCatalog(table::Store& store, Router& router);

}  // namespace weir::http
