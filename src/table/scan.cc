#include "table/scan.h"

#include <arrow/record_batch.h>

#include "table/batches.h"
#include "table/keyed/notes.h"

namespace weir::table {

int64_t Scan::VisibleRowCount() const {
  int64_t count = 0;
  for (const Source& source : sources) {
    count += source.row_count - (source.hidden ? std::ssize(*source.hidden) : 0);
  }
  return count;
}

BatchStream ReadVisible(const Source& source, const codec::Layout& layout) {
  return [next = source.open(), from = source.layout, to = layout, hidden = source.hidden,
          position = int64_t{0}]() mutable -> Batch {
    while (Batch rows = next()) {
      const int64_t first = std::exchange(position, position + rows->num_rows());
      if (hidden) rows = Without(rows, *hidden, first);
      if (rows->num_rows() > 0) return ConformNotes(codec::Conform(rows, from, to), from, to);
    }
    return nullptr;
  };
}

}  // namespace weir::table
