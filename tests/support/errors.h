// Matches a callable that throws an Error: EXPECT_THAT([&] { ... }, Fails(kind, "part of the
// text")).
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace weir::test {

inline auto Fails(ErrorKind kind, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace weir::test
