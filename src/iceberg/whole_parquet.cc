#include "iceberg/whole_parquet.h"

#include <arrow/array/builder_binary.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include "base/units.h"
#include "base/unwrap.h"
#include "iceberg/checksums.h"
#include "iceberg/parquet_io.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {
namespace {

// Few, since a row may be large.
constexpr int64_t kRowsAtOnce = 512;

// Runs `work` on a reader of all the file's rows.
void WithAllRows(FileSystem& files, const std::string& path,
                 const std::function<void(arrow::RecordBatchReader&)>& work) {
  const std::shared_ptr<const ReadableFile> file = files.OpenForRead(path);
  try {
    VerifyParquetChecksum(*file);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    throw Error(ErrorKind::kCorrupt, "{} is damaged: {}", path, error.what());
  }
  const auto input = std::make_shared<InputFile>(file, path);
  input->Guard([&] {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    pages.enable_buffered_stream();
    pages.set_buffer_size(128_KiB);
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    batches.set_batch_size(kRowsAtOnce);
    const auto reader = Unwrap(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(), parquet::ParquetFileReader::Open(input, pages), batches));
    work(*Unwrap(reader->GetRecordBatchReader()));
  });
}

std::shared_ptr<arrow::Array> ChangedTexts(
    const arrow::Array& column, const std::function<std::string(std::string_view)>& change) {
  if (column.type_id() != arrow::Type::STRING) {
    throw Error(ErrorKind::kInvalid, "its paths are not text");
  }
  const arrow::StringArray texts(column.data());
  arrow::StringBuilder changed;
  std::string last;
  for (int64_t row = 0; row < texts.length(); ++row) {
    if (row == 0 || texts.GetView(row) != texts.GetView(row - 1)) last = change(texts.GetView(row));
    Unwrap(changed.Append(last));
  }
  return Unwrap(changed.Finish());
}

}  // namespace

int64_t VerifyParquet(FileSystem& files, const std::string& path) {
  int64_t count = 0;
  WithAllRows(files, path, [&](arrow::RecordBatchReader& reader) {
    while (const Batch rows = Unwrap(reader.Next())) count += rows->num_rows();
  });
  return count;
}

std::string WithTargetsChanged(FileSystem& files, const std::string& path,
                               const std::function<std::string(std::string_view)>& change) {
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  WithAllRows(files, path, [&](arrow::RecordBatchReader& reader) {
    const std::shared_ptr<arrow::Schema> schema = reader.schema();
    const int column = schema->GetFieldIndex("file_path");
    if (column < 0) throw Error(ErrorKind::kInvalid, "it is not a position delete file");
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(parquet::Compression::ZSTD)
                                ->enable_page_checksum()
                                ->build();
    const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
        *schema, arrow::default_memory_pool(), output, properties));
    while (const Batch rows = Unwrap(reader.Next())) {
      const auto targets = ChangedTexts(*rows->column(column), change);
      Unwrap(writer->WriteRecordBatch(
          *Unwrap(rows->SetColumn(column, schema->field(column), targets))));
    }
    Unwrap(writer->Close());
  });
  return Unwrap(output->Finish())->ToString();
}

}  // namespace weir::iceberg
