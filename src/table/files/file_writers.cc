#include "table/files/file_writers.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "iceberg/partitioning.h"
#include "table/batches.h"
#include "table/files/sorter.h"

namespace weir::table {
namespace {

// How much is read from files before it is grouped by partition and written.
constexpr size_t kGatheredBytes = 16_MiB;

// A filter on the first column of the order reads about one of them.
constexpr size_t kRowGroupsPerWindow = 16;
constexpr size_t kMinSortedGroupBytes = 512_KiB;

// Tells `pace` of each batch's share of the file.
BatchStream ReadPaced(const Source& source, const codec::Layout& layout,
                      const WriteOptions& options) {
  BatchStream next = ReadVisible(source, layout);
  if (!options.pace || !source.file) return next;
  return [next = std::move(next), &source, &options] {
    const Batch rows = next();
    if (rows) options.pace(source.file->size_bytes * rows->num_rows() / source.row_count);
    return rows;
  };
}

BatchStream ReadInTurn(SourceList sources, const codec::Layout& layout,
                       const WriteOptions& options) {
  return [sources, &layout, &options, next = StreamOf(nullptr)]() mutable {
    Batch rows = next();
    for (; rows == nullptr && !sources.empty(); rows = next()) {
      next = ReadPaced(*sources.front(), layout, options);
      sources = sources.subspan(1);
    }
    return rows;
  };
}

Batch WithoutResiduals(const Batch& rows, const Schema& schema) {
  return rows->RemoveColumn(schema.IndexOf(SystemColumn::kResidual)).ValueOrDie();
}

// Gathers some rows, and writes them one Iceberg partition after another. So one file is open at a
// time, however many partitions there are.
class PartitionWriter {
 public:
  PartitionWriter(const WriteOptions& options, FileSeries& series)
      : options_(options),
        series_(series),
        layout_(series.traits().layout),
        partitioning_(*series.traits().spec, *layout_.schema) {}

  void Add(const Source& source) {
    // Rows that are in memory anyway are not counted, so a flush makes one file a partition.
    const bool copied = source.file || source.layout.schema != layout_.schema;
    const BatchStream next = copied ? ReadPaced(source, layout_, options_) : source.open();
    std::span<const int64_t> hidden;
    if (!copied && source.hidden) hidden = *source.hidden;
    int64_t position = 0;
    while (Batch rows = next()) {
      if (options_.ordering == Ordering::kFreely) {
        rows = Project(*WithoutResiduals(rows, *layout_.schema), layout_.schema->arrow());
      }
      Gather(rows, source.file.get(), hidden, position);
      position += rows->num_rows();
      if (copied) gathered_bytes_ += SizeOf(*rows);
      if (gathered_bytes_ >= kGatheredBytes) WriteGathered();
    }
  }

  void WriteGathered() {
    for (const auto& [partition, by_kafka_partition] : gathered_) {
      series_.SetPartition(partition);
      for (const auto& [kafka_partition, selections] : by_kafka_partition) {
        for (const auto& [rows, indexes] : selections) {
          series_.Write(indexes.empty() ? rows : Take(rows, indexes));
        }
      }
    }
    gathered_.clear();
    gathered_bytes_ = 0;
  }

 private:
  // Some rows of a batch, or with no indexes, all.
  struct Selection {
    Batch rows;
    std::vector<int32_t> indexes;
  };
  using ByKafkaPartition = std::map<int32_t, std::vector<Selection>>;

  iceberg::Partitioning::Groups Group(const arrow::RecordBatch& rows,
                                      const iceberg::DataFile* origin) const {
    if (partitioning_.fields().empty()) return {.partitions = {iceberg::PartitionTuple()}};
    if (origin != nullptr && origin->spec_id == series_.traits().spec_id) {
      return {.partitions = {origin->partition}};
    }
    return partitioning_.Group(rows);
  }

  // `hidden` counts from `position` at the first row.
  void Gather(const Batch& rows, const iceberg::DataFile* origin, std::span<const int64_t> hidden,
              int64_t position) {
    const auto groups = Group(*rows, origin);
    const auto kafka = Int32Column(*rows, layout_.schema->IndexOf(SystemColumn::kPartition));
    auto next_hidden = std::ranges::lower_bound(hidden, position);
    std::map<std::pair<int32_t, int32_t>, std::vector<int32_t>> indexes;
    auto run = indexes.end();
    for (int32_t row = 0; row < std::ssize(kafka); ++row) {
      if (next_hidden != hidden.end() && *next_hidden == position + row) {
        ++next_hidden;
        continue;
      }
      const std::pair place(groups.of_row.empty() ? 0 : groups.of_row[row], kafka[row]);
      if (run == indexes.end() || run->first != place) run = indexes.try_emplace(place).first;
      run->second.push_back(row);
    }
    for (auto& [place, some] : indexes) {
      auto& selections = gathered_[groups.partitions[place.first]][place.second];
      selections.push_back({rows});
      if (some.size() < kafka.size()) selections.back().indexes = std::move(some);
    }
  }

