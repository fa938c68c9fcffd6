// The merge engines: what one change makes of what its key has.
//
// With a sequence the result must not depend on the order of arrival. So a row's note remembers the
// sequence of its key's last delete, and of each value that a later arrival might have to replace:
//
//   note = fence, lowest, highest, a stamp for each column
//
// Each is a cell. `false` stands for the usual: no fence, and otherwise the value of the column
// that orders it, or null for a null value. Those at the end are left out, so most rows have no
// note.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "codec/changes.h"
#include "table/key_definition.h"
#include "table/keyed/entry.h"

namespace weir::table {

inline constexpr Cell kUsualStamp = kFalseCell;
inline constexpr size_t kNoteCellsBeforeStamps = 3;

struct RowChange {
  codec::ChangeKind kind = codec::ChangeKind::kUpsert;
  Cells cells;
  std::vector<bool> present;  // Empty: all.

  bool Gives(size_t column) const { return present.empty() || present[column]; }
};

// Not thread-safe.
class Merger {
 public:
  enum class Effect {
    kNone,
    kWrite,   // The key's row is now cells() and note().
    kRemove,  // It has none. If there is a note(), it has a fence with cells().
    kRefuse,  // Nothing changes, for reason().
  };

  // `schema` outlives it.
  Merger(const KeyDefinition& definition, const Schema& schema);

  // `stored` is null if the key has neither row nor fence. `just_deleted` is the cells of the row
  // that the change before this one removed, if it did.
  Effect Merge(RowChange& change, const Entry* stored,
               std::optional<std::string_view> just_deleted);

  // These are valid until the next call.
  std::string_view cells() const { return cells_out_; }
  std::string_view note() const { return note_out_; }
  const std::string& reason() const { return reason_; }

 private:
  struct Column {
    bool is_key = false;

    // Whose value orders its writes: the table's sequence, or its group's.
    std::optional<size_t> ordered_by;
    Aggregate aggregate = Aggregate::kLast;
  };

  void Load(const Entry* stored);
  void FillAbsent(RowChange& change, std::optional<std::string_view> just_deleted);

  Effect Upsert(const RowChange& change);
  Effect Delete(const RowChange& change);
  Effect DeleteLate(Cell sequence);
  Effect Replace(const RowChange& change);
  Effect UpdateColumns(const RowChange& change);
  Effect AggregateColumns(const RowChange& change);
  bool Accumulate(size_t column, Cell value, Cell sequence);
  void Collect(size_t column, Cell list, Cell sequence);

  Effect Write();
  Effect Remove(const RowChange& change);
  Effect Refuse(std::string reason);
  void WriteNote();
  Cell UsualStamp(size_t column) const;

  Cell SequenceOf(const Cells& row) const { return sequence_ ? row[*sequence_] : kNullCell; }

  const Schema& schema_;
  const MergeEngine engine_;
  std::optional<size_t> sequence_;
  std::vector<Column> columns_;
  bool keeps_stamps_ = false;

  // The key's state, which a change is worked into.
  const Entry* stored_ = nullptr;
  bool has_row_ = false;
  Cells row_;
  Cell fence_;
  Cell lowest_;
  Cell highest_;
  Cells stamps_;

  Cells scratch_;
  std::deque<std::string> computed_;
  std::string cells_out_;
  std::string note_out_;
  std::string reason_;
};

}  // namespace weir::table
