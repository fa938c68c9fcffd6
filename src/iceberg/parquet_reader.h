// Reads a Parquet file by field id.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>

#include "base/file_system.h"
#include "iceberg/data_file.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {

// Throws kCorrupt, naming the file, for one that is damaged. Not thread-safe.
class ParquetReader {
 public:
  ParquetReader(FileSystem& files, const std::string& location);
  ~ParquetReader();

  int row_group_count() const;
  int64_t RowCount(int row_group) const;

  // From the footer. Empty if it has none.
  std::string Property(const std::string& key) const;

  // Of a top-level int, long or timestamp column, if the row group has them.
  std::optional<IntegerBounds> Bounds(int row_group, FieldId id) const;

  // The fields of `wanted`, any subset of a Schema's Arrow form, in batches of bounded size. Only
  // those columns are read, and fields that the file lacks are null. The stream keeps the file
  // open, and may outlive the reader.
  BatchStream Read(const std::shared_ptr<arrow::Schema>& wanted);
  BatchStream Read(const std::shared_ptr<arrow::Schema>& wanted, int row_group);

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace weir::iceberg
