// Which type of column a shape asks for, and which others will do.
#pragma once

#include <optional>
#include <string>

#include "codec/decoder.h"
#include "codec/framed/shape.h"

namespace weir::codec {

// For a field at `depth`, which is 1 for a table's column. A nested type has no children yet. It
// is JSON for what no struct can hold: the recursive, the empty and the too deep.
Type ColumnTypeOf(const Shape& shape, size_t depth);

// In the functions below `wanted` is a scalar's own type.

// Whether `column` holds the values of `wanted` with the same meaning.
bool Holds(const Type& column, const Type& wanted);

// The type that holds both, if Iceberg lets `column` become it and it is not that already.
std::optional<Type> Promote(const Type& column, const Type& wanted);

// False where the wire value would convert, but to something else: a date to a count of days is
// fine, a time of day to an instant is not.
bool Agrees(const Type& column, const Type& wanted);

// Whether `column` takes the text of any such value, as it does after ALTER COLUMN TYPE.
bool TakesTextOf(const Type& column, const Type& wanted);

// The shape's scalar. A plain integer for a timestamp column is a time, if the table has a unit.
Scalar ScalarFor(const Shape& shape, const Type& column, const FormatOptions& options);

// For a message.
std::string DescribeType(const Type& wanted);

}  // namespace weir::codec
