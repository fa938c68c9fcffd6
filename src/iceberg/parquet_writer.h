// Writes one Parquet file as Iceberg wants it: field ids, zstd, statistics and a page index.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/file_system.h"
#include "iceberg/data_file.h"
#include "schema/arrow_types.h"
#include "schema/schema.h"

namespace weir::iceberg {

// Holds at most one row group, which is bounded in rows and in bytes. Not thread-safe.
class ParquetWriter {
 public:
  // The columns that are `filtered` get Bloom filters.
  ParquetWriter(FileSystem& files, std::string location, SchemaPtr schema,
                const std::set<FieldId>& filtered = {});

  // Removes the file unless it was finished.
  ~ParquetWriter();

  // `rows` has the schema's Arrow form. Each batch may bring its own dictionary of residuals.
  void Write(const Batch& rows);

  // The next rows start a new one.
  void EndRowGroup();

  // For the footer.
  void SetProperty(const std::string& key, const std::string& value);

  // What has gone to the file so far.
  int64_t size_bytes() const;

  // Syncs the file. The caller syncs its directory.
  DataFile Finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::iceberg
