// Holds one version readable: while a Pin lives, no table forgets a row that was there at it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "table/commit_times.h"
#include "table/definitions.h"

namespace weir::table {

// Copies share the hold.
class Pin {
 public:
  Version version() const { return *version_; }

  // When that version committed.
  Timestamp time() const { return time_; }

  const Definitions& definitions() const { return *definitions_; }
  const std::shared_ptr<const Definitions>& shared_definitions() const { return definitions_; }

 private:
  friend class Timeline;
  Pin(std::shared_ptr<const Version> version, std::shared_ptr<const Definitions> definitions,
      Timestamp time)
      : version_(std::move(version)), definitions_(std::move(definitions)), time_(time) {}

  std::shared_ptr<const Version> version_;
  std::shared_ptr<const Definitions> definitions_;
  Timestamp time_;
};

struct Holder {
  Version version;
  std::string name;  // Empty for a query or a transaction.
};

// Versions that someone needs, for as long as they hold what Hold() gave. Outlives the holds.
// Thread-safe.
class HeldVersions {
 public:
  std::shared_ptr<const Version> Hold(Version version, std::string holder = {});

  // Those of the versions before `version`, oldest first.
  std::vector<Holder> Before(Version version) const;

  // Version::Max() if there is none.
  Version Oldest() const;

 private:
  mutable std::mutex mutex_;
  std::multimap<Version, std::string> held_;
};

// The newest version and the pins on older ones. Outlives its pins. Thread-safe.
class Timeline {
 public:
  // From a checkpoint.
  void Start(Version version, CommitTimes times, std::shared_ptr<const Definitions> definitions);
  std::string SerializeTimes() const;

  void Advance(Version version, Timestamp time, std::shared_ptr<const Definitions> definitions);

  // These are as Store describes them.
  Pin PinLatest();
  Pin PinAt(Version version);
  Version VersionAt(Timestamp time) const;

  Version latest() const;
  std::shared_ptr<const Definitions> definitions() const;

  // No pin, present or later taken of the latest version, is at an earlier one.
  Version Horizon() const;

  const HeldVersions& pinned() const { return pinned_; }

 private:
  mutable std::mutex mutex_;
  Version latest_;
  std::shared_ptr<const Definitions> definitions_;
  CommitTimes times_;
  HeldVersions pinned_;
};

}  // namespace weir::table
