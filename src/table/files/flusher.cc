#include "table/files/flusher.h"

#include <algorithm>

#include "base/metrics.h"
#include "iceberg/chunk_memo.h"
#include "table/activity.h"
#include "table/duties.h"
#include "table/files/daily_tags.h"
#include "table/files/upkeep.h"
#include "table/logged_schemas.h"

namespace weir::table {
namespace {

template <typename Make>
auto ForEachSide(const Make& make) {
  return PerSide<decltype(make(Side::kRows))>{
      {make(Side::kRows), make(Side::kErrors), make(Side::kChanges), make(Side::kFences)}};
}

int64_t SnapshotCountOf(const LakeSide& lake) {
  return lake.table() ? std::ssize(lake.table()->snapshots()) : 0;
}

int64_t NewFileBytes(const State& before, const PerSide<Pieces>& after) {
  int64_t bytes = 0;
  for (const Side side : kSides) {
    bytes += FileBytesOf(PiecesWhere(after[side], [&](const Piece& piece) {
      return piece.bounds().max_version > before.flushed;
    }));
  }
  return bytes;
}

// Whether the changes in memory are just the rows in memory, as when a keyed table only grows.
bool ChangesRepeatRows(const State& state) {
  PerSide<int64_t> counts{};
  for (const Side side : {Side::kRows, Side::kChanges}) {
    for (const Piece& piece : state.pieces[side]) {
      if (piece.file()) continue;
      if (piece.removed_count() > 0) return false;
      counts[side] += piece.row_count();
    }
  }
  return counts[Side::kRows] > 0 && counts[Side::kRows] == counts[Side::kChanges];
}

const metrics::Durations& FlushDurations() {
  static const metrics::Durations flushes("weir_flush_seconds", "Flushes of a table to the lake.");
  return flushes;
}

Decoding FirstDecodingOf(const TableDefinition& definition, std::string_view progress) {
  if (!progress.empty()) {
    return Decoding(codec::DecoderState::Parse(Progress::Parse(progress).decoder_state));
  }
  return Decoding(codec::DecoderState::Initial(definition.format, definition.declared,
                                               definition.format_options),
                  std::vector<Offset>(definition.key ? definition.partitions : 0));
}

}  // namespace

Flusher::Flusher(Context& context, const TableDefinition& definition, std::string_view progress,
                 Activity& activity, Adoption adoption)
    : context_(context),
      activity_(activity),
      adoption_(std::move(adoption)),
      id_(definition.id),
      name_(definition.name),
      location_(ToLocation(DirectoryOf(context.options, definition))),
      data_files_(ForEachSide([&](Side side) {
        return DataFiles(context.files, LocationOf(location_, side),
                         side == Side::kRows ? Arrangement::Of(definition) : Arrangement());
      })),
      progress_key_(KeyOf(kProgressKeys, definition.id)),
      lakes_(ForEachSide([&](Side side) {
        return LakeSide(context.files, data_files_[side], LocationOf(location_, side),
                        UuidOf(definition.uuid, side));
      })),
      sweeper_(context.files, DirectoriesOf(location_)) {
  Decoding decoding = FirstDecodingOf(definition, progress);
  decoding.decoder.schemas = context.schemas;
  flushed_decoding_ = std::make_shared<const Decoding>(std::move(decoding));
  flushed_arrangement_ = data_files_[Side::kRows].arrangement();
  contents_ = std::make_unique<Contents>(
      context.tail_budget,
      State{.decoding = flushed_decoding_, .lake = std::make_shared<const PerSide<Pieces>>()});
  if (progress.empty()) return;

  StoredLake stored = Load(Progress::Parse(progress));
  contents_->Replace({.version = stored.progress.version,
                      .history_start = stored.progress.history_start,
                      .decoding = stored.decoding,
                      .pieces = stored.pieces,
                      .flushed = stored.progress.version,
                      .lake = std::make_shared<const PerSide<Pieces>>(stored.pieces)},
                     Version());
  RestOn(std::move(stored));
}

Flusher::Turn Flusher::TakeTurn(std::unique_lock<std::mutex> queue) {
  // Most of the reading is better done while other nodes can still commit.
  if (!dropped_) adoption_.adopt();
  auto lake_lock = context_.cluster.Lock(LakeLockOf(name_), context_.give_up);
  // Even for a dropped table, which may be back before this turn commits.
  try {
    adoption_.adopt();
  } catch (const Error&) {
    if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);
    throw;
  }
  return {std::move(queue), std::move(lake_lock), std::unique_lock(commit_mutex_)};
}

