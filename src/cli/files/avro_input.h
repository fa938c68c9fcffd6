// An Avro container file, whose fields get the types that a topic of such records would give them.
#pragma once

#include <memory>

#include "cli/files/lookahead.h"
#include "cli/files/record_file.h"

namespace weir::cli {

// Throws kInvalid and kOverLimit.
std::unique_ptr<RecordFile> OpenAvroFile(Pieces bytes, const LoadContext& context);

}  // namespace weir::cli
