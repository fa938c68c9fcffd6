// The failures that the door itself reports, and their SQLSTATE codes.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "sql/session.h"

namespace weir::postgres {

struct SqlState {
  std::string_view code;
  ErrorKind kind = ErrorKind::kInvalid;
};

inline constexpr SqlState kProtocolViolation{"08P01"};
inline constexpr SqlState kNotSupported{"0A000"};
inline constexpr SqlState kDatetimeOverflow{"22008"};
inline constexpr SqlState kInvalidEncoding{"22021"};
inline constexpr SqlState kInvalidText{"22P02"};
inline constexpr SqlState kInvalidBinary{"22P03"};
inline constexpr SqlState kInTransaction{"25001"};
inline constexpr SqlState kNoTransaction{"25P01"};
inline constexpr SqlState kFailedTransaction{"25P02"};
inline constexpr SqlState kUnknownStatement{"26000", ErrorKind::kNotFound};
inline constexpr SqlState kNoUser{"28000", ErrorKind::kDenied};
inline constexpr SqlState kUnknownPortal{"34000", ErrorKind::kNotFound};
inline constexpr SqlState kUnknownDatabase{"3D000", ErrorKind::kNotFound};
inline constexpr SqlState kSyntaxError{"42601"};
inline constexpr SqlState kDuplicatePortal{"42P03", ErrorKind::kConflict};
inline constexpr SqlState kDuplicateStatement{"42P05", ErrorKind::kConflict};
inline constexpr SqlState kInvalidCursor{"42P11"};
inline constexpr SqlState kOutOfMemory{"53200", ErrorKind::kOverLimit};
inline constexpr SqlState kTooManyConnections{"53300", ErrorKind::kOverLimit};
inline constexpr SqlState kLimitExceeded{"54000", ErrorKind::kOverLimit};
inline constexpr SqlState kWrongState{"55000"};
inline constexpr SqlState kCanceled{"57014"};
inline constexpr SqlState kShuttingDown{"57P01", ErrorKind::kUnavailable};
inline constexpr SqlState kInternalError{"XX000"};

// Ends the connection, where any other SqlError ends only the statement.
class FatalError : public sql::SqlError {
 public:
  using SqlError::SqlError;
};

// Drivers know this text, and prepare the statement again when they see it.
inline constexpr std::string_view kResultTypeChanged = "cached plan must not change result type";

template <typename Failure = sql::SqlError, typename... Args>
[[noreturn]] void Fail(SqlState state, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(state.kind, std::string(state.code),
                fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace weir::postgres
