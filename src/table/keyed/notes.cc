#include "table/keyed/notes.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "codec/column_builder.h"
#include "codec/column_view.h"
#include "codec/residual.h"
#include "table/changes.h"
#include "table/keyed/merger.h"

namespace weir::table {
namespace {

// The places in a note of the stamps that go, falling.
std::vector<size_t> DroppedStamps(const codec::Layout& from, const Schema& to) {
  const std::vector<Field>& columns = from.schema->columns();
  const size_t first = IsChangesLayout(from) ? kChangeColumnCount : 0;
  std::vector<size_t> places;
  for (size_t i = columns.size(); i-- > first;) {
    const auto continues = [&](const Field& column) { return column.Continues(columns[i].id); };
    if (std::ranges::any_of(to.columns(), continues)) continue;
    places.push_back(kNoteCellsBeforeStamps + i - first);
  }
  return places;
}

// Empty if nothing is left to note.
std::string WithoutStamps(std::string_view residual, const std::vector<size_t>& places) {
  Cells cells;
  SplitCells(residual.substr(1), 0, cells);
  for (const size_t place : places) {
    if (place < cells.size()) cells.erase(cells.begin() + static_cast<ptrdiff_t>(place));
  }
  while (!cells.empty() && cells.back() == kUsualStamp) cells.pop_back();
  std::string note(cells.empty() ? 0 : 1, codec::kNoteMarker);
  for (const Cell cell : cells) note += cell;
  return note;
}

}  // namespace

Batch ConformNotes(Batch rows, const codec::Layout& from, const codec::Layout& to) {
  if (to.schema->HasFieldsOf(*from.schema)) return rows;
  const codec::ResidualColumnView residuals(*to.schema, *rows);
  const std::vector<size_t> places = DroppedStamps(from, *to.schema);
  if (places.empty()) return rows;

  codec::ResidualColumnBuilder notes;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    const std::optional<std::string_view> residual = residuals.At(row);
    if (!residual) continue;
    if (!codec::IsNote(*residual)) return rows;  // The table is not keyed.
    if (const std::string note = WithoutStamps(*residual, places); !note.empty()) {
      notes.Set(row, note);
    }
  }
  const int place = to.schema->IndexOf(SystemColumn::kResidual);
  arrow::ArrayDataVector columns = rows->column_data();
  columns[place] = notes.Finish(rows->num_rows());
  return arrow::RecordBatch::Make(rows->schema(), rows->num_rows(), std::move(columns));
}

}  // namespace weir::table
