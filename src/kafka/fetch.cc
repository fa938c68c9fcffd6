// Fetch: hot batches on the connection's thread, all others on pools, and long polling.
//
// Sessions are declined, so every request names all its partitions.
#include <algorithm>
#include <chrono>

#include "base/logging.h"
#include "base/priority.h"
#include "kafka/api.h"
#include "kafka/keyed_topics.h"
#include "kafka/topics.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;
using queue::Effort;

struct FetchPartition {
  PartitionId index;
  int32_t current_leader_epoch = -1;
  Offset offset;
  int32_t last_fetched_epoch = -1;
  Offset log_start_offset;
  int32_t max_bytes = 0;

  void Fields(auto& field) {
    field(index);
    field(current_leader_epoch, Since(9));
    field(offset);
    field(last_fetched_epoch, Since(12));
    field(log_start_offset, Since(5));
    field(max_bytes);
  }
};

struct FetchRequest {
  int32_t replica_id = -1;
  int32_t max_wait_ms = 0;
  int32_t min_bytes = 0;
  int32_t max_bytes = 0;
  queue::Isolation isolation{};
  int32_t session_id = 0;
  int32_t session_epoch = -1;
  Topics<FetchPartition> topics;
  Topics<PartitionId> forgotten;
  std::string rack;

  void Fields(auto& field) {
    field(replica_id);
    field(max_wait_ms);
    field(min_bytes);
    field(max_bytes);
    field(isolation);
    field(session_id, Since(7));
    field(session_epoch, Since(7));
    field(topics);
    field(forgotten, Since(7));
    field(rack, Since(11));
  }
};

struct FetchedPartition {
  PartitionId index;
  ErrorCode error = ErrorCode::kNone;
  queue::Extent extent{Offset(-1), Offset(-1), Offset(-1)};
  std::vector<int64_t> aborted_transactions;  // None: their batches are left out instead.
  int32_t preferred_replica = -1;
  queue::Batches records;

  void Fields(auto& field) {
    field(index);
    field(error);
    field(extent.end);
    field(extent.stable);
    field(extent.start, Since(5));
    field(aborted_transactions);
    field(preferred_replica, Since(11));
    field(records);
  }
};

struct FetchResponse {
  ErrorCode error = ErrorCode::kNone;
  int32_t session_id = 0;
  Topics<FetchedPartition> topics;

  void Fields(auto& field) {
    field(kNoThrottle);
    field(error, Since(7));
    field(session_id, Since(7));
    field(topics);
  }
};

// Only a request that waits keeps us from noticing that its client has gone.
constexpr auto kMaxWait = 30s;
constexpr auto kGatherRetry = 20ms;

// No more row groups are decoded for a response that has replayed this much. A consumer of many
// partitions so uses up the row groups in the cache before it brings in others.
constexpr size_t kEnoughReplayedBytes = 256_KiB;

// One try at filling a response. Each checks the client's rights, so one that waited sees a REVOKE.
class Gathering {
 public:
  Gathering(const FetchRequest& request, const Call& call) : queue_(call.queue()) {
    // A share of what is free, so that consumers who stall leave some for the rest.
    const MemoryBudget& memory = call.broker().response_memory;
    const size_t free = memory.limit_bytes() - std::min(memory.limit_bytes(), memory.used_bytes());
    max_bytes_ = std::min<size_t>(std::max(request.max_bytes, 1), free / 4);

    response.topics = AnswerEach(
        Action::kSelect, request.topics, call, [&](const auto& table, const auto& asked) {
          parts_.push_back({{.partition = {table ? table->id() : TableId(-1), asked.index},
                             .from = asked.offset,
                             .max_bytes = static_cast<size_t>(std::max(asked.max_bytes, 0)),
                             .isolation = request.isolation},
                            table && table->key() != nullptr ? table : nullptr});
          return FetchedPartition{asked.index, CheckLeaderEpoch(asked.current_leader_epoch)};
        });
    auto part = parts_.begin();
    for (auto& topic : response.topics) {
      for (FetchedPartition& result : topic.partitions) {
        failed_ |= WasDenied(result);
        if (!WasDenied(result)) (part++)->result = &result;
      }
    }
  }

