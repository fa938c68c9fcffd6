#include "table/flusher.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "table/stored_state.h"

namespace weir::table {
namespace {

// A sweep reads every snapshot's manifest list, so a quiet table gets only one in each grace
// period.
constexpr int kCommitsPerSweep = 50;

// Readable, and safe in a path and a URI. The table's id keeps it unique.
std::string PathComponent(std::string_view name) {
  std::string safe(name.substr(0, 64));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  return safe;
}

std::string LocationOf(const std::string& table_location, Side side) {
  return side == Side::kRows ? table_location : table_location + "/errors";
}

Uuid ErrorsUuid(Uuid table) {
  table.bytes.back() ^= 1U;
  return table;
}

template <typename Predicate>
std::vector<Piece> Select(const std::vector<Piece>& pieces, const Predicate& wanted) {
  std::vector<Piece> selected;
  std::ranges::copy_if(pieces, std::back_inserter(selected), wanted);
  return selected;
}

std::vector<Piece> LakePieces(const State& state, Side side) {
  return Select(state.pieces[side], [&](const Piece& piece) { return state.InLake(piece); });
}

}  // namespace

std::string DirectoryOf(const StoreOptions& options, const TableDefinition& definition) {
  return fmt::format("{}/warehouse/{}/{}-{:016x}", options.directory,
                     PathComponent(definition.name.ns), PathComponent(definition.name.name),
                     definition.id.value());
}

TableName IcebergName(const TableName& table, Side side) {
  return {table.ns, side == Side::kRows ? table.name : table.name + "$errors"};
}

Flusher::Flusher(Context& context, const TableDefinition& definition, std::string_view progress)
    : context_(context),
      name_(definition.name),
      location_(ToLocation(DirectoryOf(context.options, definition))),
      data_files_{{DataFiles(context.files, LocationOf(location_, Side::kRows)),
                   DataFiles(context.files, LocationOf(location_, Side::kErrors))}},
      progress_key_(KeyOf(kProgressKeys, definition.id)),
      lakes_{{LakeSide(context.files, data_files_[Side::kRows], LocationOf(location_, Side::kRows),
                       definition.uuid),
              LakeSide(context.files, data_files_[Side::kErrors],
                       LocationOf(location_, Side::kErrors), ErrorsUuid(definition.uuid))}} {
  const Progress saved = progress.empty() ? Progress() : Progress::Parse(progress);
  flushed_decoder_ = std::make_shared<const codec::DecoderState>(
      progress.empty() ? codec::DecoderState::Initial(definition.format, definition.declared)
                       : codec::DecoderState::Parse(saved.decoder_state));
  State state{.version = saved.version, .flushed = saved.version, .decoder = flushed_decoder_};
  for (const Side side : kSides) {
    const std::string& metadata = saved.metadata_locations.at(static_cast<size_t>(side));
    if (metadata.empty()) continue;
    state.pieces[side] = lakes_[side].Load(metadata, state.LayoutOf(side).format);
    if (!lakes_[side].table()) in_doubt_ = true;
  }
  contents_ = std::make_unique<Contents>(context.tail_budget, std::move(state));
}

std::optional<iceberg::Table> Flusher::Lake(Side side) const {
  const std::scoped_lock lock(lakes_mutex_);
  return lakes_[side].table();
}

void Flusher::Flush(Side must_exist, const std::function<void()>& catch_up) {
  const Version wanted = contents_->Current()->version;
  const auto done = [&] {
    return contents_->Current()->flushed >= wanted && !in_doubt_ && !dropped_ && Lake(must_exist);
  };
  if (done()) return;
  const std::scoped_lock lock(commit_mutex_);
  if (done()) return;
  if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);

  catch_up();
  const auto frozen = contents_->Freeze();
  Outcome outcome{.flushed = frozen->version, .decoder = frozen->decoder, .must_exist = must_exist};
  PerSide<LakeSide> next = lakes_;
  for (const Side side : kSides) PlanFlush(*frozen, side, next[side], outcome.rewrites);
  Commit(std::move(next), std::move(outcome));
}

