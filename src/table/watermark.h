// How far a table's event time has come: the least, over its active partitions, of the latest event
// time in each, less a delay. It never goes back.
//
// A watermark is only a report. Rows that come later than it are kept like any others.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"

namespace weir::table {

struct WatermarkRule {
  std::string column;  // By name, since an inferred column may not exist yet. Empty: no watermark.
  std::chrono::microseconds delay{0};

  // A partition stops counting once it has had no row for this long.
  std::chrono::microseconds idle = std::chrono::minutes(1);

  // A higher one starts the watermark anew.
  int64_t generation = 0;

  bool operator==(const WatermarkRule&) const = default;
};

// A value, which follows from the table's commits and their times.
class Watermark {
 public:
  struct Partition {
    std::optional<Timestamp> latest_event;

    // When its last row committed. Until it has one, when the table's first did.
    Timestamp written_at;
  };

  const WatermarkRule& rule() const { return rule_; }
  const std::vector<Partition>& partitions() const { return partitions_; }

  // Before the rows of commits from `now` on.
  void Follow(const WatermarkRule& rule, int32_t partitions, Timestamp now);

  // For rows of one commit, which has the time `committed_at`.
  void Observe(PartitionId partition, Timestamp event, Version version, Timestamp committed_at);

  // As of the last commit, which is what a snapshot of these rows may claim.
  std::optional<Timestamp> AtLastCommit() const { return At(last_commit_); }

  // Only right if nothing has committed since the last Observe().
  std::optional<Timestamp> At(Timestamp now) const;
  bool IsActive(const Partition& partition, Timestamp now) const;

  // Empty if there is no rule.
  std::string Serialize() const;
  static Watermark Parse(std::string_view bytes);

 private:
  WatermarkRule rule_;
  std::vector<Partition> partitions_;
  std::optional<Timestamp> reached_;  // Just before the last commit.
  Version last_version_;
  Timestamp last_commit_;
};

}  // namespace weir::table
