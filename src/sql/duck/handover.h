// Marks where one thread's writes pass to DuckDB's other threads.
//
// DuckDB's task queue already orders them, but by atomics in a library that ThreadSanitizer does
// not see. A suppression would also hide true races between those threads.
#pragma once

#include <atomic>

#include "base/error.h"

namespace weir::sql::duck {

class Handover {
 public:
  void Give() { given_.store(true, std::memory_order_release); }
  void Take() const { WEIR_ASSERT(given_.load(std::memory_order_acquire)); }

 private:
  std::atomic<bool> given_ = false;
};

}  // namespace weir::sql::duck
