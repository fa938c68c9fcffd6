// The unit in which a table holds rows: a batch in memory or a Parquet file, and which of its rows
// have been deleted. Rows never change; a flush or a merge replaces pieces by others.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/file_system.h"
#include "table/scan.h"

namespace weir::table {

using FilePtr = std::shared_ptr<const iceberg::DataFile>;

// What one commit deleted from a table.
struct Deletion {
  Version version;
  std::vector<RowId> rows;  // Rising.
};
using DeletionPtr = std::shared_ptr<const Deletion>;

// A value, cheap to copy.
class Piece {
 public:
  Piece(codec::Layout layout, Batch rows);
  Piece(FileSystem& files, codec::Layout layout, FilePtr file, Positions deleted = nullptr);

  // The same for all copies, whatever has been deleted from each.
  const void* identity() const { return rows_.get(); }

  const codec::Layout& layout() const { return rows_->layout; }
  const RowBounds& bounds() const { return rows_->bounds; }
  int64_t row_count() const { return rows_->count; }

  // One of these is null.
  const Batch& batch() const { return rows_->batch; }
  const FilePtr& file() const { return rows_->file; }

  size_t memory_bytes() const { return rows_->memory_bytes; }
  bool has_deletions() const { return settled_ || !recent_.empty(); }

  // Marks the deletions' rows that are here and not marked yet. Oldest first. May read the file.
  void Delete(std::span<const DeletionPtr> deletions);

  // Those not yet settled.
  std::vector<DeletionPtr> RecentDeletions() const;

  // Forgets when the rows deleted up to `version` were, as no reader will ask about earlier ones.
  void Settle(Version version);

  Positions DeletedBy(Version version) const;

  // For a reader at `version`. May read the file.
  Source At(Version version) const;

  // For a rewrite: all rows but those deleted by `version`.
  Source Surviving(Version version) const;

 private:
  struct Rows {
    codec::Layout layout;
    Batch batch;
    FileSystem* files = nullptr;
    FilePtr file;
    int64_t count = 0;
    size_t memory_bytes = 0;
    RowBounds bounds;

    BatchStream Open() const;

    // Visits each row's position, id and version, in the row groups whose bounds are wanted.
    void ForEach(const std::function<bool(const RowBounds&)>& wanted,
                 const std::function<void(int64_t, RowId, Version)>& visit) const;
  };

  struct Removal {
    DeletionPtr deletion;
    Positions positions;
  };

  std::shared_ptr<const Rows> rows_;

  // No position is in two of these.
  Positions settled_;
  std::vector<Removal> recent_;
};

// Adds the deletion's rows to those that `source`, which a Piece made, hides.
void Hide(FileSystem& files, const DeletionPtr& deletion, Source& source);

}  // namespace weir::table
