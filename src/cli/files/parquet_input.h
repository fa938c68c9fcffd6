// A Parquet file, read a few pages at a time however large its row groups are.
#pragma once

#include <memory>

#include "cli/files/record_file.h"

namespace weir::cli {

// `input` outlives the result. Throws kInvalid.
std::unique_ptr<RecordFile> OpenParquetFile(Input& input, const LoadContext& context);

}  // namespace weir::cli
