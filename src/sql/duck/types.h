// Weir's types as DuckDB's and back, by the names in schema/type_map.h.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "schema/schema.h"
#include "sql/duck/library.h"
#include "sql/session.h"

namespace weir::sql::duck {

// As it was declared: TINYINT, JSON.
LogicalType DeclaredType(const Type& type);

// As Arrow and Parquet hold it: INTEGER, VARCHAR.
LogicalType StorageType(const Type& type);

// Of a new column. Throws SqlError for one that cannot be stored.
Type ColumnType(const LogicalType& type);

// What a client is told of a result's column or a parameter.
ValueType ClientType(const LogicalType& type);

// What a parameter's text is cast to.
LogicalType ParameterType(const ValueType& type);

// What a result's column is cast to, and the Arrow form of that. See sql/session.h.
LogicalType CarrierType(const ValueType& type);
std::shared_ptr<arrow::DataType> CarrierArrowType(const ValueType& type);

// Makes `to`, of its own type, hold the values of `from`. Throws if one does not fit.
void Convert(ClientContext& context, Vector& from, Vector& to, idx_t count);

}  // namespace weir::sql::duck
