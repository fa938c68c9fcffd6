// Turns Arrow's statuses into Errors.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

#include "base/error.h"

namespace weir {

inline void Unwrap(const arrow::Status& status) {
  if (status.ok()) return;
  ErrorKind kind = ErrorKind::kInvalid;
  if (status.IsIOError()) kind = ErrorKind::kUnavailable;
  if (status.IsOutOfMemory() || status.IsCapacityError()) kind = ErrorKind::kOverLimit;
  throw Error(kind, "{}", status.message());
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Unwrap(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace weir
