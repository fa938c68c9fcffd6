#include "iceberg/parquet_reader.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "base/units.h"
#include "base/unwrap.h"
#include "iceberg/bounds.h"
#include "iceberg/parquet_io.h"

namespace weir::iceberg {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::Node;

constexpr int64_t kBatchRows = 8192;
constexpr int64_t kBatchBytes = 4_MiB;
constexpr int64_t kReadBufferBytes = 128_KiB;
constexpr int64_t kMaxMergedReadBytes = 2_MiB;

parquet::ReaderProperties ReaderProperties() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.enable_buffered_stream();
  properties.set_buffer_size(kReadBufferBytes);
  return properties;
}

void CollectIds(const arrow::FieldVector& fields, std::unordered_map<int, arrow::Type::type>& ids) {
  for (const auto& field : fields) {
    if (const auto id = FieldIdOf(*field)) ids[id->value()] = field->type()->id();
    CollectIds(field->type()->fields(), ids);
  }
}

// Finds the columns that hold the wanted fields.
class Selection {
 public:
  Selection(const parquet::SchemaDescriptor& stored, const arrow::Schema& wanted) {
    CollectIds(wanted.fields(), types_);
    VisitChildren(*stored.group_node(), true);
  }

  const std::vector<int>& columns() const { return columns_; }
  const std::vector<int>& dictionary_columns() const { return dictionary_columns_; }

 private:
  void VisitChildren(const GroupNode& group, bool wanted) {
    for (int i = 0; i < group.field_count(); ++i) Visit(*group.field(i), wanted);
  }

  void Visit(const Node& node, bool parent_wanted) {
    // The repeated group inside a list or map has no id.
    const auto found = types_.find(node.field_id());
    const bool wanted = parent_wanted && (node.field_id() < 0 || found != types_.end());
    const int first_column = next_column_;
    const size_t selected = columns_.size();
    if (node.is_group()) {
      VisitChildren(static_cast<const GroupNode&>(node), wanted);
    } else {
      ++next_column_;
    }
    // A struct with none of its wanted fields here still needs a column to tell where it is null.
    if (!wanted || columns_.size() > selected) return;
    columns_.push_back(first_column);
    if (found != types_.end() && found->second == arrow::Type::DICTIONARY) {
      dictionary_columns_.push_back(first_column);
    }
  }

  std::unordered_map<int, arrow::Type::type> types_;
  std::vector<int> columns_;
  std::vector<int> dictionary_columns_;
  int next_column_ = 0;
};

bool IsAllDictionary(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.has_dictionary_page() &&
         std::ranges::none_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
                  pages.encoding == parquet::Encoding::PLAIN;
         });
}

// Each row gets an entry of its own.
std::shared_ptr<arrow::Array> AsDictionary(const arrow::Array& bytes) {
  std::vector<int32_t> indexes(bytes.offset() + bytes.length());
  std::iota(indexes.begin() + bytes.offset(), indexes.end(), 0);
  const auto data =
      arrow::ArrayData::Make(arrow::dictionary(arrow::int32(), bytes.type()), bytes.length(),
                             {bytes.null_bitmap(), arrow::Buffer::FromVector(std::move(indexes))},
                             bytes.null_count(), bytes.offset());
  data->dictionary = bytes.data()->Copy();
  data->dictionary->buffers[0] = nullptr;
  data->dictionary->null_count = 0;
  return arrow::MakeArray(data);
}

struct OpenFile {
  std::string path;
  std::shared_ptr<const ReadableFile> file;
  std::shared_ptr<parquet::FileMetaData> footer;
};

// Reads one row group after another. Streams share nothing that changes.
class Stream {
 public:
  Stream(const OpenFile& file, std::shared_ptr<arrow::Schema> wanted, int first, int end)
      : input_(std::make_shared<InputFile>(file.file, file.path)),
        footer_(file.footer),
        wanted_(std::move(wanted)),
        selection_(*footer_->schema(), *wanted_),
        next_row_group_(first),
        end_row_group_(end) {}

  Batch Next() {
    Batch rows;
    input_->Guard([&] {
      while (rows_left_ == 0 && next_row_group_ < end_row_group_) Open(next_row_group_++);
      if (rows_left_ == 0) return;
      rows = Unwrap(batches_->Next());
      if (!rows) throw Error(ErrorKind::kCorrupt, "a row group lacks {} rows", rows_left_);
      rows_left_ -= rows->num_rows();
      rows = Project(*WithDictionaries(rows), wanted_);
    });
    return rows;
  }

