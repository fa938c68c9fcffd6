#include "table/files/lake_side.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/text.h"
#include "iceberg/position_deletes.h"
#include "table/files/moved_files.h"

namespace weir::table {
namespace {

constexpr const char* kVersionKey = "weir.version";
constexpr const char* kWatermarkKey = "weir.watermark";

iceberg::Operation OperationOf(const iceberg::SnapshotChange& change) {
  const auto adds = [&](iceberg::Content content) {
    return std::ranges::count(change.added, content, &iceberg::DataFile::content) > 0;
  };
  if (change.removed.empty() && !adds(iceberg::Content::kPositionDeletes)) {
    return iceberg::Operation::kAppend;
  }
  return adds(iceberg::Content::kData) ? iceberg::Operation::kOverwrite
                                       : iceberg::Operation::kDelete;
}

}  // namespace

// Makes pieces of a stored table's files, wherever they lie now.
class LakeSide::Reader {
 public:
  Reader(const LakeSide& side, const std::string& metadata_location, const FileLayouts& layouts)
      : side_(side),
        layouts_(layouts),
        here_(*side.files_, DirectoryOf(DirectoryOf(ToPath(metadata_location))),
              ToPath(side.location_)) {}

  FileSystem& files() { return here_; }

  std::vector<Piece> Current(const iceberg::Table& stored, LiveFiles& live,
                             std::span<const Piece> known) {
    for (const Piece& piece : known) known_.emplace(piece.file()->location, &piece);
    return PiecesOf(stored, live, [&](const std::string& file) { return layouts_.Of(file); });
  }

  // The layouts that are kept for rendering may be later than the tag's. They serve only for the
  // files that its own would not read right.
  TaggedRows Tagged(const iceberg::Table& stored, const iceberg::Tag& tag) {
    const iceberg::Table then = stored.At(here_, tag);
    const codec::Layout layout{layouts_.Of("").format, then.schema()};
    const auto layout_of = [&](const std::string& file) {
      const codec::Layout& kept = layouts_.Of(file);
      const bool is_later =
          kept.schema->Extends(*layout.schema) || kept.schema->ReplacesFieldsOf(*layout.schema);
      return is_later ? layout : kept;
    };
    LiveFiles live;
    return {layout, PiecesOf(then, live, layout_of)};
  }

 private:
  std::vector<Piece> PiecesOf(const iceberg::Table& stored, LiveFiles& live,
                              const std::function<codec::Layout(const std::string&)>& layout_of) {
    std::map<int32_t, std::shared_ptr<const iceberg::PartitionSpec>> specs;
    for (const auto& [id, spec] : stored.partition_specs().by_id) {
      specs[id] = std::make_shared<const iceberg::PartitionSpec>(spec);
    }
    const auto files = stored.LiveFiles();
    for (const auto& file : files) {
      if (file->content != iceberg::Content::kData)
        live[file->referenced_location] = {file->location};
    }
    std::vector<Piece> pieces;
    for (const auto& file : files) {
      if (file->content != iceberg::Content::kData) continue;
      if (const auto known = known_.find(file->location); known != known_.end()) {
        pieces.push_back(Update(*known->second, live[file->location]));
        continue;
      }
      iceberg::DataFile placed = *file;
      placed.location = ToLocation(here_.Map(ToPath(file->location)));
      placed.spec = specs[file->spec_id];
      pieces.emplace_back(*side_.files_, layout_of(file->location),
                          side_.data_files_->Adopt(std::move(placed)), Read(live[file->location]));
    }
    std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
      return std::pair(piece.bounds().min_version, piece.bounds().min_offset);
    });
    return pieces;
  }

  Piece Update(const Piece& known, DeleteFile& deletes) {
    const auto before = side_.live_.find(known.file()->location);
    if (before == side_.live_.end() || before->second.location != deletes.location) {
      return known.WithRemoved(Read(deletes));
    }
    deletes = before->second;
    return known;
  }

  Positions Read(DeleteFile& deletes) {
    if (deletes.location.empty()) return nullptr;
    std::vector<int64_t> positions = iceberg::ReadPositionDeletes(here_, deletes.location);
    deletes.count = positions.size();
    return Share(std::move(positions));
  }

  const LakeSide& side_;
  const FileLayouts& layouts_;
  MovedFiles here_;
  std::map<std::string_view, const Piece*> known_;
};

Version VersionOf(const iceberg::Snapshot& snapshot) {
  const auto found = snapshot.summary.find(kVersionKey);
  return Version(found == snapshot.summary.end() ? 0 : ParseInteger(found->second).value_or(0));
}

LakeSide::LakeSide(FileSystem& files, DataFiles& data_files, std::string location, Uuid uuid)
    : files_(&files), data_files_(&data_files), location_(std::move(location)), uuid_(uuid) {}