void Flusher::Redefine(const TableDefinition& definition) {
  data_files_[Side::kRows].Rearrange(Arrangement::Of(definition));
}

bool Flusher::is_rearranged() const {
  const std::scoped_lock lock(lakes_mutex_);
  return flushed_arrangement_ != data_files_[Side::kRows].arrangement();
}

TaggedRows Flusher::ReadTag(const std::string& name) const {
  adoption_.adopt();
  std::unique_lock lock(lakes_mutex_);
  const LakeSide lake = lakes_[Side::kRows];
  lock.unlock();
  return lake.ReadTag(name, FileLayouts(*contents_->Current()->decoding, Side::kRows));
}

std::optional<iceberg::Table> Flusher::Lake(Side side) const {
  adoption_.adopt();
  const std::scoped_lock lock(lakes_mutex_);
  return lakes_[side].table();
}

void Flusher::Flush(Side must_exist, const std::function<std::shared_ptr<const State>()>& freeze) {
  const Version wanted = contents_->Current()->version;
  const auto done = [&] {
    return !dropped_ && Lake(must_exist) && contents_->Current()->flushed >= wanted && !in_doubt_ &&
           !is_rearranged();
  };
  if (done()) return;
  std::unique_lock queue(queue_mutex_);
  if (done()) return;
  const Turn turn = TakeTurn(std::move(queue));
  if (done()) return;
  if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);

  const metrics::Timer timer(FlushDurations());
  const auto frozen = freeze();
  Draft draft = StartDraft();
  {
    // The changes go first, since their rows are wider and so decide where row groups end.
    std::optional<iceberg::ChunkMemo> memo;
    const Schema& schema = *frozen->LayoutOf(Side::kRows).schema;
    if (ChangesRepeatRows(*frozen) &&
        data_files_[Side::kRows].arrangement()->SpecsFor(schema).current().empty()) {
      memo.emplace(context_.options.tail_bytes / 8);
    }
    PlanFlush(*frozen, Side::kChanges, draft);
    if (memo) memo->Replay();
    PlanFlush(*frozen, Side::kRows, draft);
  }
  for (const Side side : {Side::kErrors, Side::kFences}) PlanFlush(*frozen, side, draft);
  receipts_.Sign(draft.flushed, frozen->version, draft.lakes[Side::kRows].update().snapshots);
  draft.flushed = frozen->version;
  draft.decoding = frozen->decoding;
  draft.must_exist = must_exist;
  draft.history_start = std::max(draft.history_start, frozen->history_start);
  for (const Retired& rows : frozen->retired) {
    if (rows.side == Side::kRows) draft.history_start = std::max(draft.history_start, rows.version);
  }
  // Only now, so that it has the spec of every file that was written.
  const auto arrangement = data_files_[Side::kRows].arrangement();
  PlanArrangement(*arrangement, draft);
  const int64_t new_bytes = NewFileBytes(*frozen, draft.pieces);
  Commit(std::move(draft));
  activity_.Count([&](UpkeepTotals& totals) { totals.flushed_bytes += new_bytes; });
  const std::scoped_lock lakes_lock(lakes_mutex_);
  flushed_arrangement_ = arrangement;
}

