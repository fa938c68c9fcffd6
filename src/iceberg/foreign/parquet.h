// Reads a Parquet file that another engine wrote, as Iceberg's specification says: fields are found
// by id or else by the name mapping, promoted to today's types, and filled in where they are
// missing.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "iceberg/foreign/schema.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {

struct ReadRules {
  int32_t id_shift = 0;  // From the file's ids to those that are asked for.
  std::shared_ptr<const NameMapping> name_mapping;
  FieldValues missing_values;
};

// Throws kCorrupt, naming the file, for one that is missing or damaged, or whose values do not fit
// the fields. Not thread-safe.
class ForeignParquet {
 public:
  ForeignParquet(FileSystem& files, const std::string& location, ReadRules rules = {});

  int64_t row_count() const;

  // The file's columns, with the ids that it has.
  const arrow::Schema& stored() const;

  // Whether a reader that only goes by field id gets the same values.
  bool IsSelfContained() const;

  // In batches of bounded size. Only the columns of `wanted` are read. Call it once; the stream may
  // outlive this.
  BatchStream Read(std::shared_ptr<arrow::Schema> wanted);

  // The same for only the rows at these positions, which rise.
  BatchStream Read(std::shared_ptr<arrow::Schema> wanted,
                   std::shared_ptr<const std::vector<int64_t>> positions);

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace weir::iceberg
