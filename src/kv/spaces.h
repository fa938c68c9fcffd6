// Which map has which space. Opens the storage only once there is something in it, or to put there.
//
// Thread-safe, but the calls for one name come one at a time.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kv/database.h"
#include "kv/storage.h"

namespace weir::kv {

class Spaces {
 public:
  explicit Spaces(DatabaseOptions options) : options_(std::move(options)) {}

  // A name is claimed for as long as it has a Map. Returns what is saved under it.
  std::optional<Space> Claim(const std::string& name);
  void Release(const std::string& name, std::optional<Space> saved);

  // That of a map which is saved and not claimed.
  std::optional<SpaceId> Find(const std::string& name);

  // Of those that are claimed or saved.
  std::vector<std::string> Names();

  Storage& storage();
  Storage* storage_if_present();

 private:
  void OpenIfPresent();
  void Open();

  const DatabaseOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Storage> storage_;
  std::map<std::string, Space> unclaimed_;
  std::set<std::string> claimed_;
};

}  // namespace weir::kv
