#include "base/error.h"

#include <cstdlib>

#include "base/logging.h"

namespace weir {

void Fatal(std::string_view message) {
  LogError("stopping: {}", message);
  std::_Exit(1);
}

void FailAssertion(const char* condition, const char* file, int line) {
  LogError("this is a bug in Weir: {}:{}: {} does not hold", file, line, condition);
  std::abort();
}

}  // namespace weir
