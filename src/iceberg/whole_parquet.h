// Work on a whole Parquet file, whoever wrote it and whatever its columns. Throws kCorrupt, naming
// the file, for one that is damaged.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/file_system.h"

namespace weir::iceberg {

// The id of a position delete file's column `file_path`.
inline constexpr int32_t kDeleteTargetId = 2147483546;

// Decodes every value and tests the checksums that it has. Returns the number of rows.
int64_t VerifyParquet(FileSystem& files, const std::string& path);

// The bytes of a position delete file like this one, with each data file's location changed.
std::string WithTargetsChanged(FileSystem& files, const std::string& path,
                               const std::function<std::string(std::string_view)>& change);

}  // namespace weir::iceberg
