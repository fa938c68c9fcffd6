#include "optimizer/survey.h"

#include <algorithm>

#include "table/activity.h"
#include "table/files/upkeep.h"
#include "table/store.h"
#include "table/topic_start.h"

namespace weir::optimizer {
namespace {

using table::Ordering;

iceberg::IntegerBounds SystemBounds(const iceberg::DataFile& file, SystemColumn column) {
  return iceberg::IntegerBoundsOf(file, SystemField(column).id).value();
}

bool HasHeavyResiduals(const iceberg::DataFile& file) {
  const iceberg::ColumnStats* stats = file.StatsOf(SystemField(SystemColumn::kResidual).id);
  return stats != nullptr && stats->size_bytes * 20 > file.size_bytes;
}

bool IsArranged(const SurveyedFile& surveyed, const table::WantedFiles& wanted, Effort effort) {
  const iceberg::DataFile& file = *surveyed.file;
  if (!surveyed.has_current_spec || wanted.IsArranged(file, surveyed.ordering)) return true;
  return effort == Effort::kWorthwhile && !wanted.sorts() &&
         wanted.IsArranged(file, Ordering::kWithinWindows) && !HasHeavyResiduals(file);
}

}  // namespace

std::vector<SurveyedFile> Surveyor::Survey(table::Table& table, table::Side side, Effort effort) {
  const std::vector<table::LakeFile> files = table.LakeFiles(side);
  if (files.empty()) return {};
  const table::WantedFiles wanted(table, side);

  // A keyed table's residuals hold what merging needs, and its old rows stay in its topic.
  const bool may_pass_queue = side == table::Side::kRows && table.key() == nullptr;
  const std::vector<bool> past_queue =
      may_pass_queue ? FindPastQueue(table, files) : std::vector<bool>(files.size());

  std::vector<SurveyedFile> survey;
  for (const auto& [file, deleted_rows] : files) {
    SurveyedFile surveyed{
        .file = file,
        .shape = {file->size_bytes, file->record_count, deleted_rows},
        .ordering = past_queue[survey.size()] ? Ordering::kFreely : Ordering::kWithinWindows,
        .has_current_spec = wanted.HasSpec(*file)};
    surveyed.shape.arranged = IsArranged(surveyed, wanted, effort);
    if (deleted_rows > 0) surveyed.shape.reads = table.activity().WastefulReadsOf(file->location);
    survey.push_back(std::move(surveyed));
  }
  return survey;
}

std::vector<bool> Surveyor::FindPastQueue(table::Table& table,
                                          const std::vector<table::LakeFile>& files) {
  std::vector<Offset> starts;
  const int32_t partitions = table.definition()->partitions;
  for (PartitionId partition; partition.value() < partitions; ++partition) {
    starts.push_back(table::TopicStart(store_, table.id(), partition));
  }
  const Offset latest_start = std::ranges::max(starts);
  const auto is_past = [&](const std::pair<const PartitionId, Offset>& last) {
    return last.first == table::kAppended || last.second < starts.at(last.first.value());
  };

  OffsetsByFile known = std::move(last_offsets_[table.id()]);
  OffsetsByFile& kept = last_offsets_[table.id()] = {};
  std::vector<bool> past;
  for (const auto& [file, deleted_rows] : files) {
    if (SystemBounds(*file, SystemColumn::kPartition).max >= 0 &&
        Offset(SystemBounds(*file, SystemColumn::kOffset).min) >= latest_start) {
      past.push_back(false);
      continue;
    }
    Offsets& last = kept[file->location] = std::move(known[file->location]);
    if (last.empty()) last = table::LastOffsetsIn(store_.files(), *file);
    past.push_back(std::ranges::all_of(last, is_past));
  }
  const auto definitions = store_.definitions();
  std::erase_if(last_offsets_, [&](const auto& entry) {
    return entry.second.empty() || !definitions->FindTable(entry.first);
  });
  return past;
}

}  // namespace weir::optimizer
