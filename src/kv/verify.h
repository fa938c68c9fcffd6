// Looks for damage in the files of a Database, and changes none of them.
#pragma once

#include <string>

namespace weir::kv {

// Tests every checksum, and throws kCorrupt. The database may be open meanwhile, or missing.
void VerifyFiles(const std::string& directory);

}  // namespace weir::kv
