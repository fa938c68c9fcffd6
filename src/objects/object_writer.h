// Writes an object from front to back, holding at most one part of it in memory.
//
// It comes to exist, whole, when it is synced. One that fits a single part also goes into the
// cache, since merges and sweeps soon read what a flush wrote.
#pragma once

#include <memory>
#include <string>

#include "objects/block_cache.h"
#include "objects/object_store.h"

namespace weir::objects {

// With S3's 10,000 parts, an object can have 78 GiB.
inline constexpr size_t kPartBytes = 8_MiB;

// The store and the cache outlive the result.
std::unique_ptr<WritableFile> OpenObjectForWrite(ObjectStore& store, BlockCache& cache,
                                                 const std::string& path);

}  // namespace weir::objects
