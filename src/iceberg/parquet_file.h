// Encodes row groups into a Parquet file, and describes the file for a manifest. Data files and
// position delete files are both written this way.
//
// Values are PLAIN or dictionary-encoded in version 1 pages, and nothing else: older releases of
// Iceberg's vectorized reader for Spark fail on every other encoding. Delta encoding would save
// about one byte a row, on `__offset`. Not thread-safe.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "iceberg/bloom_filters.h"
#include "iceberg/column_profile.h"
#include "iceberg/data_file.h"
#include "iceberg/parquet_schema.h"

namespace parquet {
class WriterProperties;
namespace arrow {
class FileWriter;
}
}  // namespace parquet

namespace weir::iceberg {

class OutputFile;

class ParquetFile {
 public:
  // `fields` outlive this. `schema_json` goes in the footer, unless it is empty. Those of the
  // top-level fields that are in `filtered` get Bloom filters.
  ParquetFile(FileSystem& files, std::string location, const std::vector<Field>& fields,
              const std::string& schema_json, const std::set<FieldId>& filtered = {});

  // Removes the file unless it was finished.
  ~ParquetFile();

  // `size_bytes` is about what the columns take unencoded.
  void WriteRowGroup(arrow::ChunkedArrayVector columns, int64_t size_bytes);

  // For the footer.
  void SetProperty(const std::string& key, const std::string& value);

  int64_t size_bytes() const;

  // Syncs the file.
  DataFile Finish();

 private:
  void ChooseEncodings(const std::vector<ColumnProfile>& profiles, int64_t row_bytes);
  void Close();

  std::string location_;
  std::vector<Leaf> leaves_;
  std::vector<std::string> paths_;   // Of each leaf.
  std::vector<int64_t> nan_counts_;  // Of each leaf.
  std::map<size_t, int> filtered_;   // The leaf of each such field, by its place.
  int row_groups_ = 0;
  BloomFilterPlaces filters_;
  std::shared_ptr<OutputFile> output_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace weir::iceberg
