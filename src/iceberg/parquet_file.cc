#include "iceberg/parquet_file.h"

#include <arrow/chunked_array.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <algorithm>

#include "base/unwrap.h"
#include "iceberg/bounds.h"
#include "iceberg/checksums.h"
#include "iceberg/chunk_memo.h"
#include "iceberg/column_chunk.h"
#include "iceberg/parquet_io.h"

namespace weir::iceberg {
namespace {

constexpr std::string_view kParquetMagic = "PAR1";
constexpr int kZstdLevel = 1;

// Manifests are rewritten often and held in memory, so wide tables describe only their first
// columns there, as Iceberg's own writers do.
constexpr size_t kMaxDescribedColumns = 100;

// Bounds must not make an engine skip rows that it would match. Parquet's leave out NaN, which
// DuckDB and Spark order above all numbers, and Iceberg's Java library compares UUIDs as signed.
bool WantsStatistics(const Leaf& leaf, int64_t nan_count) {
  return !leaf.repeated && nan_count == 0 && leaf.field->type.kind != TypeKind::kUuid &&
         *leaf.field != SystemField(SystemColumn::kResidual);
}

void Widen(const Type& type, const parquet::EncodedStatistics& chunk, ColumnStats& stats) {
  std::string lower = FromParquetBound(type, chunk.min());
  std::string upper = FromParquetBound(type, chunk.max());
  if (!stats.lower_bound || BoundLess(type, lower, *stats.lower_bound)) {
    stats.lower_bound = std::move(lower);
  }
  if (!stats.upper_bound || BoundLess(type, *stats.upper_bound, upper)) {
    stats.upper_bound = std::move(upper);
  }
}

}  // namespace

ParquetFile::ParquetFile(FileSystem& files, std::string location, const std::vector<Field>& fields,
                         const std::string& schema_json, const std::set<FieldId>& filtered)
    : fields_(fields),
      leaves_(LeavesOf(fields)),
      file_{.location = std::move(location)},
      output_(std::make_shared<OutputFile>(files, ToPath(file_.location))),
      schema_(std::make_unique<parquet::SchemaDescriptor>()) {
  for (const Leaf& leaf : leaves_) totals_.push_back({{.id = leaf.field->id, .null_count = 0}});
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!filtered.contains(fields[i].id) || !TakesBloomFilter(fields[i].type)) continue;
    filtered_[i] =
        static_cast<int>(std::ranges::find(leaves_, &fields[i], &Leaf::field) - leaves_.begin());
  }
  if (!schema_json.empty()) SetProperty("iceberg.schema", schema_json);
  output_->Guard([&] {
    schema_->Init(ToParquetSchema(fields));
    footer_ = parquet::FileMetaDataBuilder::Make(
        schema_.get(),
        parquet::WriterProperties::Builder().compression(parquet::Compression::ZSTD)->build());
    page_index_ = parquet::PageIndexBuilder::Make(schema_.get());
    Unwrap(output_->Write(kParquetMagic));
  });
}

ParquetFile::~ParquetFile() = default;

void ParquetFile::WriteRowGroup(arrow::ChunkedArrayVector columns) {
  WEIR_ASSERT(columns.size() == fields_.size());
  output_->Guard([&] {
    const int number = static_cast<int>(file_.split_offsets.size());
    file_.split_offsets.push_back(output_->size_bytes());
    file_.record_count += columns.front()->length();
    parquet::RowGroupMetaDataBuilder& row_group = *footer_->AppendRowGroup();
    row_group.set_num_rows(columns.front()->length());
    page_index_->AppendRowGroup();

    std::map<int, std::string> filters;
    for (const auto& [field, leaf] : filtered_) filters[leaf] = MakeBloomFilter(*columns[field]);
    int64_t uncompressed_bytes = 0;
    int next_leaf = 0;
    for (size_t i = 0; i < fields_.size(); ++i) {
      VisitLeafValues(fields_[i], *std::exchange(columns[i], nullptr), [&](const auto& values) {
        uncompressed_bytes += WriteChunk(next_leaf++, values, *row_group.NextColumnChunk());
      });
    }
    row_group.Finish(uncompressed_bytes, static_cast<int16_t>(number));

    // The format allows them between row groups, which saves holding them to the end.
    for (const auto& [leaf, filter] : filters) {
      filters_[{number, leaf}] = {output_->size_bytes(), std::ssize(filter)};
      Unwrap(output_->Write(filter.data(), std::ssize(filter)));
    }
  });
}

