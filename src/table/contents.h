// The decoded rows of one table, as a series of immutable states.
//
// The newest state serves every pinned version: rows carry the version that wrote them, and a
// deletion keeps its version for as long as a pin is older. So a reader holds no lock, and an old
// pin keeps no tail in memory. Thread-safe.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "base/memory_budget.h"
#include "table/piece.h"

namespace weir::table {

inline constexpr std::array kSides = {Side::kRows, Side::kErrors};

template <typename T>
struct PerSide {
  std::array<T, 2> values;

  T& operator[](Side side) { return values[static_cast<size_t>(side)]; }
  const T& operator[](Side side) const { return values[static_cast<size_t>(side)]; }
};

// Pieces to put in the place of others.
struct Rewrite {
  Side side = Side::kRows;
  std::vector<Piece> inputs;

  // Their rows, less those deleted by `cutoff`.
  std::vector<Piece> outputs;
  Version cutoff;
};

const codec::Layout& LayoutOf(const codec::DecoderState& decoder, Side side);

struct State {
  Version version;  // Of the last write decoded. A state holds whole commits.
  Version flushed;  // The lake holds the table as of this version.
  std::shared_ptr<const codec::DecoderState> decoder;
  PerSide<std::vector<Piece>> pieces;  // Oldest first.

  const codec::Layout& LayoutOf(Side side) const { return table::LayoutOf(*decoder, side); }
  bool InLake(const Piece& piece) const { return piece.bounds().max_version <= flushed; }
  size_t MemoryBytes() const;

  // Deletions after the cutoff, those made since the inputs were taken too, move to the outputs,
  // both here and in `rewrite`.
  void Apply(Rewrite& rewrite);
};

// What decoding some whole commits gave.
struct Addition {
  Version version;
  std::shared_ptr<const codec::DecoderState> decoder;
  PerSide<std::vector<Piece>> pieces;
  std::vector<DeletionPtr> deletions;
};

class Contents {
 public:
  Contents(MemoryBudget& tail_budget, State state);

  std::shared_ptr<const State> Current() const;

  // Like Current(), and from now on its pieces stay as they are until a Rewrite replaces them.
  std::shared_ptr<const State> Freeze();

  void Add(Addition addition);

  // After a commit to the lake, which now holds the table as of `flushed`.
  void Install(std::vector<Rewrite> rewrites, Version flushed, Version horizon);

  // For a dropped table, whose tail no flush will free.
  void LeaveBudget();

 private:
  void CoalesceTail(std::vector<Piece>& pieces) const;
  void Publish(State state);

  // Held while making the next state, which may read files.
  std::mutex change_mutex_;
  MemoryBudget* tail_budget_;
  Reservation tail_memory_;
  Version frozen_;

  mutable std::mutex current_mutex_;
  std::shared_ptr<const State> current_;
};

}  // namespace weir::table
