// How SQL's types are named on the wire.
#pragma once

#include <cstdint>
#include <vector>

#include "sql/session.h"

namespace weir::postgres {

enum class Format : int16_t { kText = 0, kBinary = 1 };

// PostgreSQL's id of a type. Only those that the door treats specially have a name.
enum class Oid : uint32_t {
  kUnspecified = 0,
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kOid = 26,
  kJson = 114,
  kFloat4 = 700,
  kFloat8 = 701,
  kUnknown = 705,
  kDate = 1082,
  kTime = 1083,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kInterval = 1186,
  kNumeric = 1700,
  kUuid = 2950,
  kJsonb = 3802,
};

// A type that nothing decides is text.
Oid OidOf(const sql::ValueType& type);
Oid ElementOidOf(const sql::ValueType& type);
std::vector<Oid> OidsOf(const std::vector<sql::ResultColumn>& columns);

// What a client means by an OID.
struct ClientType {
  sql::ValueType type;  // Has no name if Weir has no such type.
  Oid element;          // Says how one value is encoded. It is kText for varchar and its kin.
};
ClientType ClientTypeOf(Oid oid);

// As in a RowDescription: -1 where the size varies, and where there is no modifier.
int16_t SizeOf(Oid oid);
int32_t ModifierOf(const sql::ValueType& type);

// One format for each of `count` values, from the none, one or `count` that a Bind gives.
std::vector<Format> ExpandFormats(const std::vector<Format>& given, size_t count);

}  // namespace weir::postgres
