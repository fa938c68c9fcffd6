// Failures are thrown as Error and caught once per request or task. Bugs are asserted.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace weir {

// Named for what the caller should do about it.
enum class ErrorKind {
  kInvalid,      // Mend the request.
  kNotFound,     // Name something that exists.
  kConflict,     // Another change got there first.
  kDenied,       // Not allowed.
  kOverLimit,    // Ask for less.
  kUnavailable,  // Retry later: the disk is full, or the server is stopping.
  kCorrupt,      // Stored data is damaged; a person must look.
};

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Ends the process at once, for when going on could lose or misreport data.
[[noreturn]] void Fatal(std::string_view message);

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

}  // namespace weir

// On in release builds.
#define WEIR_ASSERT(condition) \
  (static_cast<bool>(condition) ? void() : ::weir::FailAssertion(#condition, __FILE__, __LINE__))
