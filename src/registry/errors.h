// The errors of Confluent's registry API, by its codes.
#pragma once

#include "base/error.h"

namespace weir::registry {

// The first three digits are the HTTP status.
enum class Code {
  kBadRequest = 400,
  kIncompatible = 409,
  kNoSubject = 40401,
  kNoVersion = 40402,
  kNoSchema = 40403,
  kSubjectSoftDeleted = 40404,
  kSubjectNotSoftDeleted = 40405,
  kVersionSoftDeleted = 40406,
  kVersionNotSoftDeleted = 40407,
  kNoSubjectLevel = 40408,
  kNoSubjectMode = 40409,
  kInvalidSchema = 42201,
  kInvalidVersion = 42202,
  kInvalidLevel = 42203,
  kInvalidMode = 42204,
  kNotPermitted = 42205,
  kReferenced = 42206,
  kInvalidSubject = 42208,
  kStoreFailed = 50001,
};

class Refusal : public Error {
 public:
  template <typename... Args>
  Refusal(Code code, fmt::format_string<Args...> format, Args&&... args)
      : Error(ErrorKind::kInvalid, format, std::forward<Args>(args)...), code_(code) {}

  Code code() const { return code_; }

 private:
  Code code_;
};

}  // namespace weir::registry
