// The one table that relates SQL's (DuckDB's), Iceberg's and PostgreSQL's scalar types.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "schema/schema.h"

namespace weir {

__extension__ using Int128 = __int128;

struct IntegerRange {
  Int128 min;
  Int128 max;
};

struct TypeMapping {
  // As DuckDB spells it, without parameters.
  std::string_view sql;

  // How it is stored. Nothing for a type that a query may return but Iceberg v2 cannot hold. The
  // first row of each kind is the type that the kind stands for; the others are logical types.
  std::optional<TypeKind> stored;

  uint32_t postgres_oid = 0;
  uint32_t postgres_array_oid = 0;

  // The values of an integer type.
  std::optional<IntegerRange> range;

  // Of an integer type that is stored as a decimal.
  int precision = 0;
};

std::span<const TypeMapping> TypeMappings();

// Null if there is no such scalar type.
const TypeMapping* FindMapping(std::string_view sql);

// `type` is not nested.
const TypeMapping& MappingOf(const Type& type);

// The caller adds a DECIMAL's precision and scale and an ENUM's labels. Throws kInvalid for a type
// that cannot be stored.
Type StoredType(std::string_view sql);

// As a user would write it: DECIMAL(12,2), STRUCT("a" BIGINT)[].
std::string ToSql(const Type& type);

std::string QuoteIdentifier(std::string_view name);
std::string QuoteLiteral(std::string_view text);

}  // namespace weir
