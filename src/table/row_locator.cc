#include "table/row_locator.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace weir::table {

RowId RowLocator::Block::last() const { return first + (63 - std::countl_zero(members)); }

void RowLocator::Add(RowId row) {
  constexpr size_t kFewDescents = 4096;
  if (!scattered_.empty()) return scattered_.push_back(row);
  if (!blocks_.empty() && row < blocks_.back().last()) ++descents_;
  AddToBlocks(row);
  if (descents_ > kFewDescents + (count_ / 16)) Scatter();
}

void RowLocator::Scatter() {
  scattered_.resize(std::exchange(count_, 0));
  for (Block block : std::exchange(blocks_, {})) {
    for (; block.members != 0; block.members &= block.members - 1) {
      scattered_[block.position++] = block.first + std::countr_zero(block.members);
    }
  }
}

void RowLocator::AddToBlocks(RowId row) {
  if (blocks_.empty() || row <= blocks_.back().last() || row - blocks_.back().first >= 64) {
    blocks_.push_back({.first = row, .position = count_});
  }
  blocks_.back().members |= uint64_t{1} << static_cast<uint64_t>(row - blocks_.back().first);
  ++count_;
}

void RowLocator::Finish() {
  std::ranges::sort(blocks_, {}, &Block::first);
  const auto overlap = [](const Block& left, const Block& right) {
    return left.last() >= right.first;
  };
  if (std::ranges::adjacent_find(blocks_, overlap) != blocks_.end()) Scatter();

  const std::vector<RowId> ids = std::exchange(scattered_, {});
  positions_.resize(ids.size());
  std::iota(positions_.begin(), positions_.end(), 0);
  std::ranges::sort(positions_, {}, [&](uint32_t position) { return ids[position]; });
  for (const uint32_t position : positions_) AddToBlocks(ids[position]);
  blocks_.shrink_to_fit();
}

std::vector<RowLocator::Found> RowLocator::Find(std::span<const RowId> rows) const {
  std::vector<Found> found;
  auto block = blocks_.begin();
  for (auto row = rows.begin(); row != rows.end();) {
    block = std::ranges::lower_bound(block, blocks_.end(), *row, {}, &Block::last);
    if (block == blocks_.end()) break;
    if (*row < block->first) {
      row = std::lower_bound(row, rows.end(), block->first);
      continue;
    }
    // The changes that one record of a keyed table fails to make share its id.
    for (auto same = block; same != blocks_.end() && same->first <= *row; ++same) {
      const uint64_t bit = uint64_t{1} << static_cast<uint64_t>(*row - same->first);
      if ((same->members & bit) == 0) continue;
      const int64_t place = same->position + std::popcount(same->members & (bit - 1));
      found.push_back({positions_.empty() ? place : positions_[place],
                       static_cast<size_t>(row - rows.begin())});
    }
    ++row;
  }
  return found;
}

void RowLocator::AppendIds(std::span<const int64_t> positions, std::vector<RowId>& ids) const {
  std::vector<int64_t> ranks;
  for (size_t rank = 0; rank < positions_.size(); ++rank) {
    if (std::ranges::binary_search(positions, positions_[rank])) ranks.push_back(rank);
  }
  if (!positions_.empty()) positions = ranks;
  for (Block block : blocks_) {
    auto wanted = std::ranges::lower_bound(positions, block.position);
    for (; block.members != 0 && wanted != positions.end(); block.members &= block.members - 1) {
      if (*wanted != block.position++) continue;
      ids.push_back(block.first + std::countr_zero(block.members));
      ++wanted;
    }
  }
}

}  // namespace weir::table