std::optional<Version> Flusher::FlushReady(
    Side must_exist,
    const std::function<std::optional<ReadyFiles>(Version, const Decoding&)>& gather) {
  const Turn turn = TakeTurn();
  if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);
  const auto start = std::chrono::steady_clock::now();
  Draft draft = StartDraft();
  const std::optional<ReadyFiles> ready = gather(draft.flushed, *draft.decoding);
  if (!ready) return std::nullopt;

  draft.flushed = ready->version;
  draft.decoding = ready->decoding;
  draft.must_exist = must_exist;
  int64_t new_bytes = 0;
  for (const Side side : kSides) {
    std::ranges::copy(ready->files[side], std::back_inserter(draft.pieces[side]));
    draft.lakes[side].Plan(draft.pieces[side], draft.flushed, false,
                           draft.decoding->WatermarkOf(side));
    new_bytes += FileBytesOf(ready->files[side]);
  }
  PlanArrangement(*data_files_[Side::kRows].arrangement(), draft);
  adoption_.announce(Publish(draft));
  in_doubt_ = false;
  context_.on_flushed(id_, draft.flushed);
  activity_.Count([&](UpkeepTotals& totals) { totals.flushed_bytes += new_bytes; });
  FlushDurations().Observe(std::chrono::steady_clock::now() - start);
  return draft.flushed;
}

void Flusher::PlanArrangement(const Arrangement& arrangement, Draft& draft) const {
  LakeSide& lake = draft.lakes[Side::kRows];
  lake.PlanArrangement(arrangement, *draft.decoding->LayoutOf(Side::kRows).schema);
  const std::optional<Timestamp> watermark = draft.decoding->WatermarkOf(Side::kRows);
  if (!watermark || !arrangement.daily_tags) return;
  PlanDailyTags(lake, *watermark, context_.clock.Now() + *arrangement.daily_tags);
}

Flusher::Draft Flusher::StartDraft() const {
  const auto state = contents_->Current();
  return {.lakes = lakes_,
          .pieces = *state->lake,
          .flushed = state->flushed,
          .history_start = flushed_history_start_,
          .decoding = flushed_decoding_,
          .expired = flushed_expired_};
}

void Flusher::PlanFlush(const State& frozen, Side side, Draft& draft) {
  const codec::Layout& layout = frozen.LayoutOf(side);
  Pieces planned = frozen.pieces[side];
  const auto rewrite = [&](const Pieces& from, const std::function<bool(const Piece&)>& wanted) {
    Pieces inputs = PiecesWhere(from, wanted);
    if (inputs.empty()) return false;
    draft.rewrites.emplace_back(RewritePieces(layout, side, std::move(inputs))).ApplyTo(planned);
    return true;
  };
  const FileLayouts layouts(*frozen.decoding, side);
  std::map<const Schema*, bool> extended;
  const auto widened = [&](const Piece& piece) {
    const auto [known, added] = extended.emplace(piece.layout().schema.get(), false);
    if (added) known->second = layouts.CanKeep(piece.layout());
    return !known->second;
  };

  // A widened column has a new field id, so the files that lack it are replaced in the same commit.
  if (rewrite(draft.pieces[side], widened)) {
    draft.rewrites.back().ApplyTo(draft.pieces[side]);
    draft.lakes[side].Plan(draft.pieces[side], frozen.flushed, true,
                           flushed_decoding_->WatermarkOf(side));
  }
  rewrite(planned,
          [&](const Piece& piece) { return !piece.file() || piece.empty() || widened(piece); });
  draft.lakes[side].Plan(planned, frozen.version, false, frozen.decoding->WatermarkOf(side));
  draft.pieces[side] = std::move(planned);
}

Rewrite Flusher::RewritePieces(const codec::Layout& layout, Side side, Pieces inputs,
                               const WriteOptions& options) {
  std::vector<Source> sources;
  bool loses_rows = false;
  for (const Piece& input : inputs) {
    loses_rows |= input.removed_count() > 0;
    if (!input.empty()) sources.push_back(input.Surviving());
  }
  Rewrite rewrite{side, std::move(inputs), data_files_[side].Write(sources, layout, options)};
  // More will have gone meanwhile, and decoding waits while those are carried over.
  if (loses_rows) std::ranges::for_each(rewrite.outputs, &Piece::LoadIds);
  return rewrite;
}

