#include "table/tags.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kMaxTagNameBytes = 249;

// Engines take a number for the id of a snapshot, and "main" for the table itself.
void RequireGoodTagName(const std::string& name) {
  if (name.empty() || name.size() > kMaxTagNameBytes || EscapeControls(name) != name) {
    throw Error(ErrorKind::kInvalid,
                "the name of a tag has 1 to {} bytes, and no control character", kMaxTagNameBytes);
  }
  if (name == "main" || ParseInteger(name)) {
    throw Error(ErrorKind::kInvalid,
                "a tag cannot be named \"{}\", which Iceberg engines take for a {}", name,
                name == "main" ? "branch" : "snapshot's id");
  }
}

std::optional<int64_t> FindSnapshot(const iceberg::Table& lake, int64_t id_or_version) {
  const auto& snapshots = lake.snapshots();
  const auto found = std::find_if(snapshots.rbegin(), snapshots.rend(), [&](const auto& snapshot) {
    return snapshot->id == id_or_version || VersionOf(*snapshot) == Version(id_or_version);
  });
  return found == snapshots.rend() ? std::nullopt : std::optional((*found)->id);
}

// Most versions have no snapshot. Theirs shares the table's files where it can.
Pieces PiecesFor(const Scan& scan, DataFiles& data_files) {
  Pieces pieces;
  std::vector<Source> unwritten;
  for (const Source& source : scan.sources) {
    if (source.file && !scan.layout.schema->ReplacesFieldsOf(*source.layout.schema)) {
      pieces.emplace_back(data_files.files(), source.layout, source.file, source.hidden);
    } else {
      unwritten.push_back(source);
    }
  }
  std::ranges::move(data_files.Write(unwritten, scan.layout), std::back_inserter(pieces));
  return pieces;
}

// Whether `live` has every row of the file, deleted or not.
bool HasAllRowsOf(const Pieces& live, const Piece& file) {
  static const auto kIds = arrow::schema(
      ToArrow({SystemField(SystemColumn::kPartition), SystemField(SystemColumn::kOffset)}));
  for (const Piece& piece : live) {
    if (piece.file() == file.file()) return piece.removed_count() == 0;
  }
  for (const Part& part : file.Parts()) {
    std::vector<RowId> ids;
    const BatchStream next = part.read(kIds);
    while (const Batch rows = next()) {
      const auto partitions = Int32Column(*rows, 0);
      const auto offsets = Int64Column(*rows, 1);
      for (size_t i = 0; i < offsets.size(); ++i) {
        ids.push_back(MakeRowId(PartitionId(partitions[i]), Offset(offsets[i])));
      }
    }
    std::ranges::sort(ids);
    size_t found = 0;
    for (const Piece& piece : live) found += piece.Find(ids).size();
    if (found < ids.size()) return false;
  }
  return true;
}

}  // namespace

std::vector<Tag> ListTags(Table& table) {
  std::vector<Tag> tags;
  const std::optional<iceberg::Table> lake = table.Lake(Side::kRows);
  if (!lake) return tags;
  for (const auto& [name, tag] : lake->tags()) {
    tags.push_back(
        {name, tag.snapshot->id, VersionOf(*tag.snapshot), tag.snapshot->time, tag.expires_at});
  }
  return tags;
}

bool CreateTag(Store& store, Table& table, const TagRequest& request) {
  RequireGoodTagName(request.name);
  table.Flush();
  iceberg::NewTag tag{.name = request.name};
  if (request.retain) tag.expires_at = store.clock().Now() + *request.retain;
  if (request.as_of) tag.snapshot_id = FindSnapshot(*table.Lake(Side::kRows), *request.as_of);

  std::optional<Pieces> pieces;
  if (request.as_of && !tag.snapshot_id) {
    const Scan scan = table.Read(store.PinAt(Version(*request.as_of)), Side::kRows);
    pieces = PiecesFor(scan, table.flusher().data_files()[Side::kRows]);
    tag.schema = scan.layout.schema;
    table.Flush();  // The lake must know those columns.
  }
  bool is_new = false;
  table.flusher().ChangeMetadata(Side::kRows, [&](LakeSide& lake) {
    is_new = !lake.table()->tags().contains(request.name);
    if (!is_new) return;
    if (lake.table()->tags().size() >= kMaxTags) {
      throw Error(ErrorKind::kOverLimit, "a table may have at most {} tags", kMaxTags);
    }
    if (pieces) return lake.PlanTag(tag, *pieces, Version(*request.as_of));
    lake.update().new_tags.push_back(tag);
  });
  return is_new;
}

bool DropTag(Table& table, const std::string& name) {
  bool found = false;
  table.Flush();
  table.flusher().ChangeMetadata(Side::kRows, [&](LakeSide& lake) {
    found = lake.table()->tags().contains(name);
    if (found) lake.update().dropped_tags.insert(name);
  });
  return found;
}

bool ExpireTags(Table& table, Timestamp now) {
  bool any_due = false;
  bool any_left = false;
  for (const Tag& tag : ListTags(table)) {
    if (tag.expires_at) (*tag.expires_at <= now ? any_due : any_left) = true;
  }
  if (!any_due) return any_left;
  table.flusher().ChangeMetadata(Side::kRows, [&](LakeSide& lake) {
    for (const auto& [name, tag] : lake.table()->tags()) {
      if (tag.expires_at && *tag.expires_at <= now) lake.update().dropped_tags.insert(name);
    }
  });
  return any_left;
}

Scan ReadTag(const TablePtr& table, const std::string& name) {
  const TaggedRows tagged = table->flusher().ReadTag(name);
  Scan scan{.layout = tagged.layout};
  for (const Piece& piece : tagged.pieces) {
    Source& source = scan.sources.emplace_back(piece.Surviving());
    source.open = [table, open = std::move(source.open)] { return open(); };
  }
  return scan;
}

std::vector<Tag> TagsHoldingRemovedRows(Table& table) {
  std::vector<Tag> tags = ListTags(table);
  if (tags.empty()) return tags;
  const auto state = table.flusher().contents().Current();
  std::erase_if(tags, [&](const Tag& tag) {
    return std::ranges::all_of(table.flusher().ReadTag(tag.name).pieces, [&](const Piece& file) {
      return HasAllRowsOf(state->pieces[Side::kRows], file);
    });
  });
  return tags;
}

}  // namespace weir::table
