// The Parquet files of one side of a table: writes them, and knows which this process still uses.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/units.h"
#include "table/files/arrangement.h"
#include "table/piece.h"

namespace weir::table {

struct WriteOptions {
  Ordering ordering = Ordering::kAsTheyCame;

  // In place of the arrangement's.
  std::optional<iceberg::PartitionSpecs> specs;

  // How much is sorted in memory, and where the rest waits.
  size_t window_bytes = 32_MiB;
  std::string spill_directory;

  // Told of bytes as they are read and written. It may wait, or throw to end the write.
  std::function<void(size_t)> pace;
};

// Thread-safe.
class DataFiles {
 public:
  // `location` is the Iceberg table's.
  DataFiles(FileSystem& files, const std::string& location, Arrangement arrangement = {});

  FileSystem& files() const { return files_; }
  const std::string& directory() const { return directory_; }

  // The same object until it changes.
  std::shared_ptr<const Arrangement> arrangement() const;
  void Rearrange(Arrangement arrangement);

  // A location that no file has had.
  std::string NewLocation(std::string_view suffix) const;

  // Writes the visible rows of `sources` under `layout`, in bounded memory. Each file is within one
  // Iceberg partition, and only rows from files of the same spec are put in order. Until they are
  // kept, the files are removed as soon as nothing holds them. The caller syncs the directory.
  std::vector<Piece> Write(const std::vector<Source>& sources, const codec::Layout& layout,
                           const WriteOptions& options = {});

  // A file at a new location, for its writer to describe.
  std::shared_ptr<iceberg::DataFile> Reserve(std::string_view suffix);

  // Once the catalog may name a file, only a search of all snapshots can say when it may go.
  void Keep(const iceberg::DataFile& file);

  // For a file that the lake already has.
  FilePtr Adopt(iceberg::DataFile file);

  // The locations of the files that a piece, a scan or a writer holds.
  std::set<std::string> InUse();

 private:
  struct Claim;

  // Or the claim that there is on its location.
  std::shared_ptr<iceberg::DataFile> MakeClaim(iceberg::DataFile file, bool kept);

  FileSystem& files_;
  const std::string directory_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Arrangement> arrangement_;
  std::map<std::string, std::weak_ptr<Claim>> claims_;
};

}  // namespace weir::table
