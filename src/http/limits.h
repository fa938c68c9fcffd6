// What one HTTP port may hold and how long it waits.
#pragma once

#include <chrono>
#include <cstddef>

#include "base/units.h"

namespace weir::http {

struct Limits {
  // Further connections get 503 and are closed.
  size_t max_connections = 256;

  size_t max_header_bytes = 16_KiB;
  size_t max_body_bytes = 4_MiB;

  // Requests with larger bodies than the first wait until the second has room for them.
  size_t small_body_bytes = 256_KiB;
  size_t large_bodies_bytes = 8_MiB;

  // For a whole request to arrive, the wait for it included, and again for its response to leave.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(2);
};

}  // namespace weir::http