  const WriteOptions& options_;
  FileSeries& series_;
  const codec::Layout& layout_;
  const iceberg::Partitioning partitioning_;
  std::map<iceberg::PartitionTuple, ByKafkaPartition> gathered_;
  size_t gathered_bytes_ = 0;
};

// Sorts neighbouring rows, a window at a time. A window of an input is never split, or its offsets
// would spread over more windows with each merge, and a replay would have to hold them all.
class WindowWriter {
 public:
  WindowWriter(const SortKeys& keys, const WriteOptions& options, FileSeries& series)
      : keys_(keys), options_(options), series_(series) {}

  void Add(const Source& source, const std::vector<int64_t>& window_ends) {
    const BatchStream next = ReadPaced(source, series_.traits().layout, options_);
    int64_t read = 0;
    for (const int64_t end : window_ends) {
      const int64_t visible = end - HiddenBefore(source, end);
      if (rows_ > 0 && bytes_ + ((visible - read) * bytes_ / rows_) > options_.window_bytes) End();
      for (Batch rows; read < visible && (rows = next()); read += rows->num_rows()) Gather(rows);
    }
    while (const Batch rows = next()) {
      if (bytes_ + SizeOf(*rows) > options_.window_bytes) End();
      Gather(rows);
    }
  }

  void End() {
    const size_t group_bytes =
        std::max(options_.window_bytes / kRowGroupsPerWindow, kMinSortedGroupBytes);
    series_.WriteWindow(SortInMemory(std::exchange(window_, {}), keys_, group_bytes));
    rows_ = bytes_ = 0;
  }

 private:
  static int64_t HiddenBefore(const Source& source, int64_t position) {
    if (!source.hidden) return 0;
    return std::ranges::lower_bound(*source.hidden, position) - source.hidden->begin();
  }

  void Gather(const Batch& rows) {
    window_.push_back(rows);
    rows_ += rows->num_rows();
    bytes_ += SizeOf(*rows);
  }

  const SortKeys& keys_;
  const WriteOptions& options_;
  FileSeries& series_;
  std::vector<Batch> window_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

void WriteClustered(FileSystem& files, SourceList sources, const SortKeys& keys,
                    const WriteOptions& options, FileSeries& series) {
  const codec::Layout& layout = series.traits().layout;
  const BatchStream stripped = [&, next = ReadInTurn(sources, layout, options)] {
    const Batch rows = next();
    return rows ? WithoutResiduals(rows, *layout.schema) : nullptr;
  };
  const BatchStream sorted = SortOnDisk(
      files, stripped, keys, {options.spill_directory, options.window_bytes, options.pace});
  while (const Batch rows = sorted()) series.Write(Project(*rows, layout.schema->arrow()));
}

}  // namespace

void WriteByPartition(SourceList sources, const WriteOptions& options, FileSeries& series) {
  PartitionWriter writer(options, series);
  for (const Source* source : sources) writer.Add(*source);
  writer.WriteGathered();
}

void WriteInOrder(FileSystem& files, SourceList sources, const Arrangement& arrangement,
                  const WriteOptions& options, FileSeries& series) {
  const codec::Layout& layout = series.traits().layout;
  std::vector<int> columns = arrangement.SortColumns(*layout.schema);
  if (columns.empty()) return WriteByPartition(sources, options, series);
  const bool zorder = arrangement.sort_by.zorder && columns.size() > 1;
  SortKeys keys(std::move(columns));
  if (zorder) keys.Interleave(ReadInTurn(sources, layout, options));

  series.SetPartition(sources.front()->file->partition);
  if (options.ordering == Ordering::kFreely) {
    return WriteClustered(files, sources, keys, options, series);
  }
  WindowWriter writer(keys, options, series);
  for (const Source* source : sources) writer.Add(*source, WindowEndsOf(files, *source->file));
  writer.End();
}

}  // namespace weir::table
