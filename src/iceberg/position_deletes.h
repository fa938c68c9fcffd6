// Position delete files. Each of Weir's names rows of exactly one data file, so that engines can
// match it to that file and it can be dropped with it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "iceberg/data_file.h"
#include "schema/schema.h"

namespace weir::iceberg {

// `file_path` and `pos`, with the ids that the specification reserves.
const std::vector<Field>& PositionDeleteFields();

// `positions` rise. Syncs the file; the caller syncs its directory.
DataFile WritePositionDeletes(FileSystem& files, const std::string& location,
                              const std::string& data_location, std::span<const int64_t> positions);

// Rising.
std::vector<int64_t> ReadPositionDeletes(FileSystem& files, const std::string& location);

}  // namespace weir::iceberg
