// How a table's types are held in Arrow. Times and timestamps are microseconds, decimals are
// decimal128, and a UUID is its 16 bytes, big-endian.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "schema/schema.h"

namespace weir {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// Gives the next batch, or null at the end.
using BatchStream = std::function<Batch()>;

std::shared_ptr<arrow::DataType> ToArrow(const Type& type);
std::shared_ptr<arrow::Field> ToArrow(const Field& field);
arrow::FieldVector ToArrow(const std::vector<Field>& fields);

std::optional<FieldId> FieldIdOf(const arrow::Field& field);

// The columns of `target`, taken from `rows` by field id at every level. A field that `rows` lacks
// is null. Only one that Iceberg's rules have promoted, as from int to long, is copied.
Batch Project(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Schema>& target);

}  // namespace weir
