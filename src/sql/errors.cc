#include "sql/errors.h"

#include <new>

#include "base/disk_full.h"
#include "codec/utf8.h"

namespace weir::sql {
namespace {

Condition ConditionOf(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kInvalid:
      return kInvalidParameterValue;
    case ErrorKind::kNotFound:
      return kUndefinedTable;
    case ErrorKind::kConflict:
      return kSerializationFailure;
    case ErrorKind::kDenied:
      return kInsufficientPrivilege;
    case ErrorKind::kOverLimit:
      return kProgramLimitExceeded;
    case ErrorKind::kUnavailable:
      return ConditionOfIoFailure(error.what());
    case ErrorKind::kCorrupt:
      break;
  }
  return kDataCorrupted;
}

}  // namespace

SqlError NotSupported(std::string_view what) {
  return Failure(kFeatureNotSupported, "{} is not supported yet", what);
}

SqlError Cancelled() { return Failure(kQueryCanceled, "canceling statement due to user request"); }

SqlError ReadOnly() {
  return Failure(kReadOnlyTransaction, "cannot write in a read-only transaction");
}

void RequireText(std::string_view text) {
  if (!codec::IsUtf8(text) || text.find('\0') != std::string_view::npos) {
    throw Failure(kCharacterNotInRepertoire, "a statement must be UTF-8 without zero bytes");
  }
}

Condition ConditionOfIoFailure(std::string_view message) {
  return SaysDiskIsFull(message) ? kDiskFull : kIoError;
}

SqlError ToSqlError(const std::exception& error) {
  if (const auto* known = dynamic_cast<const SqlError*>(&error)) return *known;
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    return Failure(ConditionOf(*ours), "{}", error.what());
  }
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return Failure(kOutOfMemory, "the server is out of memory");
  }
  return Failure(kInternalError, "{}", error.what());
}

}  // namespace weir::sql
