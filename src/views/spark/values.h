// The types, constants and casts that Spark shares with DuckDB, as SQL. Each function here throws
// Refusal() for any other.
#pragma once

#include <string>
#include <string_view>

#include "sql/session.h"
#include "views/engine/library.h"

namespace weir::views::spark {

// NOLINTBEGIN(misc-unused-using-decls): they are for the files that include this one.
using duckdb::ColumnBinding;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Value;
using engine::ExpressionPtr;
using engine::IsExactNumber;
// NOLINTEND(misc-unused-using-decls)

// `what` is as in "upper()" or "the type UUID".
sql::SqlError Refusal(std::string_view what);

bool IsFloating(const LogicalType& type);
bool IsTemporal(const LogicalType& type);

// The digits after the point of an exact number.
int ScaleOf(const LogicalType& type);

std::string TypeName(const LogicalType& type);
std::string Literal(const Value& value);

// Says which type `value` has, where Spark would choose another that holds the same.
std::string As(std::string_view value, const LogicalType& type);

// An exact number in the widest type of its scale.
std::string Widened(std::string_view value, const LogicalType& type);

// A floating-point value of an input, in a form by which Iceberg cannot filter. Its statistics
// leave out NaN, and tell -0.0 from 0.0.
std::string Unprunable(std::string_view value, const LogicalType& type);

// A date or a timestamp that fails the job unless its year is from 1 to 9999. Spark has no
// infinity, and counts the years before those otherwise.
std::string Ordinary(std::string_view value, const LogicalType& type);

// As DuckDB's cast, in UTC.
std::string Converted(std::string_view value, const LogicalType& from, const LogicalType& to);

// The scale, if a DOUBLE holds that power of ten and any fraction's digits exactly.
int ScaleForDouble(const LogicalType& type);

}  // namespace weir::views::spark
