// Which snapshot a lake table's main branch was at, at each version, and how the log says so.
//
// It rests on the snapshots themselves, so it starts after the last one that has expired.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "iceberg/table_metadata.h"

namespace weir::table {

// A value.
class LakeHistory {
 public:
  struct Step {
    Version version;
    Timestamp time;
    std::optional<int64_t> snapshot_id;  // Nothing: the table was empty.
    bool same_rows = false;              // As at the step before.
  };

  // The path of the newest metadata file, below the warehouse.
  const std::string& path() const { return path_; }

  // Of the last commit, and of the last that changed the snapshot or the columns.
  Version version() const { return version_; }
  Version last_write() const { return last_write_; }

  Version start() const { return steps_.front().version; }

  // The step in force at `from`, which is not before start(), and the later ones up to `to`.
  std::span<const Step> Between(Version from, Version to) const;

  // The payload of a kLakeCommit that leads from `base`, which is null for a new table, to `next`.
  std::string Describe(const iceberg::TableMetadata* base, const iceberg::TableMetadata& next,
                       std::string_view next_path) const;

  // That of one which gives this history to a new table.
  std::string Bequeath() const;

  void Apply(Version version, Timestamp time, std::string_view payload);

  std::string Serialize() const;
  static LakeHistory Parse(std::string_view bytes);

 private:
  std::string path_;
  Version version_;
  Version last_write_;
  std::vector<Step> steps_ = {{}};
};

}  // namespace weir::table
