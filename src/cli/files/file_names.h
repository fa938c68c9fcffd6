// The files that arguments name, with patterns that no shell has expanded.
#pragma once

#include <string>
#include <vector>

namespace weir::cli {

// An argument that names no file and has *, ? or [ becomes the files that match it, in the order of
// their names. Throws kNotFound if none does.
std::vector<std::string> ExpandFileNames(const std::vector<std::string>& arguments);

}  // namespace weir::cli
