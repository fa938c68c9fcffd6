// How a Flusher comes to rest on a commit that it did not make: an earlier run's, or another
// node's.
#include <algorithm>

#include "table/files/flusher.h"
#include "table/files/splice.h"

namespace weir::table {
namespace {

// While the schema is that of `like`, the layouts stay the same objects.
Decoding DecodingOf(const Progress& saved, Decoding like) {
  codec::DecoderState state = codec::DecoderState::Parse(saved.decoder_state);
  const SchemaPtr& known = like.decoder.layout.schema;
  if (*state.layout.schema == *known && state.layout.schema->last_id() == known->last_id()) {
    state.layout.schema = known;
  }
  state.schemas = like.decoder.schemas;
  like.SetDecoder(std::move(state));
  like.end_offsets = saved.end_offsets;
  like.watermark = Watermark::Parse(saved.watermark);
  return like;
}

}  // namespace

Flusher::StoredLake Flusher::Load(const Progress& progress) const {
  const auto state = contents_->Current();
  std::unique_lock lock(lakes_mutex_);
  StoredLake stored{.progress = progress, .lakes = lakes_};
  lock.unlock();
  stored.decoding = std::make_shared<const Decoding>(DecodingOf(progress, *state->decoding));
  for (const Side side : kSides) {
    const std::string& metadata = progress.metadata_locations[side];
    if (metadata.empty()) continue;
    stored.pieces[side] = stored.lakes[side].Load(metadata, FileLayouts(*stored.decoding, side),
                                                  (*state->lake)[side]);
  }
  return stored;
}

void Flusher::Adopt(StoredLake stored, Version history_start,
                    const std::function<void(const std::function<void()>&)>& skip) {
  const std::scoped_lock lock(commit_mutex_);
  const auto own = contents_->Current();
  const Version flushed = stored.progress.version;
  State next{.version = std::max(own->version, flushed),
             .history_start = history_start,
             .decoding = flushed >= own->version ? stored.decoding : own->decoding,
             .pieces = stored.pieces,
             .flushed = flushed,
             .lake = std::make_shared<const PerSide<Pieces>>(stored.pieces)};
  for (const Side side : kSides) {
    if (flushed >= own->version) break;
    next.pieces[side] =
        Splice({own->pieces[side], (*own->lake)[side], own->flushed, stored.pieces[side], flushed},
               data_files_[side]);
  }
  const auto replace = [&] { contents_->Replace(std::move(next), context_.timeline.Horizon()); };
  flushed > own->version ? skip(replace) : replace();

  RestOn(std::move(stored));
  sweeper_.NoteCommit();
}

void Flusher::RestOn(StoredLake stored) {
  for (const Side side : kSides) {
    const bool has_moved =
        !stored.progress.metadata_locations[side].empty() && !stored.lakes[side].table();
    if (has_moved) in_doubt_ = true;
  }
  flushed_decoding_ = stored.decoding;
  flushed_history_start_ = stored.progress.history_start;
  flushed_expired_ = stored.progress.expired;
  commit_number_ = stored.progress.number;

  const auto arrangement = data_files_[Side::kRows].arrangement();
  LakeSide trial = stored.lakes[Side::kRows];
  trial.PlanArrangement(*arrangement, *flushed_decoding_->LayoutOf(Side::kRows).schema);
  const std::scoped_lock lock(lakes_mutex_);
  lakes_ = std::move(stored.lakes);
  flushed_arrangement_ = trial.has_plans() ? nullptr : arrangement;
}

}  // namespace weir::table
