// Moves values between Arrow arrays and DuckDB vectors of the same storage type.
//
// DuckDB's own bridge exports a whole batch at a time, which costs too much for a tail of many
// small, wide batches. This one reads single columns, and lets several batches fill one vector.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "schema/arrow_types.h"
#include "sql/duck/library.h"

namespace weir::sql::duck {

// Puts `count` values of `array`, from `first` on, into the flat vector `out` at `at`. Strings are
// not copied: `out` keeps their buffers alive.
void ImportValues(const arrow::ArrayData& array, int64_t first, idx_t count, Vector& out, idx_t at);

// Flattens `chunk`, whose types match `schema`.
Batch ExportChunk(DataChunk& chunk, const std::shared_ptr<arrow::Schema>& schema);

}  // namespace weir::sql::duck
