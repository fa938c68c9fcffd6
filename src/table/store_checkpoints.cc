// A Store's checkpoints. One node leads each, and the others do their part when it calls them.
#include <algorithm>
#include <future>

#include "base/await.h"
#include "base/bytes.h"
#include "base/logging.h"
#include "base/metrics.h"
#include "table/duties.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/keyed/key_index.h"
#include "table/store_parts.h"
#include "table/table.h"

namespace weir::table {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCheckpointLock = "checkpoint";
constexpr const char* kChunksCall = "checkpoint/chunks";
constexpr const char* kFlushCall = "checkpoint/flush";
constexpr const char* kLetGoCall = "checkpoint/let-go";
constexpr const char* kScrubCall = "checkpoint/scrub";

// Flushes the tables whose home this node is. Whoever leads the checkpoint sees to lake tables.
void FlushOwnTables(Context& context, Pacer& pacer) {
  std::vector<TablePtr> tables = context.timeline.definitions()->Topics();
  std::erase_if(tables, [&](const TablePtr& table) {
    return !IsHome(context.cluster, *table->definition());
  });
  pacer.FlushAll(tables);
}

// A node may fail or leave, and homes may move meanwhile. So this one flushes whatever is left.
void FlushEverywhere(Context& context, Pacer& pacer, const CheckpointPlan& plan) {
  std::vector<TablePtr> left = plan.definitions->Tables();
  if (context.cluster.is_shared()) {
    auto others = std::async(std::launch::async, [&] {
      try {
        context.cluster.CallOthers(kFlushCall, "", context.give_up);
      } catch (const Error& error) {
        LogDebug("another node could not flush its tables: {}", error.what());
      }
    });
    FlushOwnTables(context, pacer);
    others.get();
    std::erase_if(left, [&](const TablePtr& table) {
      return table->lake() == nullptr && !table->flusher().in_doubt() &&
             table->adopter().Covers(plan.last_writes.at(table->id()));
    });
  }
  pacer.FlushAll(left);
}

void LetGoOfLog(Context& context) {
  for (const TablePtr& table : context.timeline.definitions()->Topics()) {
    try {
      table->adopter().LetGo();
      table->flusher().contents().ForgetRetired(context.timeline.Horizon());
    } catch (const Error&) {
      if (!table->flusher().dropped()) throw;
    }
  }
}

// An index is saved with each of its node's flushes, but may be far behind those of other nodes.
void ScrubState(Context& context) {
  for (const TablePtr& table : context.timeline.definitions()->Topics()) {
    if (table->key() == nullptr || !context.cluster.is_shared()) continue;
    table->adopter().Adopt();
    table->index().Scrub();
  }
  context.state.Compact();
}

}  // namespace

std::vector<cluster::Cluster::Hold> Store::Parts::ServeCheckpoints() {
  const auto serve = [this](const char* method, std::function<void()> work) {
    return context.cluster.Serve(method, [work = std::move(work)](std::string_view) {
      work();
      return std::string();
    });
  };
  const auto list_chunks = [this](std::string_view) {
    const auto segments = Await<std::set<Version>>([this](const auto& done) {
      log->Inspect([this, done](const log::EndOffsets&) { done(ledger.SegmentsOfOwnChunks()); });
    });
    std::string answer;
    ByteWriter out(answer);
    for (const Version segment : segments) out.ZigZag(segment.value());
    return answer;
  };
  return {context.cluster.Serve(kChunksCall, list_chunks),
          serve(kFlushCall, [this] { FlushOwnTables(context, pacer); }),
          serve(kLetGoCall, [this] { LetGoOfLog(context); }),
          serve(kScrubCall, [this] { ScrubState(context); })};
}

// Only its writer knows whether a chunk is still wanted. The others are asked before the cut, so a
// chunk that none of them names has been committed or given up by then, even if its writer has
// died. The ledger keeps all that come after the question.
CheckpointPlan Store::Parts::PlanCheckpoint(uint64_t& bytes) {
  ledger.ForgetOthersChunks();
  const auto answers = context.cluster.CallOthers(kChunksCall, "", context.give_up);
  auto plan = Await<CheckpointPlan>([&](const auto& done) {
    log->Seal([&, done](log::Cut cut) {
      bytes = bytes_since_checkpoint;
      done(ledger.PlanCheckpoint(std::move(cut)));
    });
  });
  for (const cluster::Answer& answer : answers) {
    for (ByteReader in(answer.bytes); !in.done();) plan.segments_to_keep.emplace(in.ZigZag());
  }
  return plan;
}

void Store::Parts::OnCheckpointElsewhere(Version version) {
  bytes_since_checkpoint = context.timeline.latest() > version ? 1 : 0;
  last_checkpoint_attempt = context.clock.Now();
  checkpoint_failed = false;
}

bool Store::Parts::CheckpointIsDue() const {
  if (!context.cluster.IsMine({.name = kCheckpointLock})) return false;
  const auto waited = std::chrono::abs(context.clock.Now() - last_checkpoint_attempt.load());
  if (short_of_space || checkpoint_failed) return waited >= 1s;
  if (bytes_since_checkpoint >= context.options.max_log_bytes) return true;
  if (bytes_since_checkpoint > 0 || segments_were_kept) {
    return waited >= 5 * context.options.max_tail_age;
  }
  // Locks and calls take room in a shared log too.
  return context.cluster.is_shared() && waited >= 10 * context.options.max_tail_age;
}

void Store::Checkpoint() {
  Parts& parts = *parts_;
  Context& context = parts.context;
  const std::shared_ptr<void> lock = PauseCheckpoints();
  static const metrics::Durations checkpoints(
      "weir_checkpoint_seconds", "Checkpoints, which flush all tables and trim the log.");
  const metrics::Timer timer(checkpoints);
  parts.last_checkpoint_attempt = clock().Now();
  parts.checkpoint_failed = true;
  parts.dropped_tables.Sweep(parts.warehouse_is_full);

  uint64_t bytes = 0;
  const CheckpointPlan plan = parts.PlanCheckpoint(bytes);
  FlushEverywhere(context, parts.pacer, plan);
  const auto outcome =
      context.catalog.Commit({.namespaces = definitions()->Namespaces(), .state = plan.state});
  WEIR_ASSERT(outcome == catalog::CommitOutcome::kCommitted);
  parts.ledger.NoteSaved(plan.state);

  // After the commit, so that a node which joins too late to be called starts from this checkpoint.
  context.cluster.CallOthers(kLetGoCall, "", context.give_up);
  LetGoOfLog(context);
  parts.log->Trim(plan.version, plan.segments_to_keep);

  parts.bytes_since_checkpoint -= bytes;
  parts.segments_were_kept = !plan.segments_to_keep.empty();
  parts.checkpoint_failed = false;
  parts.short_of_space = parts.warehouse_is_full = false;
}

std::shared_ptr<void> Store::PauseCheckpoints() {
  return parts_->context.cluster.Lock(kCheckpointLock, parts_->context.give_up);
}

bool Store::Scrub() {
  const std::shared_ptr<void> no_reuse = parts_->log->AvoidReuse();
  Checkpoint();
  ScrubState(parts_->context);
  parts_->context.cluster.CallOthers(kScrubCall, "", parts_->context.give_up);
  return !parts_->segments_were_kept;
}

}  // namespace weir::table