std::vector<Piece> LakeSide::Load(const std::string& metadata_location, const FileLayouts& layouts,
                                  std::span<const Piece> known) {
  if (table_ && table_->metadata_location() == metadata_location) {
    return {known.begin(), known.end()};
  }
  Reader reader(*this, metadata_location, layouts);
  const iceberg::Table stored = table_ ? table_->Reload(reader.files(), metadata_location)
                                       : iceberg::Table::Load(reader.files(), metadata_location);
  LiveFiles live;
  std::vector<Piece> pieces = reader.Current(stored, live, known);
  update_ = {};
  new_files_.clear();
  if (stored.location() == location_) {
    table_ = stored;
    live_ = std::move(live);
    return pieces;
  }
  live_.clear();
  update_.properties = stored.properties();
  update_.partition_specs = stored.partition_specs();
  for (const auto& [name, tag] : stored.tags()) {
    const TaggedRows rows = reader.Tagged(stored, tag);
    PlanTag({.name = name, .expires_at = tag.expires_at, .schema = rows.layout.schema}, rows.pieces,
            VersionOf(*tag.snapshot));
  }
  return pieces;
}

TaggedRows LakeSide::ReadTag(const std::string& name, const FileLayouts& layouts) const {
  if (!table_ || !table_->tags().contains(name)) {
    throw Error(ErrorKind::kNotFound, "the table has no tag \"{}\"", name);
  }
  return Reader(*this, table_->metadata_location(), layouts)
      .Tagged(*table_, table_->tags().at(name));
}

iceberg::SnapshotChange LakeSide::ChangeTo(std::span<const Piece> pieces, Version version,
                                           LiveFiles& live) {
  iceberg::SnapshotChange change{.summary = {{kVersionKey, fmt::to_string(version)}}};
  LiveFiles next;
  for (const Piece& piece : pieces) {
    const std::string& location = piece.file()->location;
    auto known = live.extract(location);
    if (!known) change.added.push_back(*new_files_.emplace_back(piece.file()));
    DeleteFile& deletes = known ? next.insert(std::move(known)).position->second : next[location];

    const Positions deleted = piece.Removed();
    if (!deleted || deleted->size() == deletes.count) continue;
    if (deletes.count > 0) change.removed.insert(deletes.location);
    deletes = {data_files_->NewLocation("-deletes.parquet"), deleted->size()};
    iceberg::DataFile& written = change.added.emplace_back(
        iceberg::WritePositionDeletes(*files_, deletes.location, location, *deleted));
    written.partition = piece.file()->partition;
    written.spec_id = piece.file()->spec_id;
  }
  for (const auto& [location, deletes] : live) {
    change.removed.insert(location);
    if (deletes.count > 0) change.removed.insert(deletes.location);
  }
  live = std::move(next);
  change.operation = OperationOf(change);
  return change;
}

void LakeSide::Plan(std::span<const Piece> pieces, Version version, bool same_rows,
                    std::optional<Timestamp> watermark) {
  iceberg::SnapshotChange change = ChangeTo(pieces, version, live_);
  if (change.added.empty() && change.removed.empty()) return;
  if (same_rows && !change.removed.empty()) change.operation = iceberg::Operation::kReplace;
  if (watermark) change.summary[kWatermarkKey] = fmt::format("{:%FT%T}Z", *watermark);
  update_.snapshots.push_back(std::move(change));
}

void LakeSide::PlanTag(iceberg::NewTag tag, std::span<const Piece> pieces, Version version) {
  LiveFiles none;
  tag.files = ChangeTo(pieces, version, none);
  update_.new_tags.push_back(std::move(tag));
}

void LakeSide::PlanManifestRewrite() {
  iceberg::SnapshotChange& change = update_.snapshots.emplace_back();
  change.operation = iceberg::Operation::kReplace;
  change.rewrites_manifests = true;
  const iceberg::Properties& last = table_->snapshots().back()->summary;
  for (const char* key : {kVersionKey, kWatermarkKey}) {
    if (last.contains(key)) change.summary[key] = last.at(key);
  }
}

void LakeSide::PlanArrangement(const Arrangement& arrangement, const Schema& schema) {
  update_.partition_specs = arrangement.SpecsFor(schema);
  update_.sort_order = arrangement.IcebergOrder(schema);
}

bool LakeSide::has_plans() const {
  return !update_.snapshots.empty() || !update_.new_tags.empty() || !update_.dropped_tags.empty() ||
         (table_ && update_.partition_specs &&
          *update_.partition_specs != table_->partition_specs()) ||
         (table_ && update_.sort_order && *update_.sort_order != table_->sort_order());
}

void LakeSide::Write(const SchemaPtr& schema, Timestamp now, bool must_exist,
                     std::optional<Timestamp> expire_through) {
  const bool expires = table_ && expire_through && table_->snapshots().size() > 1 &&
                       table_->snapshots().front()->time <= *expire_through;
  const bool outdated = table_ ? *table_->schema() != *schema : must_exist;
  const bool planned = has_plans();
  iceberg::Update update = std::exchange(update_, {});
  if (!planned && !outdated && !expires) return;

  const auto adds = [](const iceberg::SnapshotChange& change) { return !change.added.empty(); };
  const auto tag_adds = [&](const iceberg::NewTag& tag) { return tag.files && adds(*tag.files); };
  if (std::ranges::any_of(update.snapshots, adds) ||
      std::ranges::any_of(update.new_tags, tag_adds)) {
    files_->SyncDirectory(ToPath(data_files_->directory()));
  }
  update.schema = schema;
  update.expire_through = expire_through;
  table_ = (table_ ? *table_ : iceberg::Table::Create(location_, uuid_, schema))
               .Commit(*files_, now, update);
}

void LakeSide::KeepNewFiles() {
  for (const FilePtr& file : std::exchange(new_files_, {})) data_files_->Keep(*file);
}

}  // namespace weir::table
