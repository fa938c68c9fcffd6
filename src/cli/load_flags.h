// The flags of `weir load` that say how its files are read.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/files/load_options.h"

namespace weir::cli {

struct LoadFlag {
  std::string_view name;
  std::string_view value_name;  // Empty: it takes no value.
  std::string_view help;

  // Throws UsageError.
  void (*set)(LoadOptions& options, const std::string& value);
};

std::span<const LoadFlag> LoadFlags();

}  // namespace weir::cli
