// The data files of one write, of which one is open at a time. Not thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/parquet_writer.h"
#include "table/files/data_files.h"

namespace weir::table {

// What all the files of a series share.
struct FileTraits {
  codec::Layout layout;
  int32_t spec_id = 0;
  std::shared_ptr<const iceberg::PartitionSpec> spec;
  std::set<FieldId> bloom_columns;
  std::string label;
};

class FileSeries {
 public:
  // `pace` is as in WriteOptions.
  FileSeries(DataFiles& owner, FileTraits traits, std::function<void(size_t)> pace);

  const FileTraits& traits() const { return traits_; }

  // Of the next rows.
  void SetPartition(const iceberg::PartitionTuple& partition);

  // Starts a new file once the open one is large enough.
  void Write(const Batch& rows);

  // Rows that were sorted among themselves. Each batch becomes a row group, all in one file, whose
  // footer says where the window ends.
  void WriteWindow(const BatchStream& rows);

  std::vector<Piece> Finish();

 private:
  void Append(const Batch& rows);
  void ReportWritten(int64_t file_bytes);
  void EndFile();

  DataFiles& owner_;
  const FileTraits traits_;
  const std::function<void(size_t)> pace_;
  std::vector<Piece> pieces_;

  // Of the open file.
  iceberg::PartitionTuple partition_;
  std::shared_ptr<iceberg::DataFile> file_;
  std::optional<iceberg::ParquetWriter> parquet_;
  int64_t row_count_ = 0;
  int64_t reported_bytes_ = 0;
  std::vector<int64_t> window_ends_;
};

// The position after each window of a file. None unless it was written by windows.
std::vector<int64_t> WindowEndsOf(FileSystem& files, const iceberg::DataFile& file);

}  // namespace weir::table
