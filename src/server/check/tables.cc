#include <arrow/array.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>

#include <bitset>
#include <map>
#include <numeric>

#include "base/unwrap.h"
#include "server/check/parts.h"
#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/keyed/entry.h"
#include "table/stored_state.h"
#include "table/table.h"

namespace weir::server {
namespace {

using table::Side;

// A bit for each offset, in pages that are made as they are needed.
class SeenRows {
 public:
  void Add(const arrow::RecordBatch& rows, const Schema& schema) {
    const auto partitions = table::Int32Column(rows, schema.IndexOf(SystemColumn::kPartition));
    const auto offsets = table::Int64Column(rows, schema.IndexOf(SystemColumn::kOffset));
    auto page = pages_.end();
    for (size_t row = 0; row < offsets.size(); ++row) {
      const auto offset = static_cast<uint64_t>(offsets[row]);
      const std::pair place(partitions[row], offset / kPageRows);
      if (page == pages_.end() || page->first != place) page = pages_.try_emplace(place).first;
      if (page->second[offset % kPageRows]) {
        Damaged("offset {} of partition {} is there twice", offset, partitions[row]);
      }
      page->second[offset % kPageRows] = true;
    }
  }

 private:
  static constexpr size_t kPageRows = 4096;

  std::map<std::pair<int32_t, uint64_t>, std::bitset<kPageRows>> pages_;
};

// Of two rows with one key, the index can give only one, so this finds those too.
void CheckIndex(table::Table& table, const table::Pin& pin, const arrow::RecordBatch& rows,
                const Schema& schema) {
  std::vector<int> key;
  for (const std::string& name : table.key()->columns) {
    key.push_back(static_cast<int>(table::FindColumn(schema, name).value()));
  }
  std::vector<int> fields(schema.IndexOf(SystemColumn::kVersion) + 1);
  std::iota(fields.begin(), fields.end(), 0);
  const Batch found = table.Lookup(pin, *Unwrap(rows.SelectColumns(key)), schema, fields);
  const auto alike = arrow::EqualOptions().nans_equal(true);
  for (const int field : fields) {
    if (found->column(field)->Equals(*rows.column(field), alike)) continue;
    Damaged(
        "its key index does not give the rows that it has. The index is only a cache: stop the "
        "server and delete the directory state/");
  }
}

void CheckRows(table::Table& table, const table::Pin& pin, Side side, SeenRows* seen,
               Findings& findings) {
  const table::Scan scan = table.Read(pin, side);
  const bool indexed = side == Side::kRows && table.key() && !table.key()->columns.empty();
  for (const table::Source& source : scan.sources) {
    const BatchStream next = table::ReadVisible(source, scan.layout);
    while (const Batch rows = next()) {
      findings.KeepAlive();
      findings.covered().rows += rows->num_rows();
      if (seen != nullptr) seen->Add(*rows, *scan.layout.schema);
      if (!indexed || rows->num_rows() == 0) continue;
      CheckIndex(table, pin, *rows, *scan.layout.schema);
      findings.covered().keys += rows->num_rows();
    }
  }
}

void CheckPointers(const table::Table& table, const catalog::Contents& catalog) {
  const auto stored = catalog.state.find(table::KeyOf(table::kProgressKeys, table.id()));
  // A table that was brought back gets its pointers again with its next flush.
  if (stored == catalog.state.end() || table.flusher().in_doubt()) return;
  const table::Progress progress = table::Progress::Parse(stored->second);
  for (const Side side : table::kSides) {
    const TableName name = table::IcebergName(table.name(), side);
    const auto pointer = catalog.pointers.find(name);
    const std::string found = pointer == catalog.pointers.end() ? "" : pointer->second;
    const std::string& flushed = progress.metadata_locations[side];
    if (found == flushed || flushed.empty()) continue;
    Damaged("the catalog points {} to \"{}\", but its last commit was {}", name, found, flushed);
  }
}

void CheckTable(table::Table& table, const table::Pin& pin, const catalog::Contents& catalog,
                Findings& findings) {
  if (table.lake() != nullptr) return CheckRows(table, pin, Side::kRows, nullptr, findings);
  CheckPointers(table, catalog);
  SeenRows seen;
  CheckRows(table, pin, Side::kRows, &seen, findings);
  // A keyed table's errors have the offsets of its input, and its rows those of its changes.
  CheckRows(table, pin, Side::kErrors, table.key() == nullptr ? &seen : nullptr, findings);
}

}  // namespace

void CheckTables(table::Store& store, const catalog::Contents& catalog, Findings& findings) {
  for (const table::TablePtr& table : store.definitions()->Tables()) {
    // A pin for each, since an old one makes every table keep what is removed from it.
    const table::Pin pin = store.PinLatest();
    if (!pin.definitions().FindTable(table->id())) continue;
    ++findings.covered().tables;
    findings.Try(fmt::to_string(table->name()),
                 [&] { CheckTable(*table, pin, catalog, findings); });
  }
}

}  // namespace weir::server
