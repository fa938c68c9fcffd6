#include "queue/error_code.h"

namespace weir::queue {

ErrorCode CodeOf(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->code();
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr) return ErrorCode::kUnknownServerError;
  switch (ours->kind()) {
    case ErrorKind::kInvalid:
    case ErrorKind::kConflict:
      return ErrorCode::kInvalidRequest;
    case ErrorKind::kNotFound:
      return ErrorCode::kUnknownTopicOrPartition;
    case ErrorKind::kDenied:
    case ErrorKind::kOverLimit:
      return ErrorCode::kPolicyViolation;
    case ErrorKind::kUnavailable:
      return ErrorCode::kStorageError;
    case ErrorKind::kCorrupt:
      return ErrorCode::kCorruptMessage;
  }
  return ErrorCode::kUnknownServerError;
}

ErrorCode CodeOfCreation(const Error& error) {
  // A bad name, or one that clashes with another topic's or table's.
  const ErrorCode code = CodeOf(error);
  return code == ErrorCode::kInvalidRequest ? ErrorCode::kInvalidTopic : code;
}

}  // namespace weir::queue
