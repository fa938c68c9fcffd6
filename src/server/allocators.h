// Keeps the memory that allocators hold close to the memory that is in use.
//
// The budgets of server/memory_plan.h count live bytes. Left alone, each allocator in the process
// would also keep its own high-water mark, and those marks add up to far more than the budgets.
#pragma once

#include <cstddef>

#include "base/executor.h"

namespace weir::server {

// Call it before any thread starts.
void ConfigureAllocators();

// While it lives, free memory goes back to the kernel whenever the process nears its limit,
// once it has come to rest after some work, and twice a minute while it works.
class MemoryTrimmer {
 public:
  explicit MemoryTrimmer(size_t limit_bytes);

 private:
  PeriodicTask task_;
};

}  // namespace weir::server
