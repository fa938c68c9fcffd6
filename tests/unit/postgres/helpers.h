// What the door's tests share.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "postgres/text_forms.h"
#include "sql/session.h"

namespace weir::postgres {

// What `append(arguments..., out)` writes.
template <typename Append, typename... Arguments>
std::string Printed(Append append, const Arguments&... arguments) {
  std::string out = "before";
  append(arguments..., out);
  return out.substr(6);
}

inline std::string FromHex(std::string_view hex) { return ReadBytea("\\x" + std::string(hex)); }

inline auto FailsWith(const std::string& sqlstate) {
  return testing::Throws<sql::SqlError>(testing::Property(&sql::SqlError::sqlstate, sqlstate));
}

}  // namespace weir::postgres
