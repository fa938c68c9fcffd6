// The SQLSTATEs that Weir gives, each with its kind of Error. The names are PostgreSQL's.
#pragma once

#include <fmt/format.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "sql/session.h"

namespace weir::sql {

struct Condition {
  std::string_view sqlstate;
  ErrorKind kind = ErrorKind::kInvalid;
};

inline constexpr Condition kProtocolViolation{"08P01"};
inline constexpr Condition kFeatureNotSupported{"0A000"};
inline constexpr Condition kCardinalityViolation{"21000"};
inline constexpr Condition kDataException{"22000"};
inline constexpr Condition kNumericValueOutOfRange{"22003"};
inline constexpr Condition kInvalidDatetimeFormat{"22007"};
inline constexpr Condition kDivisionByZero{"22012"};
inline constexpr Condition kCharacterNotInRepertoire{"22021"};
inline constexpr Condition kInvalidParameterValue{"22023"};
inline constexpr Condition kInvalidTextRepresentation{"22P02"};
inline constexpr Condition kIntegrityConstraintViolation{"23000"};
inline constexpr Condition kNotNullViolation{"23502"};
inline constexpr Condition kUniqueViolation{"23505"};
inline constexpr Condition kActiveTransaction{"25001"};
inline constexpr Condition kReadOnlyTransaction{"25006", ErrorKind::kDenied};
inline constexpr Condition kInFailedTransaction{"25P02"};
inline constexpr Condition kInvalidStatementName{"26000", ErrorKind::kNotFound};
inline constexpr Condition kDependentObjectsStillExist{"2BP01", ErrorKind::kConflict};
inline constexpr Condition kInvalidCursorName{"34000", ErrorKind::kNotFound};
inline constexpr Condition kInvalidCatalogName{"3D000", ErrorKind::kNotFound};
inline constexpr Condition kInvalidSchemaName{"3F000", ErrorKind::kNotFound};
inline constexpr Condition kSerializationFailure{"40001", ErrorKind::kConflict};
inline constexpr Condition kRuleViolation{"42000"};
inline constexpr Condition kInsufficientPrivilege{"42501", ErrorKind::kDenied};
inline constexpr Condition kSyntaxError{"42601"};
inline constexpr Condition kDuplicateColumn{"42701"};
inline constexpr Condition kAmbiguousColumn{"42702"};
inline constexpr Condition kUndefinedColumn{"42703", ErrorKind::kNotFound};
inline constexpr Condition kUndefinedObject{"42704", ErrorKind::kNotFound};
inline constexpr Condition kGroupingError{"42803"};
inline constexpr Condition kWrongObjectType{"42809"};
inline constexpr Condition kUndefinedFunction{"42883", ErrorKind::kNotFound};
inline constexpr Condition kReservedName{"42939"};
inline constexpr Condition kUndefinedTable{"42P01", ErrorKind::kNotFound};
inline constexpr Condition kUndefinedParameter{"42P02"};
inline constexpr Condition kDuplicateObject{"42710", ErrorKind::kConflict};
inline constexpr Condition kDuplicateStatement{"42P05", ErrorKind::kConflict};
inline constexpr Condition kDuplicateSchema{"42P06", ErrorKind::kConflict};
inline constexpr Condition kDuplicateTable{"42P07", ErrorKind::kConflict};
inline constexpr Condition kDiskFull{"53100", ErrorKind::kUnavailable};
inline constexpr Condition kOutOfMemory{"53200", ErrorKind::kOverLimit};
inline constexpr Condition kProgramLimitExceeded{"54000", ErrorKind::kOverLimit};
inline constexpr Condition kCannotChangeSetting{"55P02", ErrorKind::kDenied};
inline constexpr Condition kQueryCanceled{"57014", ErrorKind::kUnavailable};
inline constexpr Condition kIoError{"58030", ErrorKind::kUnavailable};
inline constexpr Condition kSnapshotTooOld{"72000", ErrorKind::kNotFound};
inline constexpr Condition kInternalError{"XX000"};
inline constexpr Condition kDataCorrupted{"XX001", ErrorKind::kCorrupt};

template <typename... Args>
SqlError Failure(Condition condition, fmt::format_string<Args...> format, Args&&... args) {
  return {condition.kind, std::string(condition.sqlstate),
          fmt::format(format, std::forward<Args>(args)...)};
}

// "<what> is not supported yet".
SqlError NotSupported(std::string_view what);

SqlError Cancelled();
SqlError ReadOnly();

// Throws unless `text` is UTF-8 without a zero byte.
void RequireText(std::string_view text);

// kDiskFull or kIoError, by the operating system's words in `message`.
Condition ConditionOfIoFailure(std::string_view message);

// A SqlError as it is, and any other Error with its kind and message.
SqlError ToSqlError(const std::exception& error);

}  // namespace weir::sql
