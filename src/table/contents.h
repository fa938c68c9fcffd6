// The decoded rows of one table, as a series of immutable states.
//
// The newest state serves every version: rows carry the version that wrote them, and a removed row
// lives on in kChanges with the version that removed it. So a reader holds no lock, and an old pin
// keeps no tail in memory. Thread-safe.
#pragma once

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/memory_budget.h"
#include "table/piece.h"
#include "table/watermark.h"

namespace weir::table {

inline constexpr std::array kSides = {Side::kRows, Side::kErrors, Side::kChanges, Side::kFences};

template <typename T>
struct PerSide {
  std::array<T, kSides.size()> values;

  T& operator[](Side side) { return values[static_cast<size_t>(side)]; }
  const T& operator[](Side side) const { return values[static_cast<size_t>(side)]; }
};

// Oldest first.
using Pieces = std::vector<Piece>;

template <typename Predicate>
Pieces PiecesWhere(const Pieces& pieces, const Predicate& wanted) {
  Pieces selected;
  std::ranges::copy_if(pieces, std::back_inserter(selected), wanted);
  return selected;
}

// Of pieces that are all files.
inline int64_t FileBytesOf(const Pieces& pieces) {
  int64_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.file()->size_bytes;
  return bytes;
}

// Pieces to put in the place of others.
struct Rewrite {
  Side side = Side::kRows;
  Pieces inputs;
  Pieces outputs;  // The rows that the inputs had not lost when they were taken.

  // The outputs also lose what the inputs have since lost in `pieces`.
  void ApplyTo(Pieces& pieces) const;
};

// All that decoding the next write depends on, beside the rows.
struct Decoding {
  explicit Decoding(codec::DecoderState state, std::vector<Offset> ends = {});

  const codec::Layout& LayoutOf(Side side) const;

  // As the side's next snapshot gives it.
  std::optional<Timestamp> WatermarkOf(Side side) const {
    return side == Side::kRows ? watermark.AtLastCommit() : std::nullopt;
  }

  // Keeps the layouts the same objects while the schema is.
  void SetDecoder(codec::DecoderState state);

  codec::DecoderState decoder;
  codec::Layout changes_layout;
  std::vector<Offset> end_offsets;  // Of a keyed table.
  Watermark watermark;
};

// Rows that were removed without going to kChanges. They are kept only while a pin can see them.
struct Retired {
  Version version;
  Side side = Side::kRows;
  Piece piece;
  Positions positions;
};

struct State {
  Version version;  // Of the last write decoded. A state holds whole commits.
  Version history_start;
  std::shared_ptr<const Decoding> decoding;
  PerSide<Pieces> pieces;
  std::vector<Retired> retired;

  // The table as of `flushed`, which is what the lake holds.
  Version flushed;
  std::shared_ptr<const PerSide<Pieces>> lake;

  // Of the pieces, and of the key index's buffer.
  size_t piece_bytes = 0;
  size_t index_bytes = 0;

  const codec::Layout& LayoutOf(Side side) const { return decoding->LayoutOf(side); }
  size_t MemoryBytes() const { return piece_bytes + index_bytes; }
};

// Rows to remove from one side.
struct Removal {
  Side side = Side::kRows;
  std::optional<std::vector<RowId>> rows;  // Rising. Nothing: all.

  // Set if kChanges does not have them.
  std::optional<Version> unrecorded;

  // Gives `rows` when they are needed, for a commit that removes more than memory should hold.
  std::function<std::vector<RowId>()> unpack_rows;

  // Adds what it must keep to `retired`.
  void ApplyTo(Pieces& pieces, std::vector<Retired>& retired) const;
};

// What decoding some whole commits gave.
struct Addition {
  Version version;
  std::shared_ptr<const Decoding> decoding;

  // For the pieces that the table has, in order. Its own have had theirs.
  std::vector<Removal> removals;
  PerSide<Pieces> pieces;
  std::vector<Retired> retired;
};

// What a commit to the lake changed.
struct LakeChange {
  Version flushed;
  std::shared_ptr<const PerSide<Pieces>> lake;
  std::vector<Rewrite> rewrites;
  Version history_start;
};

// `horizon` is always Timeline::Horizon().
class Contents {
 public:
  Contents(MemoryBudget& tail_budget, State state);

  std::shared_ptr<const State> Current() const;

  // Like Current(), and from now on its pieces stay as they are until a Rewrite replaces them.
  std::shared_ptr<const State> Freeze();

  void Add(Addition addition, Version horizon);
  void Install(const LakeChange& change, Version horizon);

  // Takes `next`, which was made of Current() while nothing was added or installed. The retired
  // rows and the index's bytes stay.
  void Replace(State next, Version horizon);

  void ForgetRetired(Version horizon);
  void SetIndexBytes(size_t bytes);

  // For a dropped table, whose tail no flush will free.
  void LeaveBudget();

 private:
  void CoalesceTail(Pieces& pieces) const;
  void Publish(State state, Version horizon);

  // Held while making the next state, which may read files.
  std::mutex change_mutex_;
  MemoryBudget* tail_budget_;
  Reservation tail_memory_;
  Version frozen_;

  mutable std::mutex current_mutex_;
  std::shared_ptr<const State> current_;
};

}  // namespace weir::table
