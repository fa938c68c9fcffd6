#include "table/keyed/lookup.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

namespace weir::table {
namespace {

std::vector<std::string> EncodeKeys(const Lookup& lookup, const arrow::RecordBatch& values) {
  const KeyMaker maker(lookup.key, lookup.schema);
  WEIR_ASSERT(values.num_columns() <= std::ssize(maker.columns()));
  std::vector<std::string> keys(values.num_rows());
  std::string cell;
  for (int i = 0; i < values.num_columns(); ++i) {
    const auto place = static_cast<int>(maker.columns()[i]);
    WEIR_ASSERT(values.column_data(i)->type->id() ==
                lookup.schema.arrow()->field(place)->type()->id());
    const codec::ColumnView column(lookup.schema.columns()[place], *values.column_data(i));
    for (int64_t row = 0; row < values.num_rows(); ++row) {
      cell.clear();
      AppendCell(column, row, cell);
      AppendKey(cell, keys[row]);
    }
  }
  return keys;
}

}  // namespace

Batch Lookup::OfKeys(const arrow::RecordBatch& keys) const {
  const std::vector<std::string> encoded = EncodeKeys(*this, keys);
  std::vector<std::string> entries(encoded.size());
  index.Get(std::vector<std::string_view>(encoded.begin(), encoded.end()), version, schema,
            [&](size_t place, std::string_view entry) { entries[place] = entry; });

  EntryBatchBuilder rows(schema, fields);
  for (const std::string& bytes : entries) {
    if (bytes.empty()) continue;
    if (const Entry entry = Entry::Parse(bytes); !entry.fence) rows.Add(entry);
  }
  return rows.Finish();
}

Batch Lookup::OfRange(const arrow::RecordBatch& bounds, size_t max_rows) const {
  const std::vector<std::string> ends = EncodeKeys(*this, bounds);
  WEIR_ASSERT(ends.size() == 2);

  // What follows the first columns of a key is a tag, and no tag is this high.
  const std::string limit = ends[1] + '\x7f';
  EntryBatchBuilder rows(schema, fields);
  if (ends[0] >= limit) return rows.Finish();
  const bool fits = index.Scan(ends[0], limit, version, schema, max_rows,
                               [&](const Entry& entry) { rows.Add(entry); });
  return fits ? rows.Finish() : nullptr;
}

}  // namespace weir::table
