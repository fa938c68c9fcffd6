#include "kv/spaces.h"

#include <algorithm>

#include "base/error.h"

namespace weir::kv {

std::optional<Space> Spaces::Claim(const std::string& name) {
  const std::lock_guard lock(mutex_);
  OpenIfPresent();
  if (!claimed_.insert(name).second) {
    throw Error(ErrorKind::kConflict, "the state of {} is still in use", name);
  }
  auto saved = unclaimed_.extract(name);
  if (!saved) return std::nullopt;
  return std::move(saved.mapped());
}

void Spaces::Release(const std::string& name, std::optional<Space> saved) {
  const std::lock_guard lock(mutex_);
  claimed_.erase(name);
  if (saved) unclaimed_.emplace(name, *std::move(saved));
}

std::optional<SpaceId> Spaces::Find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  OpenIfPresent();
  const auto saved = unclaimed_.find(name);
  return saved == unclaimed_.end() ? std::nullopt : std::optional(saved->second.id);
}

std::vector<std::string> Spaces::Names() {
  const std::lock_guard lock(mutex_);
  OpenIfPresent();
  std::vector<std::string> names(claimed_.begin(), claimed_.end());
  for (const auto& [name, space] : unclaimed_) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

Storage& Spaces::storage() {
  const std::lock_guard lock(mutex_);
  if (!storage_) Open();
  return *storage_;
}

Storage* Spaces::storage_if_present() {
  const std::lock_guard lock(mutex_);
  OpenIfPresent();
  return storage_.get();
}

void Spaces::OpenIfPresent() {
  if (!storage_ && Storage::Exists(options_)) Open();
}

void Spaces::Open() {
  storage_ = std::make_unique<Storage>(options_);
  for (const Space& space : storage_->found()) unclaimed_.emplace(space.name, space);
}

}  // namespace weir::kv
