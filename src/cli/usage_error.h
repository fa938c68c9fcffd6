// A command was called wrongly, so the exit status is 2.
#pragma once

#include <utility>

#include "base/error.h"

namespace weir::cli {

class UsageError : public Error {
 public:
  template <typename... Args>
  explicit UsageError(fmt::format_string<Args...> format, Args&&... args)
      : Error(ErrorKind::kInvalid, format, std::forward<Args>(args)...) {}
};

}  // namespace weir::cli
