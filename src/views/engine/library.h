// The part of DuckDB that most files here need, and short names for it.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/parallel/thread_context.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include "sql/duck/library.h"

namespace weir::views::engine {

// NOLINTBEGIN(misc-unused-using-decls): they are for the files that include this one.
using duckdb::ClientContext;
using duckdb::DataChunk;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::make_uniq;
using duckdb::PhysicalType;
using duckdb::Value;
using duckdb::Vector;
// NOLINTEND(misc-unused-using-decls)

using ExpressionPtr = duckdb::unique_ptr<Expression>;
using Expressions = duckdb::vector<ExpressionPtr>;
using Types = duckdb::vector<LogicalType>;

// Of columns in a row.
using Places = std::vector<idx_t>;

// Takes weighted rows: the last column is a BIGINT that says how many copies of the row come, or go
// if it is negative. The chunk is valid during the call, and may be flattened but not changed.
using Sink = std::function<void(DataChunk&)>;

inline bool IsExactNumber(const LogicalType& type) {
  return type.id() == LogicalTypeId::DECIMAL || (type.IsIntegral() && type.IsSigned());
}

}  // namespace weir::views::engine
