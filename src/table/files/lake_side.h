// One of a table's Iceberg tables. Works out the snapshots that take it from the files it has
// to the pieces it should have.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/table.h"
#include "table/files/data_files.h"
#include "table/files/file_layouts.h"

namespace weir::table {

// The version of Weir's that a snapshot holds.
Version VersionOf(const iceberg::Snapshot& snapshot);

// What a tag names.
struct TaggedRows {
  codec::Layout layout;
  std::vector<Piece> pieces;
};

// A value: a commit changes a copy, which replaces the original once the catalog has accepted it.
class LakeSide {
 public:
  // Nothing is stored until the first Write().
  LakeSide(FileSystem& files, DataFiles& data_files, std::string location, Uuid uuid);

  // Returns the pieces of the stored table. If that was written at another location, because the
  // data directory has moved, the pieces are its files as they lie here, and this side starts
  // empty, with its tags planned anew.
  //
  // `known` are the pieces that this side has so far. Their files stay the same pieces, and only
  // what has changed is read.
  std::vector<Piece> Load(const std::string& metadata_location, const FileLayouts& layouts,
                          std::span<const Piece> known = {});

  const std::optional<iceberg::Table>& table() const { return table_; }

  // Throws kNotFound.
  TaggedRows ReadTag(const std::string& name, const FileLayouts& layouts) const;

  // Plans a snapshot that holds exactly `pieces`, all of them files, as of `version`, unless the
  // last one does. `same_rows` says that it only rearranges them.
  void Plan(std::span<const Piece> pieces, Version version, bool same_rows,
            std::optional<Timestamp> watermark = std::nullopt);

  // The same for a snapshot that only the tag leads to.
  void PlanTag(iceberg::NewTag tag, std::span<const Piece> pieces, Version version);

  void PlanManifestRewrite();

  // Its partition specs and sort order, as far as `schema` has their columns.
  void PlanArrangement(const Arrangement& arrangement, const Schema& schema);

  // What is planned so far.
  iceberg::Update& update() { return update_; }
  bool has_plans() const;

  // Writes what was planned, if there is anything, or the schema has changed, or `must_exist` and
  // the table does not.
  void Write(const SchemaPtr& schema, Timestamp now, bool must_exist,
             std::optional<Timestamp> expire_through);

  // Once the catalog may point to what was written. Without this the new data files are removed.
  void KeepNewFiles();

 private:
  struct DeleteFile {
    std::string location;
    size_t count = 0;
  };

  // By the location of each live data file. Positions are only ever added, so a count identifies
  // them.
  using LiveFiles = std::map<std::string, DeleteFile>;

  class Reader;

  // Takes `live` to `pieces`, and writes the delete files that this needs.
  iceberg::SnapshotChange ChangeTo(std::span<const Piece> pieces, Version version, LiveFiles& live);

  FileSystem* files_;
  DataFiles* data_files_;
  std::string location_;
  Uuid uuid_;
  std::optional<iceberg::Table> table_;
  LiveFiles live_;
  iceberg::Update update_;
  std::vector<FilePtr> new_files_;
};

}  // namespace weir::table
