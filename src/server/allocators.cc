#include "server/allocators.h"

#include <malloc.h>

#include <chrono>
#include <cstdlib>
#include <ctime>

#include "base/units.h"
#include "server/machine.h"
#include "server/trim_rule.h"

namespace weir::server {
namespace {

TrimRule::CpuTime ProcessCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void ConfigureAllocators() {
  // With Arrow on malloc too, what a flush frees can hold the next requests, and the reverse.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*replace=*/0);

  // Memory freed in one arena serves no other, and the default is eight arenas a core.
  mallopt(M_ARENA_MAX, static_cast<int>(UsableCores()));

  // Batches and frames are reused without a page fault each; anything larger is unmapped when
  // freed.
  mallopt(M_MMAP_THRESHOLD, 4_MiB);
  mallopt(M_TRIM_THRESHOLD, 16_MiB);
}

MemoryTrimmer::MemoryTrimmer(size_t limit_bytes)
    : task_("trim-memory", TrimRule::kLookInterval, [limit_bytes, rule = TrimRule()]() mutable {
        const auto is_near_limit = [&] { return ResidentBytes() > limit_bytes / 4 * 3; };
        if (!rule.IsDue(ProcessCpuTime(), is_near_limit)) return;
        malloc_trim(0);
        rule.NoteTrimmed(ProcessCpuTime());
      }) {}

}  // namespace weir::server
