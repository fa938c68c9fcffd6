#include "views/differences.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"
#include "base/unwrap.h"
#include "codec/json_printer.h"
#include "table/table.h"

namespace weir::views {
namespace {

constexpr double kTolerance = 1e-9;
constexpr size_t kMaxBytes = 32_MiB;
constexpr size_t kBytesPerRow = 160;

double Slack(double value) { return kTolerance * std::max(1.0, std::abs(value)); }

bool IsClose(double left, double right) {
  return std::abs(left - right) <= std::max(Slack(left), Slack(right));
}

template <typename Number>
double NumberIn(std::string_view cell) {
  Number number = 0;
  std::memcpy(&number, cell.data(), sizeof number);
  return number;
}

void Split(const codec::ColumnView& column, int64_t slot, ByteWriter& exact,
           std::vector<double>& inexact) {
  exact.Varint(column.IsNull(slot) ? 0 : 1);
  if (column.IsNull(slot)) return;
  const TypeKind kind = column.type().kind;
  if (column.type().nested()) {
    const auto [first, end] =
        kind == TypeKind::kStruct ? std::pair(slot, slot + 1) : column.Span(slot);
    exact.Varint(end - first);
    for (int64_t at = first; at < end; ++at) {
      for (const codec::ColumnView& child : column.children()) Split(child, at, exact, inexact);
    }
  } else if (kind == TypeKind::kDouble || kind == TypeKind::kFloat) {
    const std::string_view cell = column.Cell(slot);
    const double number =
        kind == TypeKind::kDouble ? NumberIn<double>(cell) : NumberIn<float>(cell);
    if (std::isfinite(number)) inexact.push_back(number);
    exact.Sized(std::isfinite(number) ? "" : std::isnan(number) ? "nan" : number > 0 ? "+" : "-");
  } else {
    exact.Sized(column.Cell(slot));
  }
}

}  // namespace

void Differences::Add(const codec::Changes& corrections) {
  const bool is_bag = table_->key()->columns.empty();
  if (!is_bag) AddRowsOfKeys(corrections);
  const auto columns = codec::ViewColumns(*corrections.schema, *corrections.rows);
  for (int64_t slot = 0; slot < corrections.rows->num_rows(); ++slot) {
    const bool missing = corrections.kinds[slot] == codec::ChangeKind::kPut;
    if (missing || is_bag) AddRow(columns, slot, missing);
  }
}

// Whether it is put or erased, the row that a key has now would go.
void Differences::AddRowsOfKeys(const codec::Changes& corrections) {
  const Schema& schema = *corrections.schema;
  std::vector<int> key;
  for (const std::string& name : table_->key()->columns) {
    key.push_back(schema.arrow()->GetFieldIndex(name));
  }
  std::vector<int> all(schema.columns().size());
  std::iota(all.begin(), all.end(), 0);
  const Batch rows =
      table_->Lookup(pin_, *Unwrap(corrections.rows->SelectColumns(key)), schema, all);
  const auto columns = codec::ViewColumns(schema, *rows);
  for (int64_t slot = 0; slot < rows->num_rows(); ++slot) AddRow(columns, slot, false);
}

void Differences::AddRow(const std::vector<codec::ColumnView>& columns, int64_t slot,
                         bool missing) {
  const auto size_of = [](const Row& of) { return kBytesPerRow + (3 * of.json.size()); };
  Row row;
  ByteWriter exact(row.exact);
  for (const codec::ColumnView& column : columns) Split(column, slot, exact, row.inexact);

  // Rows are in the order of their first number, so those that may be equal lie together.
  std::multiset<Row>& opposite = missing ? extra_ : missing_;
  const double first = row.inexact.empty() ? 0 : row.inexact[0];
  Row lowest{.exact = row.exact};
  if (!row.inexact.empty()) lowest.inexact = {first - (2 * Slack(first))};
  for (auto at = opposite.lower_bound(lowest); at != opposite.end() && at->exact == row.exact;
       ++at) {
    if (std::ranges::equal(at->inexact, row.inexact, IsClose)) {
      bytes_ -= size_of(*at);
      opposite.erase(at);
      return;
    }
    if (at->inexact[0] > first + (2 * Slack(first))) break;
  }

  codec::PrintObject(columns, slot, row.json);
  bytes_ += size_of(row);
  (missing ? missing_ : extra_).insert(std::move(row));
  if (bytes_ > kMaxBytes) {
    throw Error(ErrorKind::kOverLimit,
                "{} differs from a batch run in too many rows to list: {} so far", table_->name(),
                missing_.size() + extra_.size());
  }
}

std::vector<Difference> Differences::List() const {
  std::vector<Difference> list;
  list.reserve(missing_.size() + extra_.size());
  for (const Row& row : missing_) list.push_back({true, row.json});
  for (const Row& row : extra_) list.push_back({false, row.json});
  return list;
}

}  // namespace weir::views
