#include "iceberg/parquet_file.h"

#include <arrow/chunked_array.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <algorithm>

#include "base/units.h"
#include "base/unwrap.h"
#include "iceberg/bounds.h"
#include "iceberg/checksums.h"
#include "iceberg/parquet_io.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {
namespace {

constexpr int kZstdLevel = 1;
constexpr int64_t kPageBytes = 1_MiB;

// Manifests are rewritten often and held in memory, so wide tables describe only their first
// columns there, as Iceberg's own writers do.
constexpr size_t kMaxDescribedColumns = 100;

parquet::WriterProperties::Builder CommonProperties() {
  parquet::WriterProperties::Builder builder;
  builder.compression(parquet::Compression::ZSTD)
      ->compression_level(kZstdLevel)
      ->data_page_version(parquet::ParquetDataPageVersion::V1)
      ->data_pagesize(kPageBytes)
      ->enable_page_checksum()
      ->enable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  return builder;
}

// Bounds must not make an engine skip rows that it would match. Parquet's leave out NaN, which
// DuckDB and Spark order above all numbers, and Iceberg's Java library compares UUIDs as signed.
bool WantsStatistics(const Leaf& leaf, const ColumnProfile& profile) {
  return !leaf.repeated && profile.nan_count == 0 && leaf.field->type.kind != TypeKind::kUuid &&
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

// A count or bound is given only if every row group has it.
ColumnStats DescribeColumn(const parquet::FileMetaData& footer, int column, const Field& field) {
  ColumnStats stats{.id = field.id, .null_count = 0};
  bool bounded = true;
  for (int i = 0; i < footer.num_row_groups(); ++i) {
    const auto chunk = footer.RowGroup(i)->ColumnChunk(column);
    stats.size_bytes += chunk->total_compressed_size();
    stats.value_count += chunk->num_values();
    const auto known = chunk->encoded_statistics();
    const bool counted = known && known->has_null_count;
    if (!counted) stats.null_count.reset();
    if (stats.null_count) *stats.null_count += known->null_count;
    if (known && known->has_min && known->has_max) {
      Widen(field.type, *known, stats);
    } else if (!counted || known->null_count != chunk->num_values()) {
      bounded = false;
    }
  }
  if (bounded && stats.lower_bound) {
    stats.lower_bound = TruncateLowerBound(field.type, std::move(*stats.lower_bound));
    stats.upper_bound = TruncateUpperBound(field.type, std::move(*stats.upper_bound));
  } else {
    stats.lower_bound = stats.upper_bound = std::nullopt;
  }
  return stats;
}

int64_t StartOf(const parquet::RowGroupMetaData& row_group) {
  const auto first = row_group.ColumnChunk(0);
  return first->has_dictionary_page() ? first->dictionary_page_offset() : first->data_page_offset();
}

}  // namespace

ParquetFile::ParquetFile(FileSystem& files, std::string location, const std::vector<Field>& fields,
                         const std::string& schema_json, const std::set<FieldId>& filtered)
    : location_(std::move(location)),
      leaves_(LeavesOf(fields)),
      nan_counts_(leaves_.size()),
      output_(std::make_shared<OutputFile>(files, ToPath(location_))),
      properties_(CommonProperties().build()) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!filtered.contains(fields[i].id) || !TakesBloomFilter(fields[i].type)) continue;
    filtered_[i] =
        static_cast<int>(std::ranges::find(leaves_, &fields[i], &Leaf::field) - leaves_.begin());
  }
  output_->Guard([&] {
    auto file = parquet::ParquetFileWriter::Open(
        output_, ToParquetSchema(fields), properties_,
        schema_json.empty() ? nullptr
                            : arrow::key_value_metadata({"iceberg.schema"}, {schema_json}));
    for (int i = 0; i < file->num_columns(); ++i) {
      paths_.push_back(file->schema()->Column(i)->path()->ToDotString());
    }
    Unwrap(parquet::arrow::FileWriter::Make(arrow::default_memory_pool(), std::move(file),
                                            arrow::schema(ToArrow(fields)),
                                            parquet::default_arrow_writer_properties(), &writer_));
  });
}