void Flusher::PlanFlush(const State& frozen, Side side, LakeSide& lake,
                        std::vector<Rewrite>& rewrites) {
  State planned = frozen;
  const auto rewrite = [&](Version as_of, const std::function<bool(const Piece&)>& wanted) {
    std::vector<Piece> inputs = Select(planned.pieces[side], wanted);
    if (inputs.empty()) return false;
    rewrites.push_back(RewritePieces(frozen.LayoutOf(side), side, std::move(inputs), as_of));
    planned.Apply(rewrites.back());
    return true;
  };
  const Schema& schema = *frozen.LayoutOf(side).schema;
  std::map<const Schema*, bool> extended;
  const auto widened = [&](const Piece& piece) {
    const auto [known, added] = extended.emplace(piece.layout().schema.get(), false);
    if (added) known->second = schema.Extends(*piece.layout().schema);
    return !known->second;
  };

  // A widened column has a new field id, so the files that lack it are replaced in the same commit.
  if (rewrite(frozen.flushed,
              [&](const Piece& piece) { return frozen.InLake(piece) && widened(piece); })) {
    lake.Plan(LakePieces(planned, side), frozen.flushed, true);
  }
  rewrite(frozen.version, [&](const Piece& piece) { return !piece.file() || widened(piece); });
  lake.Plan(planned.pieces[side], frozen.version, false);
}

// The outputs stand for the table as of `as_of` and at every pin, so they keep the rows that any of
// those can see.
Rewrite Flusher::RewritePieces(const codec::Layout& layout, Side side, std::vector<Piece> inputs,
                               Version as_of) {
  Rewrite rewrite{.side = side,
                  .inputs = std::move(inputs),
                  .cutoff = std::min(as_of, context_.timeline.Horizon())};
  std::vector<Source> sources;
  sources.reserve(rewrite.inputs.size());
  for (const Piece& input : rewrite.inputs) sources.push_back(input.Surviving(rewrite.cutoff));
  rewrite.outputs = data_files_[side].Write(sources, layout);
  return rewrite;
}

bool Flusher::Merge(Side side, const std::vector<std::string>& locations) {
  const std::set<std::string> wanted(locations.begin(), locations.end());
  const auto inputs_in = [&](const State& state) {
    return Select(LakePieces(state, side),
                  [&](const Piece& piece) { return wanted.contains(piece.file()->location); });
  };

  std::vector<Piece> inputs;
  codec::Layout layout;
  Version flushed;
  {
    const std::scoped_lock lock(commit_mutex_);
    const auto state = contents_->Current();
    inputs = inputs_in(*state);
    layout = LayoutOf(*flushed_decoder_, side);  // The lake does not know of newer columns yet.
    flushed = state->flushed;
  }
  if (inputs.empty() || inputs.size() != wanted.size()) return false;
  Rewrite rewrite = RewritePieces(layout, side, std::move(inputs), flushed);

  const std::scoped_lock lock(commit_mutex_);
  State planned = *contents_->Current();
  if (dropped_ || in_doubt_ || inputs_in(planned).size() != wanted.size()) return false;
  planned.Apply(rewrite);
  PerSide<LakeSide> next = lakes_;
  next[side].Plan(LakePieces(planned, side), planned.flushed, true);
  Commit(std::move(next), {planned.flushed, flushed_decoder_, {std::move(rewrite)}});
  return true;
}

void Flusher::ExpireSnapshots(Timestamp time) {
  const std::scoped_lock lock(commit_mutex_);
  if (!lakes_[Side::kRows].table()) return;
  Commit(lakes_, {.flushed = contents_->Current()->flushed,
                  .decoder = flushed_decoder_,
                  .expire_through = time});
}

