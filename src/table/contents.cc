#include "table/contents.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>

#include "base/units.h"
#include "table/batches.h"

namespace weir::table {

const codec::Layout& LayoutOf(const codec::DecoderState& decoder, Side side) {
  return side == Side::kRows ? decoder.layout : codec::ErrorsLayout();
}

size_t State::MemoryBytes() const {
  size_t bytes = 0;
  for (const Side side : kSides) {
    for (const Piece& piece : pieces[side]) bytes += piece.memory_bytes();
  }
  return bytes;
}

void State::Apply(Rewrite& rewrite) {
  std::map<Version, DeletionPtr> later;
  const auto collect = [&](const Piece& piece) {
    for (const DeletionPtr& deletion : piece.RecentDeletions()) {
      if (deletion->version > rewrite.cutoff) later[deletion->version] = deletion;
    }
  };
  std::unordered_set<const void*> inputs;
  for (const Piece& input : rewrite.inputs) {
    inputs.insert(input.identity());
    collect(input);  // The copy here may have settled some of these since.
  }
  const auto is_input = [&](const Piece& piece) { return inputs.contains(piece.identity()); };

  std::vector<Piece>& list = pieces[rewrite.side];
  for (const Piece& piece : list) {
    if (is_input(piece)) collect(piece);
  }
  const auto in_order = std::views::values(later);
  const std::vector<DeletionPtr> deletions(in_order.begin(), in_order.end());
  for (Piece& output : rewrite.outputs) output.Delete(deletions);
  const auto place = std::ranges::find_if(list, is_input) - list.begin();
  WEIR_ASSERT(std::erase_if(list, is_input) == inputs.size());
  list.insert(list.begin() + place, rewrite.outputs.begin(), rewrite.outputs.end());
}

Contents::Contents(MemoryBudget& tail_budget, State state)
    : tail_budget_(&tail_budget), current_(std::make_shared<const State>(std::move(state))) {}

std::shared_ptr<const State> Contents::Current() const {
  const std::scoped_lock lock(current_mutex_);
  return current_;
}

std::shared_ptr<const State> Contents::Freeze() {
  const std::scoped_lock lock(change_mutex_);
  auto state = Current();
  frozen_ = state->version;
  return state;
}

void Contents::Add(Addition addition) {
  const std::scoped_lock lock(change_mutex_);
  State next = *Current();
  next.version = addition.version;
  next.decoder = std::move(addition.decoder);
  for (const Side side : kSides) {
    std::vector<Piece>& pieces = next.pieces[side];
    std::ranges::move(addition.pieces[side], std::back_inserter(pieces));
    for (Piece& piece : pieces) piece.Delete(addition.deletions);
    CoalesceTail(pieces);
  }
  Publish(std::move(next));
}

// A reader that polls makes a piece of each few records, and each piece costs every later scan.
void Contents::CoalesceTail(std::vector<Piece>& pieces) const {
  constexpr ptrdiff_t kRun = 16;
  constexpr size_t kSmallBytes = 512_KiB;
  if (std::ssize(pieces) < kRun) return;
  const codec::Layout layout = pieces.back().layout();
  std::vector<Batch> batches;
  for (auto piece = pieces.end() - kRun; piece != pieces.end(); ++piece) {
    if (!piece->batch() || piece->memory_bytes() >= kSmallBytes || piece->has_deletions() ||
        piece->bounds().min_version <= frozen_ || piece->layout().schema != layout.schema ||
        piece->layout().format != layout.format) {
      return;
    }
    batches.push_back(piece->batch());
  }
  pieces.erase(pieces.end() - kRun, pieces.end());
  pieces.emplace_back(layout, Concatenate(batches));
}

void Contents::Install(std::vector<Rewrite> rewrites, Version flushed, Version horizon) {
  const std::scoped_lock lock(change_mutex_);
  State next = *Current();
  next.flushed = flushed;
  for (Rewrite& rewrite : rewrites) next.Apply(rewrite);
  for (const Side side : kSides) {
    for (Piece& piece : next.pieces[side]) piece.Settle(std::min(flushed, horizon));
  }
  Publish(std::move(next));
}

void Contents::LeaveBudget() {
  const std::scoped_lock lock(change_mutex_);
  tail_budget_ = nullptr;
  tail_memory_ = {};
}

void Contents::Publish(State state) {
  tail_memory_ = {};
  if (tail_budget_ != nullptr) tail_memory_ = tail_budget_->Charge(state.MemoryBytes());
  auto next = std::make_shared<const State>(std::move(state));
  const std::scoped_lock lock(current_mutex_);
  current_.swap(next);
}

}  // namespace weir::table
