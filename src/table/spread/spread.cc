#include "table/spread/spread.h"

#include <algorithm>
#include <set>

#include "base/metrics.h"
#include "table/duties.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/fixed_columns.h"
#include "table/spread/gathering.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kMinRunBytes = 1_MiB;

}  // namespace

Spread::Spread(Context& context, Table& table)
    : context_(context),
      table_(table),
      is_possible_(context.cluster.is_shared() && table.key() == nullptr),
      share_(context),
      runs_(std::min(kMinRunBytes, context.options.tail_bytes / 64)) {}

cluster::Cluster::Hold Spread::Serve(Context& context) {
  return context.cluster.Serve(spread::kWriteShareMethod, [&context](std::string_view bytes) {
    const auto request = spread::ShareRequest::Parse(bytes);
    const TablePtr table = context.timeline.definitions()->FindTable(request.table);
    if (!table) throw Error(ErrorKind::kNotFound, "the table has been dropped");
    return table->spread().WriteShare(request).Serialize();
  });
}

void Spread::Note(Version version, Timestamp time, const log::Entry& entry) {
  if (!is_possible_) return;
  const std::scoped_lock lock(mutex_);
  if (entry.kind == log::EntryKind::kEvolve) evolved_at_ = version;
  if (version <= flushed_) return;
  if (entry.kind != log::EntryKind::kRecords) return runs_.AddOther(version);
  const bool spreads = runs_.Measure(time, entry.position.size) && CanSpread(*table_.definition());
  if (spreads) {
    runs_.AddBatch(version, time, entry.count, entry.position.size);
  } else {
    runs_.AddOther(version);
  }
  // Even one that is in no run here, since another node may see that differently.
  share_.Add(version, entry, spreads && is_mine_.at(entry.partition.value()));
}

// A topic that its first record made raw does not say so in its definition.
bool Spread::IsStillRaw(const State& state) const {
  return state.version >= evolved_at_ && state.LayoutOf(Side::kRows).format == codec::Format::kRaw;
}

bool Spread::CanSpread(const TableDefinition& definition) {
  if (!SpreadsPartitions(definition)) return false;
  if (!FixedColumns(definition) && asked_at_ < evolved_at_ &&
      !IsStillRaw(*table_.flusher().contents().Current())) {
    return false;
  }
  PlacePartitions(definition);
  return !has_one_holder_;
}

void Spread::PlacePartitions(const TableDefinition& definition) {
  auto nodes = context_.cluster.Nodes();
  if (nodes == placed_among_ && std::ssize(is_mine_) == definition.partitions) return;
  placed_among_ = std::move(nodes);
  is_mine_.clear();
  std::set<cluster::NodeId> holders;
  for (int32_t partition = 0; partition < definition.partitions; ++partition) {
    const auto holder = NodeOf(context_.cluster, definition, PartitionId(partition));
    if (holder) holders.insert(holder->id);
    is_mine_.push_back(holder && holder->id == context_.cluster.id());
  }
  // While the log opens there are none, and what is recovered should still be spread.
  has_one_holder_ = holders.size() == 1;
}

void Spread::Forget(Version flushed) {
  if (!is_possible_) return;
  {
    const std::scoped_lock lock(mutex_);
    flushed_ = std::max(flushed_, flushed);
    runs_.Forget(flushed);
  }
  share_.Forget(flushed);
}

bool Spread::has_runs() const {
  if (!is_possible_) return false;
  const std::scoped_lock lock(mutex_);
  return runs_.first().has_value();
}

Version Spread::EagerLimit() const {
  const Version latest = context_.timeline.latest();
  const std::scoped_lock lock(mutex_);
  const std::optional<Version> first = runs_.first();
  return first ? std::min(latest, *first - 1) : latest;
}

std::optional<int64_t> Spread::RecordsAfter(const State& state) const {
  const std::scoped_lock lock(mutex_);
  return runs_.OffsetsAfter(state.version);
}

bool Spread::StaysRaw(const State& state) const {
  const std::scoped_lock lock(mutex_);
  return runs_.first() && IsStillRaw(state);
}

void Spread::DecodeAhead() { share_.DecodeAhead(*table_.flusher().contents().Current()); }

spread::ShareAnswer Spread::WriteShare(const spread::ShareRequest& request) {
  spread::ShareAnswer answer = share_.Write(request, table_.flusher().data_files());
  const std::scoped_lock lock(mutex_);
  if (answer.records > 0) asked_at_ = request.after;
  return answer;
}

std::optional<spread::Run> Spread::NextRun(Version starts_by) const {
  const Version latest = context_.timeline.latest();
  const std::scoped_lock lock(mutex_);
  return runs_.Next(starts_by, latest);
}

Version Spread::flushed() const {
  const std::scoped_lock lock(mutex_);
  return flushed_;
}

// Nothing past `wanted` is decoded here, since under load a new run has always begun by the end.
void Spread::Flush(Side must_exist, const std::function<void(Version)>& flush_here) {
  const auto flush_in_order = [&](Version version) {
    flush_here(version);
    Forget(table_.flusher().contents().Current()->flushed);
  };
  const Version wanted = context_.timeline.latest();
  while (const std::optional<spread::Run> run = NextRun(wanted)) {
    if (run->after() > flushed()) {
      flush_in_order(run->after());
    } else if (FlushRun(must_exist, wanted, flush_in_order) && flushed() >= wanted) {
      return;
    }
  }
  flush_in_order(wanted);
}

bool Spread::FlushRun(Side must_exist, Version starts_by,
                      const std::function<void(Version)>& flush_here) {
  static const metrics::Counter runs("weir_spread_flushes_total",
                                     "Flushes for which each node wrote its partitions' files.");
  std::optional<Version> in_order;
  const auto gather = [&](Version flushed, const Decoding& before) -> std::optional<ReadyFiles> {
    // Another node may have flushed while this one waited for the lock.
    Forget(flushed);
    const std::optional<spread::Run> run = NextRun(starts_by);
    if (!run) return std::nullopt;
    if (run->after() > flushed) {
      in_order = run->after();
      return std::nullopt;
    }
    const auto definition = table_.definition();
    const spread::Gathering gathering{context_, *definition, table_.flusher().data_files(),
                                      std::bind_front(&Spread::WriteShare, this)};
    std::optional<ReadyFiles> ready = gathering.Gather(*run, before);
    if (!ready) in_order = run->through();
    return ready;
  };
  const std::optional<Version> committed = table_.flusher().FlushReady(must_exist, gather);
  if (committed) {
    Forget(*committed);
    runs.Add();
    table_.adopter().Adopt();
  } else if (in_order) {
    flush_here(*in_order);
  }
  return committed.has_value();
}

}  // namespace weir::table
