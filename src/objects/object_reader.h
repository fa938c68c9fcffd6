// Reads an object in ranges, through the cache.
//
// Reads are widened to whole blocks, and neighbouring blocks that are missing come in one request.
// A read that goes on where cached blocks end fetches as many more as lie before it, so a scan's
// requests double in size while a lookup's stay small.
#pragma once

#include <memory>
#include <string>

#include "objects/block_cache.h"
#include "objects/object_store.h"

namespace weir::objects {

// Throws kNotFound if there is no such object. The store and the cache outlive the result.
std::unique_ptr<ReadableFile> OpenObjectForRead(ObjectStore& store, BlockCache& cache,
                                                const std::string& path);

}  // namespace weir::objects