  // Reads each partition that an earlier call left unread.
  void Read(Effort effort) {
    for (Part& part : parts_) {
      if (effort == Effort::kAny && replayed_bytes_ >= kEnoughReplayedBytes) return;
      if (part.read) continue;
      part.read = true;
      try {
        if (part.result->error == ErrorCode::kNone) ReadPart(part, effort);
      } catch (const Error& error) {
        part.result->error = queue::CodeOf(error);
        if (error.kind() != ErrorKind::kNotFound)
          LogError("kafka: cannot replay: {}", error.what());
      }
      failed_ |= part.result->error != ErrorCode::kNone;
    }
  }

  // Renders what the next request will ask for, while this response is on its way.
  void ReadAhead() {
    for (const Part& part : parts_) {
      if (part.next) queue_.Read(*part.next, Effort::kDecoded);
    }
  }

  std::vector<queue::TopicPartition> partitions() const {
    std::vector<queue::TopicPartition> ids;
    ids.reserve(parts_.size());
    for (const Part& part : parts_) ids.push_back(part.request.partition);
    return ids;
  }

  bool short_of_memory() const { return max_bytes_ == 0; }
  bool needs_replay() const { return !std::ranges::all_of(parts_, &Part::read); }
  bool Satisfies(int32_t min_bytes) const {
    return failed_ || full_ || parts_.empty() || std::cmp_greater_equal(bytes_, min_bytes);
  }

  FetchResponse response;

 private:
  struct Part {
    queue::ReadRequest request;
    table::TablePtr keyed;
    FetchedPartition* result = nullptr;
    bool read = false;
    std::optional<queue::ReadRequest> next;
  };

  void ReadPart(Part& part, Effort effort) {
    FetchedPartition& result = *part.result;
    if (!RefreshExtent(part, effort)) return;
    if (part.request.from < result.extent.start || part.request.from > result.extent.end) {
      result.error = ErrorCode::kOffsetOutOfRange;
      return;
    }
    if (full_ || short_of_memory()) return;
    if (part.request.from >= result.extent.ReadableEnd(part.request.isolation)) return;

    queue::ReadRequest request = part.request;
    // A rendered batch is cached under its size, which so must not depend on the others'.
    if (effort == Effort::kHot)
      request.max_bytes = std::min(request.max_bytes, max_bytes_ - bytes_);
    std::optional<queue::Batches> batches = queue_.Read(request, effort);
    part.read = batches.has_value();
    if (batches && RefreshExtent(part, effort)) Add(part, std::move(*batches), effort);
  }

  bool RefreshExtent(Part& part, Effort effort) {
    const std::optional<Offset> start =
        part.keyed ? queue_.StartOf(part.request.partition) : std::nullopt;
    if (start && effort == Effort::kHot) {
      // Asked only once, since a commit just afterwards would leave this thread to decode it.
      const auto ends = part.keyed->EndOffsets(false);
      part.read = ends.has_value();
      if (!ends) return false;
      const Offset end = ends->at(part.request.partition.partition.value());
      part.result->extent = {*start, end, end};
      return true;
    }
    const std::optional<queue::Extent> extent = queue_.ExtentOf(part.request.partition);
    if (extent) part.result->extent = *extent;
    if (!extent) part.result->error = ErrorCode::kUnknownTopicOrPartition;
    return extent.has_value();
  }

  // The first batch of a response is sent whatever its size, so that a consumer always moves on.
  void Add(Part& part, queue::Batches batches, Effort effort) {
    size_t size = 0;
    for (const queue::ServedBatch& batch : batches) size += batch.wire.size();
    const bool fits = bytes_ == 0 || bytes_ + size <= max_bytes_;
    full_ = bytes_ + size >= max_bytes_;
    if (!fits || batches.empty()) return;
    bytes_ += size;
    if (effort != Effort::kHot) {
      replayed_bytes_ += size;
      part.next = part.request;
      part.next->from = batches.back().end;
    }
    part.result->records = std::move(batches);
  }

