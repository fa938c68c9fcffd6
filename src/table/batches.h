// Operations on whole batches of rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schema/arrow_types.h"

namespace weir::table {

// The memory that a batch holds, its bookkeeping included.
size_t SizeOf(const arrow::RecordBatch& rows);

// All have one schema, and there is at least one.
Batch Concatenate(const std::vector<Batch>& batches);

Batch Take(const Batch& rows, const std::vector<int32_t>& indexes);

// `positions` rise, and count from `first` at the batch's first row. Those outside it are ignored.
Batch Without(const Batch& rows, std::span<const int64_t> positions, int64_t first = 0);

BatchStream StreamOf(Batch rows);

// The values of an integer column that has no nulls.
std::span<const int32_t> Int32Column(const arrow::RecordBatch& rows, int column);
std::span<const int64_t> Int64Column(const arrow::RecordBatch& rows, int column);

}  // namespace weir::table
