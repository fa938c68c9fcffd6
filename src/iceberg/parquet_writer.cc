#include "iceberg/parquet_writer.h"

#include <arrow/record_batch.h>

#include "base/error.h"
#include "iceberg/metadata.h"
#include "iceberg/parquet_file.h"
#include "iceberg/row_group.h"

namespace weir::iceberg {

class ParquetWriter::Impl {
 public:
  Impl(FileSystem& files, std::string location, SchemaPtr schema)
      : schema_(std::move(schema)),
        file_(files, std::move(location), schema_->fields(), SchemaJson(*schema_, 0)) {}

  void Write(Batch rows) {
    WEIR_ASSERT(rows->num_columns() == std::ssize(schema_->fields()));
    while (rows->num_rows() > 0) {
      const int64_t taken = pending_.Add(*rows);
      if (taken == rows->num_rows()) return;
      if (taken == 0) WritePending();
      rows = rows->Slice(taken);
    }
  }

  int64_t size_bytes() const { return file_.size_bytes(); }

  DataFile Finish() {
    if (pending_.row_count() > 0) WritePending();
    return file_.Finish();
  }

 private:
  void WritePending() {
    RowGroup full = std::exchange(pending_, {});
    const int64_t bytes = full.size_bytes();
    file_.WriteRowGroup(full.Finish(), bytes);
  }

  SchemaPtr schema_;
  ParquetFile file_;
  RowGroup pending_;
};

ParquetWriter::ParquetWriter(FileSystem& files, std::string location, SchemaPtr schema)
    : impl_(std::make_unique<Impl>(files, std::move(location), std::move(schema))) {}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::Write(const Batch& rows) { impl_->Write(rows); }
int64_t ParquetWriter::size_bytes() const { return impl_->size_bytes(); }
DataFile ParquetWriter::Finish() { return impl_->Finish(); }

}  // namespace weir::iceberg
