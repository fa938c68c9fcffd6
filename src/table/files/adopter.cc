#include "table/files/adopter.h"

#include <algorithm>

#include "base/logging.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/keyed/key_index.h"

namespace weir::table {
namespace {

// The index has no flush of this node's to be saved with. It is cut now, and saved once a commit
// has reached that cut.
void SaveIndex(KeyIndex& index, Version flushed) {
  try {
    index.SaveThrough(flushed);
    index.Freeze();
    index.SaveThrough(flushed);
  } catch (const Error& error) {
    LogDebug("a key index will be saved later: {}", error.what());
  }
}

}  // namespace

void Adopter::Announce(Progress progress) {
  const std::scoped_lock lock(mutex_);
  if (progress.number <= (newest_ ? newest_->number : flusher_.commit_number())) return;
  newest_ = std::make_shared<const Progress>(std::move(progress));
  pending_ = has_news_ = true;
}

void Adopter::StartFrom(Progress progress) {
  const std::scoped_lock lock(adopt_mutex_, mutex_);
  history_start_ = progress.history_start;
  base_ = newest_ = std::make_shared<const Progress>(std::move(progress));
  pending_ = true;
  inbox_.Forget(base_->version);
}

Adopter::ProgressPtr Adopter::Newest() const {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

bool Adopter::Covers(Version version) const {
  if (const ProgressPtr newest = Newest()) return newest->version >= version;
  return flusher_.commit_number() > 0 && flusher_.contents().Current()->flushed >= version;
}

void Adopter::Adopt() {
  if (!pending_) return;
  const std::scoped_lock lock(adopt_mutex_);
  const ProgressPtr newest = Newest();
  if (!newest) return;
  PrepareToSkip(*newest);
  Finish(newest);
}

void Adopter::LetGo() {
  if (!has_news_) return;
  const std::scoped_lock lock(adopt_mutex_);
  const ProgressPtr newest = Newest();
  if (!newest) return;
  PrepareToSkip(*newest);
  base_ = newest;
  inbox_.Forget(newest->version);
  const auto state = flusher_.contents().Current();
  if (state->version > state->flushed || state->MemoryBytes() > 0) return Finish(newest);
  const std::scoped_lock news_lock(mutex_);
  if (newest_ == newest) has_news_ = false;
}

// The lake has no trace of rows that were removed without going to kChanges. If a pin here is older
// than such a removal, this node decodes it itself, and so keeps the rows as retired.
void Adopter::PrepareToSkip(const Progress& progress) {
  const Version horizon = context_.timeline.Horizon();
  if (const auto removal = inbox_.LastRemovalBetween(horizon, progress.version)) {
    if (base_) Take(*base_);
    inbox_.DecodeWithoutAdopting(*removal);
  }
  history_start_ =
      std::max({history_start_, progress.expired, std::min(progress.history_start, horizon)});
}

void Adopter::Take(const Progress& progress) {
  Flusher::StoredLake lake = flusher_.Load(progress);
  const auto skip = [this](const std::function<void()>& replace) {
    if (index_ == nullptr) return replace();
    index_->FallBehind(replace);
  };
  inbox_.Skip(progress.version, [&] { flusher_.Adopt(std::move(lake), history_start_, skip); });
  base_.reset();
}

void Adopter::Finish(const ProgressPtr& progress) {
  const Version flushed = flusher_.contents().Current()->flushed;
  Take(*progress);
  if (index_ != nullptr && progress->version > flushed) SaveIndex(*index_, progress->version);
  {
    const std::scoped_lock lock(mutex_);
    if (newest_ == progress) newest_.reset();
    pending_ = has_news_ = newest_ != nullptr;
  }
  context_.on_tail_changed();
}

}  // namespace weir::table
