// The one way in which a table's files are deleted: its directories are listed, and what nothing
// has needed for a grace period goes. That also collects what a crash left behind.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/table.h"

namespace weir::table {

// What needs files at one moment, when no commit is under way.
struct FileUsers {
  std::vector<iceberg::Table> tables;
  std::set<std::string> held;  // By pieces, scans and writers.
};

// Thread-safe.
class Sweeper {
 public:
  struct Outcome {
    int64_t removed = 0;
    bool again = true;  // Whether to call again later, even if nothing commits.
  };

  // `directories` are locations.
  Sweeper(FileSystem& files, std::vector<std::string> directories)
      : files_(files), directories_(std::move(directories)) {}

  void NoteCommit() { ++commits_since_sweep_; }

  // Removes the files that calls `grace` apart have found unused. `find_users` gives nothing if
  // they are not known, and then all stays.
  Outcome Sweep(Timestamp now, std::chrono::microseconds grace,
                const std::function<std::optional<FileUsers>()>& find_users);

 private:
  std::set<std::string> ListOwnFiles() const;

  FileSystem& files_;
  const std::vector<std::string> directories_;
  std::atomic<int> commits_since_sweep_ = 0;

  std::mutex mutex_;
  std::map<std::string, Timestamp> unused_since_;
  Timestamp last_sweep_;
};

}  // namespace weir::table