Progress Flusher::Publish(Draft& draft) {
  int64_t expired_snapshots = 0;
  for (const Side side : kSides) {
    LakeSide& lake = draft.lakes[side];
    expired_snapshots += SnapshotCountOf(lake) + std::ssize(lake.update().snapshots);
    lake.Write(draft.decoding->LayoutOf(side).schema, context_.clock.Now(),
               side == Side::kRows || side == draft.must_exist, draft.expire_through);
    expired_snapshots -= SnapshotCountOf(lake);
  }
  const auto keep_new_files = [&] {
    for (const Side side : kSides) draft.lakes[side].KeepNewFiles();
  };
  const bool was_in_doubt = in_doubt_;
  // A cluster's catalog waits until it knows the outcome.
  if (!context_.cluster.is_shared()) in_doubt_ = true;
  Progress progress;
  try {
    progress = CommitToCatalog(draft);
  } catch (const catalog::Refused&) {
    in_doubt_ = was_in_doubt;
    throw;
  } catch (...) {
    keep_new_files();
    throw;
  }
  keep_new_files();
  activity_.Count([&](UpkeepTotals& totals) { totals.snapshots_expired += expired_snapshots; });
  return progress;
}

void Flusher::Commit(Draft draft) {
  Progress progress = Publish(draft);
  context_.on_flushed(id_, draft.flushed);

  try {
    contents_->Install(
        {draft.flushed, std::make_shared<const PerSide<Pieces>>(std::move(draft.pieces)),
         std::move(draft.rewrites), draft.expired},
        context_.timeline.Horizon());
  } catch (...) {
    // Other nodes build on this commit. On its own, a server replaces it with its next flush.
    if (context_.cluster.is_shared()) {
      adoption_.announce(std::move(progress));
      in_doubt_ = false;
    }
    throw;
  }
  {
    const std::scoped_lock lock(lakes_mutex_);
    lakes_ = std::move(draft.lakes);
  }
  flushed_decoding_ = draft.decoding;
  flushed_history_start_ = draft.history_start;
  flushed_expired_ = draft.expired;
  commit_number_ = progress.number;
  in_doubt_ = false;
  sweeper_.NoteCommit();
  context_.on_tail_changed();
}

Progress Flusher::CommitToCatalog(const Draft& draft) {
  if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);

  Progress progress{.version = draft.flushed,
                    .decoder_state = draft.decoding->decoder.Serialize(),
                    .history_start = draft.history_start,
                    .end_offsets = draft.decoding->end_offsets,
                    .watermark = draft.decoding->watermark.Serialize(),
                    .expired = draft.expired,
                    .number = commit_number_ + 1};
  catalog::Change change;

  // Nodes would overwrite each other's lists, so in a cluster only checkpoints write them.
  std::unique_lock lock(context_.pointer_mutex, std::defer_lock);
  if (!context_.cluster.is_shared()) {
    lock.lock();
    change.namespaces = context_.timeline.definitions()->Namespaces();
  }
  for (const Side side : kSides) {
    std::optional<std::string> location;
    if (draft.lakes[side].table()) location = draft.lakes[side].table()->metadata_location();
    progress.metadata_locations[side] = location.value_or("");

    // Only this table commits under its name, so whatever is there is out of date: its own last
    // commit, one whose outcome was unknown, or that of a dropped table.
    const TableName name = IcebergName(name_, side);
    auto current = context_.catalog.MetadataLocation(name);
    if (current != location) change.pointers.push_back({name, std::move(current), location});
  }
  change.state[progress_key_] = progress.Serialize();
  if (context_.catalog.Commit(change) != catalog::CommitOutcome::kCommitted) {
    throw catalog::Refused(fmt::format("another program changed {} in the catalog", name_));
  }
  return progress;
}

}  // namespace weir::table
