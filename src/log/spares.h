// Files of trimmed segments, which new segments overwrite.
//
// A sync of blocks that the file already has needs no commit of the file system's journal, and
// writing them needs no new pages, which about halves the cost of an append. Spares are kept only
// while segments are filling quickly, since they take space and hold old records. Thread-safe.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_system.h"

namespace weir::log {

class Spares {
 public:
  // Spares go once no segment has filled for this long.
  static constexpr std::chrono::seconds kPatience{30};

  // Removes those of an earlier run.
  Spares(FileSystem& files, Clock& clock, std::string directory, size_t limit);
  ~Spares();

  void NoteFullSegment();

  // Keeps or removes the files of these segments, durably.
  void Take(const std::vector<std::string>& paths);

  // The path of the oldest, which is then the caller's.
  std::optional<std::string> Give();

  void Expire();

  // And keeps none until another segment has filled.
  void RemoveAll();

  // Removes all, and keeps none while the result lives.
  std::shared_ptr<void> Suspend();

 private:
  bool Busy() const;
  size_t Room() const;

  FileSystem& files_;
  Clock& clock_;
  const std::string directory_;
  const size_t limit_;

  mutable std::mutex mutex_;
  std::deque<std::string> paths_;
  std::optional<Timestamp> last_full_;
  int suspensions_ = 0;
};

}  // namespace weir::log
