// Reads a flat TOML file. Apart from cli/settings.cc, because the parser is slow to compile.
#pragma once

#include <map>
#include <string>

namespace weir::cli {

// Each key with its string or integer as text. Throws UsageError, naming the line.
std::map<std::string, std::string> ReadConfigFile(const std::string& path);

}  // namespace weir::cli
