#include "table/pin.h"

#include <algorithm>

#include "base/error.h"

namespace weir::table {

std::shared_ptr<const Version> HeldVersions::Hold(Version version, std::string holder) {
  const std::scoped_lock lock(mutex_);
  const auto held = held_.emplace(version, std::move(holder));
  return {&held->first, [this, held](const Version*) {
            const std::scoped_lock release_lock(mutex_);
            held_.erase(held);
          }};
}

Version HeldVersions::Oldest() const {
  const std::scoped_lock lock(mutex_);
  return held_.empty() ? Version::Max() : held_.begin()->first;
}

std::vector<Holder> HeldVersions::Before(Version version) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Holder> holders;
  for (auto at = held_.begin(); at != held_.end() && at->first < version; ++at) {
    holders.push_back({at->first, at->second});
  }
  return holders;
}

void Timeline::Start(Version version, CommitTimes times,
                     std::shared_ptr<const Definitions> definitions) {
  const std::scoped_lock lock(mutex_);
  latest_ = version;
  times_ = std::move(times);
  definitions_.swap(definitions);
}

std::string Timeline::SerializeTimes() const {
  const std::scoped_lock lock(mutex_);
  return times_.Serialize();
}

void Timeline::Advance(Version version, Timestamp time,
                       std::shared_ptr<const Definitions> definitions) {
  const std::scoped_lock lock(mutex_);
  latest_ = version;
  times_.Add(version, time);
  definitions_.swap(definitions);
}

Pin Timeline::PinLatest() {
  const std::scoped_lock lock(mutex_);
  return {pinned_.Hold(latest_), definitions_, times_.TimeOf(latest_)};
}

Pin Timeline::PinAt(Version version) {
  const std::scoped_lock lock(mutex_);
  if (version > latest_ || version < Version()) {
    throw Error(ErrorKind::kInvalid, "there is no version {}; the latest is {}", version, latest_);
  }
  return {pinned_.Hold(version), definitions_, times_.TimeOf(version)};
}

Version Timeline::VersionAt(Timestamp time) const {
  const std::scoped_lock lock(mutex_);
  return times_.VersionAt(time);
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
  return std::min(latest_, pinned_.Oldest());
}

}  // namespace weir::table