int64_t ParquetFile::WriteChunk(int leaf, const LeafValues& values,
                                parquet::ColumnChunkMetaDataBuilder& chunk) {
  const int64_t nan_count = CountNans(values);
  const bool described = WantsStatistics(leaves_[leaf], nan_count);
  const auto pages = parquet::PageWriter::Open(
      output_, parquet::Compression::ZSTD, &chunk, /*row_group_ordinal=*/-1,
      /*column_chunk_ordinal=*/-1, arrow::default_memory_pool(), /*buffered_row_group=*/false,
      /*header_encryptor=*/nullptr, /*data_encryptor=*/nullptr,
      /*page_write_checksum_enabled=*/true,
      described ? page_index_->GetColumnIndexBuilder(leaf) : nullptr,
      page_index_->GetOffsetIndexBuilder(leaf), parquet::CodecOptions(kZstdLevel));
  ChunkMemo* const memo = ChunkMemo::OfThisThread();
  const auto [uncompressed_bytes, known] = memo != nullptr
                                               ? memo->Write(values, described, chunk, *pages)
                                               : WriteColumnChunk(values, described, chunk, *pages);

  // A file has a count or a bound only if every row group has it.
  Totals& totals = totals_[leaf];
  totals.nan_count += nan_count;
  totals.stats.size_bytes += chunk.total_compressed_size();
  totals.stats.value_count += values.slot_count;
  if (!known.has_null_count) totals.stats.null_count.reset();
  if (totals.stats.null_count) *totals.stats.null_count += known.null_count;
  if (known.has_min && known.has_max) {
    Widen(leaves_[leaf].field->type, known, totals.stats);
  } else if (!known.all_null_value) {
    totals.bounded = false;
  }
  return uncompressed_bytes;
}

void ParquetFile::SetProperty(const std::string& key, const std::string& value) {
  properties_[key] = value;
}

void ParquetFile::WriteFooter() {
  parquet::PageIndexLocation index_location;
  page_index_->Finish();
  page_index_->WriteTo(output_.get(), &index_location);
  footer_->SetPageIndexLocation(index_location);

  const auto properties = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : properties_) properties->Append(key, value);
  properties->Append(kChecksumProperty, kBlankChecksum);
  std::string end = output_->Intercept(
      [&] { parquet::WriteFileMetaData(*footer_->Finish(properties), output_.get()); });
  if (!filters_.empty()) end = NameBloomFilters(end, filters_);
  FillParquetChecksum(output_->Crc(), end);
  Unwrap(output_->Write(end.data(), std::ssize(end)));
}

int64_t ParquetFile::size_bytes() const { return output_->size_bytes(); }

DataFile ParquetFile::Finish() {
  output_->Guard([&] { WriteFooter(); });
  output_->Finish();
  file_.size_bytes = output_->size_bytes();
  for (size_t i = 0; i < leaves_.size(); ++i) {
    const Field& field = *leaves_[i].field;
    if (leaves_[i].repeated) continue;
    if (file_.columns.size() >= kMaxDescribedColumns && field.id > kLastSystemFieldId) continue;
    ColumnStats& stats = file_.columns.emplace_back(std::move(totals_[i].stats));
    if (totals_[i].bounded && stats.lower_bound) {
      stats.lower_bound = TruncateLowerBound(field.type, std::move(*stats.lower_bound));
      stats.upper_bound = TruncateUpperBound(field.type, std::move(*stats.upper_bound));
    } else {
      stats.lower_bound.reset();
      stats.upper_bound.reset();
    }
    if (field.type.kind == TypeKind::kFloat || field.type.kind == TypeKind::kDouble) {
      stats.nan_count = totals_[i].nan_count;
    }
  }
  return std::move(file_);
}

}  // namespace weir::iceberg