ParquetFile::~ParquetFile() = default;

void ParquetFile::WriteRowGroup(arrow::ChunkedArrayVector columns, int64_t size_bytes) {
  output_->Guard([&] {
    const std::vector<ColumnProfile> profiles = ProfileColumns(columns);
    for (size_t i = 0; i < leaves_.size(); ++i) nan_counts_[i] += profiles.at(i).nan_count;

    // This closes the previous row group, which still needs its own properties.
    Unwrap(writer_->NewRowGroup());
    ChooseEncodings(profiles, size_bytes / columns.front()->length());
    std::map<int, std::string> filters;
    for (const auto& [field, leaf] : filtered_) filters[leaf] = MakeBloomFilter(*columns[field]);
    for (auto& column : columns) Unwrap(writer_->WriteColumnChunk(std::exchange(column, nullptr)));

    // The format allows them between row groups, which saves holding them to the end.
    for (const auto& [leaf, filter] : filters) {
      filters_[{row_groups_, leaf}] = {output_->size_bytes(), std::ssize(filter)};
      Unwrap(output_->Write(filter.data(), std::ssize(filter)));
    }
    ++row_groups_;
  });
}

void ParquetFile::SetProperty(const std::string& key, const std::string& value) {
  output_->Guard(
      [&] { Unwrap(writer_->AddKeyValueMetadata(arrow::key_value_metadata({key}, {value}))); });
}

void ParquetFile::Close() {
  SetProperty(kChecksumProperty, kBlankChecksum);
  std::string end = output_->Intercept([&] { Unwrap(writer_->Close()); });
  if (!filters_.empty()) end = NameBloomFilters(end, filters_);
  FillParquetChecksum(output_->Crc(), end);
  Unwrap(output_->Write(end.data(), std::ssize(end)));
}

// libparquet consults the properties as it starts each column chunk, so replacing them in place
// lets every row group have the encodings that suit it.
void ParquetFile::ChooseEncodings(const std::vector<ColumnProfile>& profiles, int64_t row_bytes) {
  parquet::WriterProperties::Builder builder = CommonProperties();

  // A page's size is checked only between batches of this many values.
  builder.write_batch_size(std::clamp<int64_t>(kPageBytes / (row_bytes + 1), 1, 4096));
  for (size_t i = 0; i < leaves_.size(); ++i) {
    if (!profiles[i].dictionary_pays) builder.disable_dictionary(paths_[i]);
    if (!WantsStatistics(leaves_[i], profiles[i])) builder.disable_statistics(paths_[i]);
  }
  *properties_ = *builder.build();
}

int64_t ParquetFile::size_bytes() const { return output_->size_bytes(); }

DataFile ParquetFile::Finish() {
  DataFile file{.location = location_};
  output_->Guard([&] {
    Close();
    const parquet::FileMetaData& footer = *writer_->metadata();
    file.record_count = footer.num_rows();
    for (int i = 0; i < footer.num_row_groups(); ++i) {
      file.split_offsets.push_back(StartOf(*footer.RowGroup(i)));
    }
    for (int i = 0; i < std::ssize(leaves_); ++i) {
      const Field& field = *leaves_[i].field;
      if (leaves_[i].repeated) continue;
      if (file.columns.size() >= kMaxDescribedColumns && field.id > kLastSystemFieldId) continue;
      ColumnStats& stats = file.columns.emplace_back(DescribeColumn(footer, i, field));
      if (field.type.kind == TypeKind::kFloat || field.type.kind == TypeKind::kDouble) {
        stats.nan_count = nan_counts_[i];
      }
    }
  });
  output_->Finish();
  file.size_bytes = output_->size_bytes();
  return file;
}

}  // namespace weir::iceberg
