// What a Flusher does to files that are already in the lake: merges, expiry and removal.
#include <algorithm>
#include <set>

#include "table/activity.h"
#include "table/duties.h"
#include "table/files/flusher.h"
#include "table/files/upkeep.h"
#include "table/peers.h"

namespace weir::table {

bool Flusher::Merge(Side side, const std::vector<std::string>& locations, WriteOptions options) {
  const std::set<std::string> wanted(locations.begin(), locations.end());
  const auto inputs_in = [&](const Draft& draft) {
    return PiecesWhere(draft.pieces[side],
                       [&](const Piece& piece) { return wanted.contains(piece.file()->location); });
  };

  adoption_.adopt();
  std::unique_lock lock(commit_mutex_);
  Pieces inputs = inputs_in(StartDraft());
  const codec::Layout layout = flushed_decoding_->LayoutOf(side);  // The lake knows no newer one.
  if (inputs.empty() || inputs.size() != wanted.size() || !lakes_[side].table()) return false;
  options.specs = lakes_[side].table()->partition_specs();
  lock.unlock();

  // A replay holds a whole window, in a cache that is half as large again as a quarter of the tail.
  options.window_bytes = std::clamp(context_.options.tail_bytes / 4, 1_MiB, options.window_bytes);
  options.spill_directory = SortDirectoryOf(context_.options.directory);
  const Rewrite rewrite = RewritePieces(layout, side, std::move(inputs), options);

  const Turn turn = TakeTurn();
  Draft draft = StartDraft();
  if (dropped_ || in_doubt_ || inputs_in(draft).size() != wanted.size()) return false;
  draft.rewrites.emplace_back(rewrite).ApplyTo(draft.pieces[side]);
  draft.lakes[side].Plan(draft.pieces[side], draft.flushed, true,
                         draft.decoding->WatermarkOf(side));
  Commit(std::move(draft));
  const auto has_spec = [&](const Piece& input) {
    return input.file()->spec_id == options.specs->current_id;
  };
  CountMerge(rewrite, std::ranges::all_of(rewrite.inputs, has_spec) &&
                          !data_files_[side].arrangement()->SortColumns(*layout.schema).empty());
  return true;
}

void Flusher::CountMerge(const Rewrite& rewrite, bool sorted) {
  for (const Piece& input : rewrite.inputs) activity_.ForgetFile(input.file()->location);
  activity_.Count([&](UpkeepTotals& totals) {
    ++totals.rewrites;
    totals.files_read += std::ssize(rewrite.inputs);
    totals.bytes_read += FileBytesOf(rewrite.inputs);
    totals.files_written += std::ssize(rewrite.outputs);
    totals.bytes_written += FileBytesOf(rewrite.outputs);
    totals.last_rewrite = context_.clock.Now();
    for (const Piece& input : rewrite.inputs) {
      totals.deletes_folded += input.removed_count();
      if (sorted) totals.rows_sorted += input.row_count() - input.removed_count();
    }
  });
}

void Flusher::ChangeMetadata(Side side, const std::function<void(LakeSide&)>& plan) {
  const Turn turn = TakeTurn();
  Draft draft = StartDraft();
  plan(draft.lakes[side]);
  if (draft.lakes[side].has_plans()) Commit(std::move(draft));
}

void Flusher::ExpireSnapshots(Timestamp time) {
  const Turn turn = TakeTurn();
  if (!lakes_[Side::kRows].table()) return;
  Draft draft = StartDraft();
  draft.expire_through = time;
  Commit(std::move(draft));
}

void Flusher::ExpireHistory(Version version) {
  constexpr Side kSide = Side::kChanges;
  const auto is_old = [&](const Piece& piece) { return piece.bounds().max_version <= version; };
  const auto any_is_old = [&] {
    adoption_.adopt();
    const auto lake = contents_->Current()->lake;
    return std::ranges::any_of((*lake)[kSide], is_old);
  };
  if (!any_is_old()) return;
  const Needs needs = NeedsOfOtherNodes(context_, id_);
  version = std::min({version, needs.pin, needs.hold});
  if (!any_is_old()) return;

  const Turn turn = TakeTurn();
  Draft draft = StartDraft();
  Pieces old = PiecesWhere(draft.pieces[kSide], is_old);
  if (dropped_ || in_doubt_ || old.empty()) return;
  for (const Piece& piece : old)
    draft.expired = std::max(draft.expired, piece.bounds().max_version);
  draft.history_start = std::max(draft.history_start, draft.expired);
  draft.rewrites.emplace_back(kSide, std::move(old)).ApplyTo(draft.pieces[kSide]);
  draft.lakes[kSide].Plan(draft.pieces[kSide], draft.flushed, false);
  Commit(std::move(draft));
}

bool Flusher::RemoveUnusedFiles(std::chrono::microseconds grace) {
  const auto find_users = [this]() -> std::optional<FileUsers> {
    if (dropped_) return std::nullopt;
    const Turn turn = TakeTurn();
    if (in_doubt_) return std::nullopt;
    FileUsers users{.held = FilesHeldByOtherNodes(context_, id_)};
    if (dropped_) return std::nullopt;  // Then they may have said nothing.
    for (const Side side : kSides) {
      if (lakes_[side].table()) users.tables.push_back(*lakes_[side].table());
      users.held.merge(data_files_[side].InUse());
    }
    return users;
  };
  const Sweeper::Outcome outcome = sweeper_.Sweep(context_.clock.Now(), grace, find_users);
  activity_.Count([&](UpkeepTotals& totals) { totals.files_removed += outcome.removed; });
  return outcome.again && !dropped_;
}

}  // namespace weir::table
