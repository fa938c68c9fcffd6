#include "table/lake/lake_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "table/batches.h"
#include "table/changes.h"
#include "table/lake/deletes.h"
#include "table/row_set.h"

namespace weir::table {
namespace {

// Of the smaller side of a delta, at 32 bytes each.
constexpr int64_t kMaxCancelledRows = 1'000'000;

// Calls `visit(digest, position)` for each row that is not hidden.
template <typename Visit>
void DigestVisibleRows(const Source& source, const Visit& visit) {
  const BatchStream next = source.open();
  int64_t position = 0;
  while (const Batch rows = next()) {
    arrow::ArrayVector columns = rows->columns();
    columns.resize(source.layout.schema->columns().size());
    for (const Digest& digest : DigestRows(columns, rows->num_rows())) {
      if (!source.hidden || !std::ranges::binary_search(*source.hidden, position)) {
        visit(digest, position);
      }
      ++position;
    }
  }
}

void HideMore(Scan& scan, std::vector<std::vector<int64_t>> positions) {
  for (size_t i = 0; i < positions.size(); ++i) {
    std::ranges::sort(positions[i]);
    scan.sources[i].hidden = Unite(scan.sources[i].hidden, Share(std::move(positions[i])));
  }
  std::erase_if(scan.sources, [](const Source& source) {
    return source.hidden && std::ssize(*source.hidden) == source.row_count;
  });
}

}  // namespace

LakeRows::LakeRows(FileSystem& files, const TableName& table, LakeStatePtr state,
                   std::shared_ptr<void> hold)
    : files_(files), state_(std::move(state)), hold_(std::move(hold)) {
  if (state_->schema.problem.empty()) return;
  throw Error(ErrorKind::kInvalid, "Weir cannot read the lake table {}: its {}", table,
              state_->schema.problem);
}

bool LakeRows::NeedsRules(const ManifestItem& item) const {
  const int32_t schema_id = state_->metadata.current_schema_id;
  if (item.self_contained_under == schema_id) return false;
  if (item.needs_rules_under == schema_id) return true;
  iceberg::ReadRules rules = state_->RulesFor(item.entry);
  const auto is_stored = [&](const auto& value) {
    const iceberg::ColumnStats* stats = item.described.StatsOf(value.first);
    return stats != nullptr && stats->size_bytes > 0;
  };
  const bool is_self_contained =
      (!rules.name_mapping && std::ranges::all_of(rules.missing_values, is_stored)) ||
      iceberg::ForeignParquet(files_, item.entry.file.location, std::move(rules)).IsSelfContained();
  (is_self_contained ? item.self_contained_under : item.needs_rules_under) = schema_id;
  return !is_self_contained;
}

Source LakeRows::Whole(const LiveFile& file) const {
  RequireParquet(file.entry());
  const auto open = [&files = files_, state = state_, hold = hold_, item = file.item] {
    return iceberg::ForeignParquet(files, item->entry.file.location, state->RulesFor(item->entry))
        .Read(state->layout.schema->arrow());
  };
  return {.layout = state_->layout,
          .file = {file.item, &file.item->described},
          .open = open,
          .row_count = file.entry().file.record_count,
          .hidden = file.deleted,
          .id_shift = iceberg::kForeignIdShift,
          .needs_open = NeedsRules(*file.item)};
}

void LakeRows::AddPicked(const LiveFile& file, const Positions& among, const Positions& except,
                         Scan& scan) const {
  if (!among || among == except) return;
  Positions picked = among;
  if (except) {
    std::vector<int64_t> rest;
    std::ranges::set_difference(*among, *except, std::back_inserter(rest));
    picked = Share(std::move(rest));
  }
  if (!picked) return;
  RequireParquet(file.entry());
  const auto open = [&files = files_, state = state_, hold = hold_, item = file.item, picked] {
    return iceberg::ForeignParquet(files, item->entry.file.location, state->RulesFor(item->entry))
        .Read(state->layout.schema->arrow(), picked);
  };
  scan.sources.push_back(
      {.layout = state_->layout, .open = open, .row_count = std::ssize(*picked)});
}

Scan LakeRows::All(const SnapshotFiles& snapshot) const {
  Delta delta{None(), None()};
  Compare({}, snapshot, delta);
  return std::move(delta.added);
}

void LakeRows::Compare(const SnapshotFiles& from, const SnapshotFiles& to, Delta& delta) const {
  const auto add_whole = [&](const LiveFile& file, Scan& scan) {
    if (file.deleted_count() < file.entry().file.record_count) scan.sources.push_back(Whole(file));
  };
  from.Match(to, [&](const LiveFile* before, const LiveFile* after) {
    if (before == nullptr) return add_whole(*after, delta.added);
    if (after == nullptr) return add_whole(*before, delta.removed);
    AddPicked(*after, after->deleted, before->deleted, delta.removed);
    AddPicked(*after, before->deleted, after->deleted, delta.added);
  });
}

bool CancelEqualRows(Delta& delta) {
  const bool fewer_added = delta.added.VisibleRowCount() < delta.removed.VisibleRowCount();
  Scan& few = fewer_added ? delta.added : delta.removed;
  Scan& many = fewer_added ? delta.removed : delta.added;
  if (few.VisibleRowCount() == 0) return true;
  if (few.VisibleRowCount() > kMaxCancelledRows) return false;

  struct Row {
    Digest digest;
    int64_t position = 0;
    uint32_t source = 0;
    uint32_t taken = 0;  // In the first of equal rows: how many of them have been paired.
  };
  std::vector<Row> rows;
  rows.reserve(few.VisibleRowCount());
  for (uint32_t i = 0; i < few.sources.size(); ++i) {
    DigestVisibleRows(few.sources[i], [&](const Digest& digest, int64_t position) {
      rows.push_back({digest, position, i});
    });
  }
  std::ranges::stable_sort(rows, {}, &Row::digest);

  std::vector<std::vector<int64_t>> of_few(few.sources.size());
  std::vector<std::vector<int64_t>> of_many(many.sources.size());
  for (size_t i = 0; i < many.sources.size(); ++i) {
    DigestVisibleRows(many.sources[i], [&](const Digest& digest, int64_t position) {
      const auto equal = std::ranges::equal_range(rows, digest, {}, &Row::digest);
      if (equal.empty() || equal.front().taken == equal.size()) return;
      const Row& twin = equal[equal.front().taken++];
      of_few[twin.source].push_back(twin.position);
      of_many[i].push_back(position);
    });
  }
  HideMore(few, std::move(of_few));
  HideMore(many, std::move(of_many));
  return true;
}

void AppendAsChanges(const Delta& delta, Version version, Timestamp time, Scan& log) {
  for (const Scan* scan : {&delta.removed, &delta.added}) {
    const std::string_view op = scan == &delta.removed ? kDeleted : kInserted;
    for (const Source& source : scan->sources) {
      const auto open = [source, op, version, time, schema = log.layout.schema]() -> BatchStream {
        return [next = ReadVisible(source, source.layout), op, version, time, schema]() -> Batch {
          const Batch rows = next();
          if (!rows) return nullptr;
          const int64_t count = rows->num_rows();
          arrow::ArrayVector columns =
              AsDeleted(*rows, *schema, std::vector(count, version.value()),
                        std::vector(count, ToMicros(time)))
                  ->columns();
          columns[kOpColumn] = RepeatOp(op, count);
          return arrow::RecordBatch::Make(schema->arrow(), count, std::move(columns));
        };
      };
      log.sources.push_back(
          {.layout = log.layout,
           .open = open,
           .row_count = source.row_count - (source.hidden ? std::ssize(*source.hidden) : 0),
           .bounds = {.min_version = version, .max_version = version}});
    }
  }
}

}  // namespace weir::table
