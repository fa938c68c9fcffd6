// Keeps the notes of a keyed table's rows in step with its columns.
#pragma once

#include "codec/decoder.h"

namespace weir::table {

// A note has a stamp for each column, by its place (table/keyed/merger.h). `rows` are under `to`,
// with the notes that they had under `from`. The result lacks the stamps of the dropped columns.
Batch ConformNotes(Batch rows, const codec::Layout& from, const codec::Layout& to);

}  // namespace weir::table
