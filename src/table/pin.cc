#include "table/pin.h"

namespace weir::table {

void Timeline::Advance(Version version, std::shared_ptr<const Definitions> definitions) {
  const std::scoped_lock lock(mutex_);
  latest_ = version;
  definitions_.swap(definitions);
}

Pin Timeline::PinLatest() {
  const std::scoped_lock lock(mutex_);
  const auto held = pinned_.insert(latest_);
  const auto release = [this, held](const Version*) {
    const std::scoped_lock release_lock(mutex_);
    pinned_.erase(held);
  };
  return {std::shared_ptr<const Version>(&*held, release), definitions_};
}

Version Timeline::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::shared_ptr<const Definitions> Timeline::definitions() const {
  const std::scoped_lock lock(mutex_);
  return definitions_;
}

Version Timeline::Horizon() const {
  const std::scoped_lock lock(mutex_);
  return pinned_.empty() ? latest_ : *pinned_.begin();
}

}  // namespace weir::table