  queue::Queue& queue_;
  std::vector<Part> parts_;
  size_t max_bytes_ = 0;
  size_t bytes_ = 0;
  size_t replayed_bytes_ = 0;
  bool full_ = false;
  bool failed_ = false;
};

// Holds no records while it waits, for they would count against no budget.
class LongPoll : public std::enable_shared_from_this<LongPoll> {
 public:
  LongPoll(FetchRequest request, CallPtr call)
      : request_(std::move(request)),
        call_(std::move(call)),
        deadline_(std::chrono::steady_clock::now() +
                  std::min<std::chrono::milliseconds>(request_.max_wait_ms * 1ms, kMaxWait)) {}

  void Try() {
    if (done_) return;
    const Version seen = call_->queue().version();
    Gathering gathering(request_, *call_);
    gathering.Read(Effort::kHot);
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());

    done_ = gathering.needs_replay() || gathering.Satisfies(request_.min_bytes) || left <= 0ms;
    if (gathering.needs_replay()) {
      call_->broker().readers ? StartReading() : StartReplay();
    } else if (done_) {
      call_->Reply(std::move(gathering.response));
    } else {
      if (gathering.short_of_memory()) call_->broker().response_shortage.Note();
      call_->SetAlarm(gathering.short_of_memory() ? std::min(left, kGatherRetry) : left,
                      [self = shared_from_this()] { self->Try(); });
      Watch(gathering.partitions(), seen);
    }
  }

 private:
  void Watch(const std::vector<queue::TopicPartition>& partitions, Version seen) {
    watch_ = call_->queue().Watch(partitions, seen, [call = call_, weak = weak_from_this()] {
      call->Post([weak] {
        if (const auto self = weak.lock()) self->Try();
      });
    });
  }

  // Those who follow other nodes' batches live must not wait behind replays.
  void StartReading() {
    call_->RunOn(*call_->broker().readers, [self = shared_from_this()] {
      Gathering gathering(self->request_, *self->call_);
      for (const Effort effort : {Effort::kHot, Effort::kDecoded}) gathering.Read(effort);
      if (!gathering.needs_replay()) return self->Finish(gathering);
      self->call_->Post([self] { self->StartReplay(); });
    });
  }

  // A keyed table has no hot batches, so those who follow it live must not wait behind replays.
  void StartReplay() {
    const bool live = AnyKeyed(request_.topics, *call_);
    Broker& broker = call_->broker();
    call_->RunOn(live ? *broker.workers : *broker.replayers, [self = shared_from_this(), live] {
      // Or a replay would take the CPU that keeps producers going.
      if (!live) SetPriority(Priority::kSpare);
      self->Replay();
    });
  }

  void Replay() const {
    Gathering gathering(request_, *call_);
    for (const Effort effort : {Effort::kHot, Effort::kDecoded, Effort::kAny})
      gathering.Read(effort);
    Finish(gathering);
  }

  void Finish(Gathering& gathering) const {
    call_->Reply(std::move(gathering.response));
    try {
      gathering.ReadAhead();
    } catch (const Error& error) {
      LogDebug("kafka: cannot read ahead: {}", error.what());  // The next request will say so.
    }
  }

  const FetchRequest request_;
  const CallPtr call_;
  const std::chrono::steady_clock::time_point deadline_;
  std::shared_ptr<void> watch_;
  bool done_ = false;
};

void Fetch(FetchRequest request, const CallPtr& call) {
  if (request.session_id != 0 && request.session_epoch > 0) {
    return call->Reply(FetchResponse{.error = ErrorCode::kFetchSessionIdNotFound});
  }
  std::make_shared<LongPoll>(std::move(request), call)->Try();
}

}  // namespace

Apis FetchApis() { return {{1, "Fetch", {4, 12}, 12, Later<Fetch>}}; }

}  // namespace weir::kafka
