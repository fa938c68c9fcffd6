#include "views/engine/tally.h"

#include <deque>
#include <queue>

#include "base/bytes.h"
#include "base/units.h"

namespace weir::views::engine {
namespace {

using RunCursor = SortedRun::Cursor;

constexpr size_t kSliceItems = STANDARD_VECTOR_SIZE;
constexpr size_t kSliceBytes = 1_MiB;

// For a block of each run that is being merged, however small the budget.
constexpr size_t kMergeBytes = 8_MiB;

// Repeats are looked for among items from the first count to the second, and after that while they
// are at least a quarter of all.
constexpr size_t kLeastItemsToSeekRepeats = 256;
constexpr size_t kItemsOnTrial = 2048;
constexpr size_t kRecentItems = 16'384;

int CompareItems(const Item& a, const Item& b) {
  const int keys = a.key.compare(b.key);
  return keys != 0 ? keys : a.row.compare(b.row);
}

// Of the bytes from `depth` on, with zeros after their end.
uint64_t PrefixOf(std::string_view bytes, size_t depth) {
  char prefix[sizeof(uint64_t)] = {};
  if (bytes.size() >= depth + sizeof prefix) return LoadBigEndian<uint64_t>(bytes.data() + depth);
  if (bytes.size() > depth) bytes.copy(prefix, sizeof prefix, depth);
  return LoadBigEndian<uint64_t>(prefix);
}

template <typename Slot>
std::string_view BytesOf(const Slot& slot) {
  return {slot.bytes, size_t{slot.key_size} + slot.row_size};
}

// The slots agree before `depth`, and their prefixes are from there. Many that tie get their next
// prefixes for a while, so that a row is read once and not at each comparison.
template <typename Slot>
void SortFrom(std::span<Slot> slots, size_t depth) {
  constexpr size_t kFewTies = 8;
  constexpr size_t kMaxDepth = 64;
  if (!std::ranges::is_sorted(slots, {}, &Slot::prefix))
    std::ranges::sort(slots, {}, &Slot::prefix);
  const size_t next = depth + sizeof(uint64_t);
  while (!slots.empty()) {
    const uint64_t prefix = slots[0].prefix;
    size_t count = 1;
    while (count < slots.size() && slots[count].prefix == prefix) ++count;
    const std::span<Slot> ties = slots.first(count);
    slots = slots.subspan(count);
    if (count > kFewTies && next < kMaxDepth) {
      for (Slot& slot : ties) slot.prefix = PrefixOf(BytesOf(slot), next);
      SortFrom(ties, next);
      for (Slot& slot : ties) slot.prefix = prefix;
    } else if (count > 1) {
      std::ranges::sort(ties, {}, BytesOf<Slot>);
    }
  }
}

// `read` gives the items in order.
template <typename Read>
SortedRun WriteRun(ClientContext& context, Read read) {
  SortedRun::Writer writer(context);
  read([&](Items items) {
    for (const Item& item : items) writer.Add(item);
  });
  return writer.Finish();
}

}  // namespace

const char* Arena::Copy(std::string_view first, std::string_view second) {
  const size_t size = first.size() + second.size();
  if (free_.size() < size || blocks_.empty()) {
    const size_t block = std::max(size, std::clamp(bytes_, 4_KiB, 64_KiB));
    free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(block)).get(), block};
  }
  char* const start = free_.data();
  std::ranges::copy(second, std::ranges::copy(first, start).out);
  free_ = free_.subspan(size);
  bytes_ += size;
  return start;
}

Items FirstKey(Items items) {
  size_t count = 1;
  while (count < items.size() && items[count].key == items[0].key) ++count;
  return items.first(count);
}

// The prefix orders items rightly because no key is the start of another.
void Tally::Add(std::string_view key, std::string_view row, int64_t weight) {
  consolidated_ = false;
  if (slots_.size() >= kLeastItemsToSeekRepeats && slots_.size() < kItemsOnTrial + (3 * repeats_) &&
      AddToRecent(key, row, weight)) {
    return;
  }
  const char* bytes = arena_.Copy(key, row);
  slots_.push_back({PrefixOf({bytes, key.size() + row.size()}, 0), bytes,
                    static_cast<uint32_t>(key.size()), static_cast<uint32_t>(row.size()), weight});
  if (arena_.bytes() + (slots_.size() * sizeof(Slot)) > work_.buffer_bytes()) Spill();
}

