// A CSV file, which is read twice: once to see every value, and once to load them.
//
// So a column's type holds its last value as well as its first, in the same memory for any size.
// Each record keeps the number of its row's line.
#pragma once

#include <functional>
#include <memory>

#include "cli/files/lookahead.h"
#include "cli/files/record_file.h"

namespace weir::cli {

// `from_start` gives the file's bytes, anew at each call. Throws kInvalid and kOverLimit.
std::unique_ptr<RecordFile> OpenCsvFile(std::function<Pieces()> from_start,
                                        const LoadContext& context);

}  // namespace weir::cli
