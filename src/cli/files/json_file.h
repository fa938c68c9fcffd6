// A file of JSON Lines, whose lines become records as they are, or of JSON in another layout.
#pragma once

#include <functional>
#include <memory>

#include "cli/files/lookahead.h"
#include "cli/files/record_file.h"

namespace weir::cli {

// `format` is kJsonLines or kJson. `from_start` gives the file's bytes, anew at each call: for a
// table that is yet to be made, the file is first read through.
std::unique_ptr<RecordFile> OpenJsonFile(const std::function<Pieces()>& from_start,
                                         FileFormat format, const LoadContext& context);

// The same for bytes that can be read only once.
std::unique_ptr<RecordFile> OpenJsonStream(Pieces bytes, FileFormat format,
                                           const LoadContext& context);

}  // namespace weir::cli
