// Deletion vectors: the deleted positions of one data file, as a Roaring bitmap in a Puffin file.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/file_system.h"
#include "iceberg/foreign/manifest.h"

namespace weir::iceberg {

// Rising, and all below `row_count`. Throws kInvalid.
std::vector<int64_t> ParseDeletionVector(std::string_view blob, int64_t row_count);

// The same for an entry that is_vector(). Throws kCorrupt, naming the file.
std::vector<int64_t> ReadDeletionVector(FileSystem& files, const ForeignEntry& entry,
                                        int64_t row_count);

}  // namespace weir::iceberg