 private:
  void Open(int index) {
    const auto row_group = footer_->RowGroup(index);
    rows_left_ = row_group->num_rows();
    int64_t bytes = 1;
    for (const int column : selection_.columns()) {
      bytes += row_group->ColumnChunk(column)->total_uncompressed_size();
    }

    MergeReads(*row_group);

    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    properties.set_batch_size(
        std::clamp<int64_t>(kBatchBytes * rows_left_ / std::max<int64_t>(bytes, 1), 1, kBatchRows));
    // Asked for a dictionary of plain pages, libparquet would copy all earlier values to each
    // batch.
    for (const int column : selection_.dictionary_columns()) {
      properties.set_read_dictionary(column, IsAllDictionary(*row_group->ColumnChunk(column)));
    }
    batches_.reset();
    reader_ = Unwrap(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(),
        parquet::ParquetFileReader::Open(input_, ReaderProperties(), footer_), properties));
    batches_ = Unwrap(reader_->GetRecordBatchReader({index}, selection_.columns()));
  }

  // Small columns that lie close together take one read, and not one each.
  void MergeReads(const parquet::RowGroupMetaData& row_group) {
    int64_t first = std::numeric_limits<int64_t>::max();
    int64_t end = 0;
    int64_t wanted_bytes = 0;
    for (const int column : selection_.columns()) {
      const auto chunk = row_group.ColumnChunk(column);
      const int64_t start = chunk->has_dictionary_page() ? chunk->dictionary_page_offset()
                                                         : chunk->data_page_offset();
      const int64_t size = chunk->total_compressed_size();
      if (start < 0 || start > input_->size_bytes() || size < 0 || size > kMaxMergedReadBytes)
        return;
      first = std::min(first, start);
      end = std::max(end, start + size);
      wanted_bytes += size;
    }
    const int64_t worthwhile = std::min(kMaxMergedReadBytes, (2 * wanted_bytes) + kReadBufferBytes);
    if (first < end && end - first <= worthwhile) input_->Prefetch(first, end - first);
  }

  Batch WithDictionaries(Batch rows) const {
    for (const int column : selection_.dictionary_columns()) {
      const int index = rows->schema()->GetFieldIndex(footer_->schema()->Column(column)->name());
      if (index < 0 || rows->column(index)->type_id() != arrow::Type::BINARY) continue;
      const auto values = AsDictionary(*rows->column(index));
      rows = Unwrap(
          rows->SetColumn(index, rows->schema()->field(index)->WithType(values->type()), values));
    }
    return rows;
  }

  std::shared_ptr<InputFile> input_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> wanted_;
  Selection selection_;
  int next_row_group_;
  int end_row_group_;
  int64_t rows_left_ = 0;  // In the open row group.
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

BatchStream ReadRowGroups(const OpenFile& file, const std::shared_ptr<arrow::Schema>& wanted,
                          int first, int end) {
  return [stream = std::make_shared<Stream>(file, wanted, first, end)] { return stream->Next(); };
}

}  // namespace

class ParquetReader::Impl : public OpenFile {};

ParquetReader::ParquetReader(FileSystem& files, const std::string& location)
    : impl_(std::make_shared<Impl>()) {
  impl_->path = ToPath(location);
  impl_->file = files.OpenForRead(impl_->path);
  const auto input = std::make_shared<InputFile>(impl_->file, impl_->path);
  input->Guard([&] {
    impl_->footer = parquet::ParquetFileReader::Open(input, ReaderProperties())->metadata();
  });
}

ParquetReader::~ParquetReader() = default;

int ParquetReader::row_group_count() const { return impl_->footer->num_row_groups(); }

int64_t ParquetReader::RowCount(int row_group) const {
  return impl_->footer->RowGroup(row_group)->num_rows();
}

std::string ParquetReader::Property(const std::string& key) const {
  const auto& properties = impl_->footer->key_value_metadata();
  return properties ? properties->Get(key).ValueOr("") : "";
}

std::optional<IntegerBounds> ParquetReader::Bounds(int row_group, FieldId id) const {
  const parquet::SchemaDescriptor& schema = *impl_->footer->schema();

  // System columns are asked for most, and come last.
  for (int column = schema.num_columns() - 1; column >= 0; --column) {
    if (schema.Column(column)->schema_node()->field_id() != id.value()) continue;
    const auto known =
        impl_->footer->RowGroup(row_group)->ColumnChunk(column)->encoded_statistics();
    if (!known || !known->has_min || !known->has_max) break;
    return DecodeIntegerBounds(known->min(), known->max());
  }
  return std::nullopt;
}

BatchStream ParquetReader::Read(const std::shared_ptr<arrow::Schema>& wanted) {
  return ReadRowGroups(*impl_, wanted, 0, row_group_count());
}

BatchStream ParquetReader::Read(const std::shared_ptr<arrow::Schema>& wanted, int row_group) {
  WEIR_ASSERT(row_group >= 0 && row_group < row_group_count());
  return ReadRowGroups(*impl_, wanted, row_group, row_group + 1);
}

}  // namespace weir::iceberg
