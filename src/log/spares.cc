#include "log/spares.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/logging.h"

namespace weir::log {
namespace {

constexpr std::string_view kSpareSuffix = ".spare";

}  // namespace

Spares::Spares(FileSystem& files, Clock& clock, std::string directory, size_t limit)
    : files_(files), clock_(clock), directory_(std::move(directory)), limit_(limit) {
  for (const std::string& name : files_.List(directory_)) {
    if (name.ends_with(kSpareSuffix)) files_.Remove(directory_ + "/" + name);
  }
}

Spares::~Spares() { RemoveAll(); }

void Spares::NoteFullSegment() {
  const std::scoped_lock lock(mutex_);
  last_full_ = clock_.Now();
}

bool Spares::Busy() const {
  const std::scoped_lock lock(mutex_);
  return suspensions_ == 0 && last_full_ &&
         std::chrono::abs(clock_.Now() - *last_full_) < kPatience;
}

size_t Spares::Room() const {
  const std::scoped_lock lock(mutex_);
  return limit_ - std::min(limit_, paths_.size());
}

void Spares::Take(const std::vector<std::string>& paths) {
  const size_t wanted = Busy() ? Room() : 0;
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    if (kept.size() < wanted) {
      files_.Rename(path, kept.emplace_back(path + std::string(kSpareSuffix)));
    } else {
      files_.Remove(path);
    }
  }
  files_.SyncDirectory(directory_);  // Before any is overwritten.
  const std::scoped_lock lock(mutex_);
  paths_.insert(paths_.end(), kept.begin(), kept.end());
}

std::optional<std::string> Spares::Give() {
  const std::scoped_lock lock(mutex_);
  if (paths_.empty()) return std::nullopt;
  std::string path = std::move(paths_.front());
  paths_.pop_front();
  return path;
}

void Spares::Expire() {
  if (!Busy()) RemoveAll();
}

std::shared_ptr<void> Spares::Suspend() {
  const auto count = [this](int change) {
    const std::scoped_lock lock(mutex_);
    suspensions_ += change;
  };
  count(1);
  RemoveAll();
  return {this, [count](void*) { count(-1); }};
}

void Spares::RemoveAll() {
  {
    const std::scoped_lock lock(mutex_);
    last_full_.reset();
  }
  while (const std::optional<std::string> path = Give()) {
    try {
      files_.Remove(*path);
    } catch (const Error& error) {
      LogWarning("{}", error.what());  // The next start tries again.
    }
  }
}

}  // namespace weir::log
