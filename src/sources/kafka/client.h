// A connection to a Kafka cluster, through librdkafka. It only reads, and joins no group.
//
// Calls throw kUnavailable or kDenied with the cluster's reason, and no secret. Not thread-safe.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "codec/record_batch.h"
#include "sources/kafka/options.h"

namespace weir::sources::kafka {

struct UpstreamPartition {
  std::string topic;
  PartitionId partition;

  auto operator<=>(const UpstreamPartition&) const = default;
};

struct UpstreamTopic {
  std::string name;
  std::string id;  // A topic that is made again has another, if the cluster gives ids at all.
  int32_t partitions = 0;
};

struct UpstreamOffset {
  std::string group;
  UpstreamPartition of;
  Offset offset;
  std::string metadata;
};

// What one partition gives next. Its views last for the call that gets it.
struct Fetched {
  enum class Kind {
    kRecord,
    kEnd,         // All that has committed is before `offset`.
    kOutOfRange,  // The partition does not have the offset asked for, and gives no more.
  };

  Kind kind = Kind::kRecord;
  std::string_view topic;
  PartitionId partition;
  Offset offset;
  codec::Record record;
};

struct OffsetRange {
  Offset start;
  Offset end;
};

class Client {
 public:
  // The arguments outlive it.
  Client(const Options& options, const Interruption& interruption);
  ~Client();

  // Those that the options name, without Kafka's internal ones.
  std::vector<UpstreamTopic> Topics();
  std::vector<UpstreamOffset> GroupOffsets();

  // Those that were set for the topic itself, and its cleanup policy.
  std::map<std::string, std::string> SettingsOf(const std::string& topic);

  // The first asks the cluster. The second gives what the last fetch said, or -1.
  OffsetRange QueryRange(const UpstreamPartition& partition);
  OffsetRange KnownRange(const UpstreamPartition& partition) const;

  // Only committed records come. Offset 0 stands for the first that there is.
  void Start(const UpstreamPartition& partition, Offset from);
  void Stop(const UpstreamPartition& partition);

  // False if nothing came in that time.
  bool Poll(std::chrono::milliseconds timeout, const std::function<void(Fetched&)>& take);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::sources::kafka