void Flusher::Commit(PerSide<LakeSide> next, Outcome outcome) {
  for (const Side side : kSides) {
    next[side].Write(LayoutOf(*outcome.decoder, side).schema, context_.clock.Now(),
                     side == Side::kRows || side == outcome.must_exist, outcome.expire_through);
  }
  const auto keep_new_files = [&] {
    for (const Side side : kSides) next[side].KeepNewFiles();
  };
  const bool was_in_doubt = in_doubt_.exchange(true);
  try {
    CommitToCatalog(next, outcome);
  } catch (const catalog::Refused&) {
    in_doubt_ = was_in_doubt;
    throw;
  } catch (...) {
    keep_new_files();
    throw;
  }
  keep_new_files();

  // If this throws, the next flush starts from the old state again and replaces this commit.
  contents_->Install(std::move(outcome.rewrites), outcome.flushed, context_.timeline.Horizon());
  {
    const std::scoped_lock lock(lakes_mutex_);
    lakes_ = std::move(next);
  }
  flushed_decoder_ = outcome.decoder;
  in_doubt_ = false;
  ++commits_since_sweep_;
  context_.on_tail_changed();
}

void Flusher::CommitToCatalog(const PerSide<LakeSide>& next, const Outcome& outcome) {
  const std::scoped_lock lock(context_.pointer_mutex);
  if (dropped_) throw Error(ErrorKind::kNotFound, "the table {} has been dropped", name_);

  Progress progress{.version = outcome.flushed, .decoder_state = outcome.decoder->Serialize()};
  catalog::Change change{.namespaces = context_.timeline.definitions()->Namespaces()};
  for (const Side side : kSides) {
    std::optional<std::string> location;
    if (next[side].table()) location = next[side].table()->metadata_location();
    progress.metadata_locations.at(static_cast<size_t>(side)) = location.value_or("");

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
}

bool Flusher::RemoveUnusedFiles(std::chrono::microseconds grace) {
  const std::scoped_lock sweep_lock(sweep_mutex_);
  const Timestamp now = context_.clock.Now();
  if (commits_since_sweep_ < kCommitsPerSweep && std::chrono::abs(now - last_sweep_) < grace)
    return true;
  last_sweep_ = now;
  commits_since_sweep_ = 0;

  std::set<std::string> unused;
  std::set<std::string> held;
  std::vector<iceberg::Table> tables;
  {
    // No commit is under way, so a file that is listed is in these tables, claimed, or garbage.
    const std::scoped_lock lock(commit_mutex_);
    if (in_doubt_ || dropped_) return !dropped_;
    for (const Side side : kSides) {
      for (const std::string& directory :
           {data_files_[side].directory(), LocationOf(location_, side) + "/metadata"}) {
        for (const std::string& name : context_.files.List(ToPath(directory))) {
          unused.insert(fmt::format("{}/{}", directory, name));
        }
      }
      if (lakes_[side].table()) tables.push_back(*lakes_[side].table());
    }
    for (const Side side : kSides) {
      for (const std::string& location : data_files_[side].InUse()) {
        if (unused.erase(location) > 0) held.insert(location);
      }
    }
  }
  for (const iceberg::Table& table : tables) {
    for (const std::string& location : table.ReachableFiles(context_.files)) {
      unused.erase(location);
      held.erase(location);
    }
  }

  std::map<std::string, Timestamp> waiting;
  for (const std::string& location : unused) {
    const Timestamp since = unused_since_.try_emplace(location, now).first->second;
    // Each commit rewrites the large metadata file, and a reader needs it only to begin.
    if (now - since >= (location.ends_with(".metadata.json") ? grace / 10 : grace)) {
      context_.files.Remove(ToPath(location));
    } else {
      waiting.emplace(location, since);
    }
  }
  unused_since_ = std::move(waiting);
  return !unused_since_.empty() || !held.empty();
}

}  // namespace weir::table
