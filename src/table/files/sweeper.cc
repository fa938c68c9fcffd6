#include "table/files/sweeper.h"

#include <fmt/format.h>

#include "table/files/own_files.h"

namespace weir::table {
namespace {

// A sweep reads every snapshot's manifest list, so a quiet table gets only one in each grace
// period.
constexpr int kCommitsPerSweep = 50;

}  // namespace

Sweeper::Outcome Sweeper::Sweep(Timestamp now, std::chrono::microseconds grace,
                                const std::function<std::optional<FileUsers>()>& find_users) {
  const std::scoped_lock lock(mutex_);
  if (commits_since_sweep_ < kCommitsPerSweep && std::chrono::abs(now - last_sweep_) < grace) {
    return {};
  }
  last_sweep_ = now;
  commits_since_sweep_ = 0;

  // Listed first, so that by the time the users are asked each is committed, held, or garbage.
  std::set<std::string> unused = ListOwnFiles();
  const std::optional<FileUsers> users = find_users();
  if (!users) return {};
  for (const iceberg::Table& table : users->tables) {
    for (const std::string& location : table.ReachableFiles(files_)) unused.erase(location);
  }
  const bool any_held = std::erase_if(unused, [&](const std::string& location) {
                          return users->held.contains(location);
                        }) > 0;

  Outcome outcome;
  std::map<std::string, Timestamp> waiting;
  for (const std::string& location : unused) {
    const Timestamp since = unused_since_.try_emplace(location, now).first->second;
    // Each commit rewrites the large metadata file, and a reader needs it only to begin.
    if (now - since >= (location.ends_with(".metadata.json") ? grace / 10 : grace)) {
      files_.Remove(ToPath(location));
      ++outcome.removed;
    } else {
      waiting.emplace(location, since);
    }
  }
  unused_since_ = std::move(waiting);
  outcome.again = !unused_since_.empty() || any_held;
  return outcome;
}

std::set<std::string> Sweeper::ListOwnFiles() const {
  std::set<std::string> locations;
  for (const std::string& directory : directories_) {
    for (const std::string& name : files_.List(ToPath(directory))) {
      if (IsOwnFileName(name)) locations.insert(fmt::format("{}/{}", directory, name));
    }
  }
  return locations;
}

}  // namespace weir::table
