// Iceberg's REST catalog.
//
// Loading a table flushes it first, so the answer holds every record that was acknowledged before
// the request, or `lake_freshness` before it. If the flush fails, so does the request: it never
// answers with older data. What a commit may do is for table/lake/engine_catalog.h to say.
#pragma once

#include <optional>
#include <string>

#include "http/router.h"

namespace weir::table {
class Store;
}

namespace weir::http {

// How engines reach a warehouse in S3. They bring their own credentials.
struct S3Address {
  std::string endpoint;  // Empty for Amazon's own. Buckets at any other are addressed by path.
  std::string region;
};

void AddRestCatalog(table::Store& store, access::Access& access, const std::optional<S3Address>& s3,
                    Router& router);

}  // namespace weir::http
