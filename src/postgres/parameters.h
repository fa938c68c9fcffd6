// Turns a parameter from PostgreSQL's text or binary form into the form that a session takes.
#pragma once

#include <optional>
#include <string_view>

#include "postgres/types.h"
#include "sql/session.h"

namespace weir::postgres {

struct ParameterType {
  Oid oid;

  // The client left the type open, and `oid` is what the statement seemed to want. It says how to
  // read the value, whose place in the statement still decides its type.
  bool inferred = false;
};

// Throws if parameters have grown too large in decoding, as binary numerics can a hundredfold.
void CheckDecodedSize(size_t bytes);

// No `bytes` is NULL. Throws SqlError.
sql::Parameter DecodeParameter(ParameterType type, Format format,
                               std::optional<std::string_view> bytes);

}  // namespace weir::postgres
