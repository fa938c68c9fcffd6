#include "table/files/file_series.h"

#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "iceberg/parquet_reader.h"
#include "table/files/file_layouts.h"

namespace weir::table {
namespace {

constexpr int64_t kFullFileBytes = 128_MiB;
constexpr const char* kWindowEndsKey = "weir.window-ends";

}  // namespace

FileSeries::FileSeries(DataFiles& owner, FileTraits traits, std::function<void(size_t)> pace)
    : owner_(owner), traits_(std::move(traits)), pace_(std::move(pace)) {}

void FileSeries::SetPartition(const iceberg::PartitionTuple& partition) {
  if (partition != partition_) EndFile();
  partition_ = partition;
}

void FileSeries::Write(const Batch& rows) {
  Append(rows);
  if (parquet_->size_bytes() >= kFullFileBytes) EndFile();
}

void FileSeries::WriteWindow(const BatchStream& rows) {
  const int64_t start = row_count_;
  while (const Batch batch = rows()) {
    Append(batch);
    parquet_->EndRowGroup();
  }
  if (row_count_ == start) return;
  window_ends_.push_back(row_count_);
  if (parquet_->size_bytes() >= kFullFileBytes) EndFile();
}

std::vector<Piece> FileSeries::Finish() {
  EndFile();
  return std::move(pieces_);
}

void FileSeries::Append(const Batch& rows) {
  if (!parquet_) {
    file_ = owner_.Reserve(traits_.label + DataFileSuffix(traits_.layout));
    parquet_.emplace(owner_.files(), file_->location, traits_.layout.schema, traits_.bloom_columns);
  }
  parquet_->Write(rows);
  row_count_ += rows->num_rows();
  ReportWritten(parquet_->size_bytes());
}

void FileSeries::ReportWritten(int64_t file_bytes) {
  if (pace_) pace_(file_bytes - std::exchange(reported_bytes_, file_bytes));
}

void FileSeries::EndFile() {
  if (!parquet_) return;
  if (!window_ends_.empty()) {
    parquet_->SetProperty(kWindowEndsKey, fmt::format("{}", fmt::join(window_ends_, ",")));
  }
  *file_ = parquet_->Finish();
  file_->partition = partition_;
  file_->spec_id = traits_.spec_id;
  file_->spec = traits_.spec;
  parquet_.reset();
  ReportWritten(file_->size_bytes);
  pieces_.emplace_back(owner_.files(), traits_.layout, std::move(file_));
  row_count_ = reported_bytes_ = 0;
  window_ends_.clear();
}

std::vector<int64_t> WindowEndsOf(FileSystem& files, const iceberg::DataFile& file) {
  const std::string listed = iceberg::ParquetReader(files, file.location).Property(kWindowEndsKey);
  std::vector<int64_t> ends;
  for (const auto number : std::views::split(listed, ',')) {
    ends.push_back(ParseInteger({number.begin(), number.end()}).value_or(0));
  }
  return ends;
}

}  // namespace weir::table