bool Tally::AddToRecent(std::string_view key, std::string_view row, int64_t weight) {
  recent_.resize(kRecentItems);
  const std::hash<std::string_view> hash;
  uint32_t& place = recent_[((hash(key) * 31) + hash(row)) % kRecentItems];
  if (place < slots_.size() && slots_[place].item().row == row && slots_[place].item().key == key) {
    slots_[place].weight += weight;
    ++repeats_;
    return true;
  }
  place = slots_.size();
  return false;
}

void Tally::Read(const std::function<void(Items)>& visit) {
  if (runs_.empty()) return ReadMemory(visit);
  if (!slots_.empty()) Spill();
  for (const size_t most = FanIn(); runs_.size() > most;) {
    MergeNewest(std::min(most, runs_.size() - most + 1));
  }
  Merge(runs_, visit);
}

void Tally::Decode(const Types& types, const Sink& sink) {
  RowDecoder decoder(work_.context(), types, sink);
  Read([&](Items items) {
    for (const Item& item : items) decoder.Add(item.key, item.row, item.weight);
  });
  decoder.Flush();
}

void Tally::Clear() {
  arena_.Clear();
  slots_ = std::vector<Slot>();
  repeats_ = 0;
  runs_.clear();
}

void Tally::Consolidate() {
  if (std::exchange(consolidated_, true)) return;
  SortFrom(std::span(slots_), 0);
  size_t kept = 0;
  for (size_t i = 0; i < slots_.size();) {
    Slot sum = slots_[i];
    for (++i;
         i < slots_.size() && slots_[i].prefix == sum.prefix && BytesOf(slots_[i]) == BytesOf(sum);
         ++i) {
      sum.weight += slots_[i].weight;
    }
    if (sum.weight != 0) slots_[kept++] = sum;
  }
  slots_.resize(kept);
}

void Tally::ReadMemory(const std::function<void(Items)>& visit) {
  Consolidate();
  std::vector<Item> slice;
  for (size_t first = 0; first < slots_.size(); first += kSliceItems) {
    work_.CheckCancelled();
    slice.resize(std::min(kSliceItems, slots_.size() - first));
    for (size_t i = 0; i < slice.size(); ++i) slice[i] = slots_[first + i].item();
    visit(slice);
  }
}

void Tally::Merge(std::span<const Run> runs, const std::function<void(Items)>& visit) {
  const auto later = [](RunCursor* a, RunCursor* b) {
    return CompareItems(a->item(), b->item()) > 0;
  };
  std::priority_queue<RunCursor*, std::vector<RunCursor*>, decltype(later)> heads;
  std::deque<RunCursor> cursors;
  for (const Run& run : runs) {
    if (cursors.emplace_back(work_.context(), run.items).Advance()) heads.push(&cursors.back());
  }
  while (!heads.empty()) {
    work_.CheckCancelled();
    Arena arena;
    std::vector<Item> slice;
    while (!heads.empty() && slice.size() < kSliceItems && arena.bytes() < kSliceBytes) {
      Item sum{arena.Keep(heads.top()->item().key), arena.Keep(heads.top()->item().row)};
      do {
        RunCursor* cursor = heads.top();
        heads.pop();
        sum.weight += cursor->item().weight;
        if (cursor->Advance()) heads.push(cursor);
      } while (!heads.empty() && CompareItems(heads.top()->item(), sum) == 0);
      if (sum.weight != 0) slice.push_back(sum);
    }
    if (!slice.empty()) visit(slice);
  }
}

void Tally::Spill() {
  runs_.push_back({WriteRun(work_.context(), [&](const auto& write) { ReadMemory(write); })});
  slots_.clear();
  repeats_ = 0;
  arena_.Clear();
  for (size_t count = FanIn();
       runs_.size() >= count && runs_[runs_.size() - count].merges == runs_.back().merges;) {
    MergeNewest(count);
  }
}

size_t Tally::FanIn() const {
  size_t block_bytes = kMergeBytes / 32;
  for (const Run& run : runs_) block_bytes = std::max(block_bytes, run.items.largest_block_bytes());
  return std::max<size_t>(std::max(kMergeBytes, work_.buffer_bytes()) / block_bytes, 2);
}

void Tally::MergeNewest(size_t count) {
  const auto newest = std::span(runs_).last(count);
  Run merged{WriteRun(work_.context(), [&](const auto& write) { Merge(newest, write); }),
             newest.front().merges + 1};
  runs_.resize(runs_.size() - count);
  runs_.push_back(std::move(merged));
}

}  // namespace weir::views::engine
