#include "table/files/upkeep.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "iceberg/parquet_reader.h"
#include "iceberg/snapshot_writer.h"
#include "table/activity.h"
#include "table/batches.h"
#include "table/files/flusher.h"

namespace weir::table {
namespace {

bool HasSpareManifests(const iceberg::Table& lake, size_t slack) {
  const std::vector<iceberg::ManifestFile> manifests = lake.manifests();
  std::map<std::pair<iceberg::Content, int32_t>, size_t> files;
  size_t count = 0;
  for (const iceberg::ManifestFile& manifest : manifests) {
    const int64_t live = manifest.added.files + manifest.existing.files;
    files[{manifest.content, manifest.spec_id}] += live;
    count += live > 0 ? 1 : 0;
  }
  size_t fewest = 0;
  for (const auto& [kind, live] : files) {
    fewest += (live + iceberg::kMaxManifestFiles - 1) / iceberg::kMaxManifestFiles;
  }
  return count > fewest + slack;
}

void PackManifests(Table& table, Side side) {
  table.flusher().ChangeMetadata(side, &LakeSide::PlanManifestRewrite);
  table.activity().Count([](UpkeepTotals& totals) { ++totals.manifest_rewrites; });
}

}  // namespace

cluster::Duty UpkeepOf(TableId table) {
  return {.name = fmt::format("upkeep/{}", table), .role = cluster::Role::kOptimize};
}

std::string SortDirectoryOf(const std::string& data_directory) {
  return data_directory + "/state/sort";
}

WantedFiles::WantedFiles(Table& table, Side side) {
  const std::optional<iceberg::Table> lake = table.Lake(side);
  if (!lake) return;
  const auto arrangement = table.flusher().data_files()[side].arrangement();
  const Schema& schema = *lake->schema();
  sorts_ = !arrangement->SortColumns(schema).empty();
  spec_id_ = lake->partition_specs().current_id;
  windows_label_ = arrangement->Label(schema, Ordering::kWithinWindows);
  free_label_ = arrangement->Label(schema, Ordering::kFreely);
}

bool WantedFiles::IsArranged(const iceberg::DataFile& file, Ordering ordering) const {
  const std::string& label = ordering == Ordering::kFreely ? free_label_ : windows_label_;
  return file.location.find(label + ".", file.location.rfind('/')) != std::string::npos;
}

bool RewriteFiles(Table& table, Side side, const std::vector<std::string>& locations,
                  Ordering ordering, std::function<void(size_t)> pace) {
  return table.flusher().Merge(side, locations, {.ordering = ordering, .pace = std::move(pace)});
}

std::map<PartitionId, Offset> LastOffsetsIn(FileSystem& files, const iceberg::DataFile& file) {
  const Field& partition = SystemField(SystemColumn::kPartition);
  const Field& offset = SystemField(SystemColumn::kOffset);
  const iceberg::IntegerBounds spanned = iceberg::IntegerBoundsOf(file, partition.id).value();
  if (spanned.min == spanned.max) {
    return {{PartitionId(static_cast<int32_t>(spanned.min)),
             Offset(iceberg::IntegerBoundsOf(file, offset.id).value().max)}};
  }
  std::map<PartitionId, Offset> last;
  const BatchStream next = iceberg::ParquetReader(files, file.location)
                               .Read(arrow::schema(ToArrow({partition, offset})));
  while (const Batch ids = next()) {
    const auto partitions = Int32Column(*ids, 0);
    const auto offsets = Int64Column(*ids, 1);
    for (size_t i = 0; i < offsets.size(); ++i) {
      Offset& known = last[PartitionId(partitions[i])];
      known = std::max(known, Offset(offsets[i]));
    }
  }
  return last;
}

void RewriteManifests(Table& table, Side side, size_t slack) {
  const std::optional<iceberg::Table> lake = table.Lake(side);
  if (lake && HasSpareManifests(*lake, slack)) PackManifests(table, side);
}

void ForgetRemovedFiles(Table& table, Side side) {
  const std::optional<iceberg::Table> lake = table.Lake(side);
  const auto lists_removed = [](const auto& manifest) { return manifest.deleted.files > 0; };
  if (lake && std::ranges::any_of(lake->manifests(), lists_removed)) PackManifests(table, side);
}

void PublishArrangement(Table& table) {
  if (table.Lake(Side::kRows) && table.flusher().is_rearranged()) table.Flush();
}

}  // namespace weir::table
