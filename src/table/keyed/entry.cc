#include "table/keyed/entry.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "base/varints.h"
#include "codec/residual.h"
#include "table/batches.h"
#include "table/changes.h"
#include "table/keyed/row_cells.h"

namespace weir::table {
namespace {

std::vector<int> AllFields(const Schema& schema) {
  std::vector<int> fields(schema.fields().size());
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

void VisitBatch(const arrow::RecordBatch& rows, const Schema& schema, Side side,
                const std::function<void(const Entry&)>& visit) {
  using enum SystemColumn;
  const std::vector<codec::ColumnView> columns = codec::ViewColumns(schema, rows);
  const auto partitions = Int32Column(rows, schema.IndexOf(kPartition));
  const auto offsets = Int64Column(rows, schema.IndexOf(kOffset));
  const auto versions = Int64Column(rows, schema.IndexOf(kVersion));
  const auto times = Int64Column(rows, schema.IndexOf(kTimestamp));
  const codec::ColumnView headers(SystemField(kHeaders),
                                  *rows.column_data(schema.IndexOf(kHeaders)));
  const codec::ResidualColumnView notes(schema, rows);

  codec::ByteBuffer bytes;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    bytes.Truncate(0);
    AppendCells({&headers, 1}, row, bytes);
    const size_t headers_size = bytes.size();
    AppendCells(std::span(columns).subspan(side == Side::kFences ? kChangeColumnCount : 0), row,
                bytes);
    const std::optional<std::string_view> note = notes.At(row);
    visit({.fence = side == Side::kFences,
           .id = MakeRowId(PartitionId(partitions[row]), Offset(offsets[row])),
           .version = Version(versions[row]),
           .timestamp_micros = times[row],
           .note = note ? note->substr(1) : std::string_view(),
           .headers = bytes.view().substr(0, headers_size),
           .cells = bytes.view().substr(headers_size)});
  }
}

}  // namespace

void Entry::AppendTo(std::string& out) const {
  const size_t start = out.size();
  out.resize(start + (5 * kMaxVarintBytes) + note.size() + headers.size() + cells.size());
  char* to = PutZigZag(&out[start], (int64_t{PartitionOf(id).value()} * 2) + (fence ? 1 : 0));
  to = PutVarint(to, OffsetOf(id).value());
  to = PutVarint(to, version.value());
  to = PutZigZag(to, timestamp_micros);
  to = PutVarint(to, note.size());
  for (const std::string_view part : {note, headers, cells}) to = codec::ByteBuffer::Put(to, part);
  out.resize(to - out.data());
}

Entry Entry::Parse(std::string_view bytes) {
  const int64_t place = TakeZigZag(bytes);
  const PartitionId partition(static_cast<int32_t>(place >> 1));
  Entry entry{.fence = place % 2 != 0,
              .id = MakeRowId(partition, Offset(static_cast<int64_t>(TakeVarint(bytes)))),
              .version = Version(static_cast<int64_t>(TakeVarint(bytes))),
              .timestamp_micros = TakeZigZag(bytes),
              .note = TakeSized(bytes),
              .cells = bytes};
  entry.headers = TakeCell(entry.cells);
  return entry;
}

std::optional<size_t> FindColumn(const Schema& schema, std::string_view name) {
  const std::vector<Field>& columns = schema.columns();
  auto found = std::ranges::find(columns, name, &Field::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, FoldCase(name),
                              [](const Field& column) { return FoldCase(column.name); });
  }
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

KeyMaker::KeyMaker(const KeyDefinition& definition, const Schema& schema)
    : is_bag_(definition.columns.empty()), column_count_(schema.columns().size()) {
  for (const std::string& name : definition.columns) {
    if (const auto place = FindColumn(schema, name)) columns_.push_back(*place);
  }
  if (columns_.size() < definition.columns.size()) columns_.clear();
}

void KeyMaker::AppendKeyOf(const Cells& row, std::string& out) const {
  if (!is_bag_) {
    for (const size_t column : columns_) AppendKey(row[column], out);
    return;
  }
  // A column that is added later is null in the older rows, and leaves their keys as they were.
  size_t count = row.size();
  while (count > 0 && IsNull(row[count - 1])) --count;
  ByteWriter(out).Varint(count);
  for (const Cell cell : std::span(row).first(count)) out += cell;
}

void KeyMaker::AppendCopyNumber(int64_t number, std::string& out) {
  ByteWriter(out).Varint(number);
}

void KeyMaker::AppendKeyOf(const Entry& entry, std::string& out) {
  SplitCells(entry.cells, column_count_, cells_);
  AppendKeyOf(cells_, out);
  if (is_bag_) AppendCopyNumber(CopyNumberOf(entry.note), out);
}

int64_t CopyNumberOf(std::string_view note) { return note.empty() ? 0 : IntegerOf(note); }

void VisitEntries(const Scan& scan, Side side, const std::function<void(const Entry&)>& visit) {
  for (const Source& source : scan.sources) {
    const BatchStream next = ReadVisible(source, scan.layout);
    while (const Batch rows = next()) VisitBatch(*rows, *scan.layout.schema, side, visit);
  }
}

EntryBatchBuilder::EntryBatchBuilder(const Schema& schema, std::span<const int> fields)
    : schema_(schema), fields_(fields.begin(), fields.end()) {
  builders_.reserve(fields.size());
  for (const int field : fields) {
    builders_.emplace_back(schema.fields().at(field));
    if (field == schema.IndexOf(SystemColumn::kResidual)) notes_.emplace();
  }
}

EntryBatchBuilder::EntryBatchBuilder(const Schema& schema)
    : EntryBatchBuilder(schema, AllFields(schema)) {}

void EntryBatchBuilder::Add(const Entry& entry) {
  const std::vector<Field>& columns = schema_.columns();

  // Most often all the columns are wanted, in their order.
  size_t in_order = 0;
  const size_t most = std::min(fields_.size(), columns.size());
  while (in_order < most && std::cmp_equal(fields_[in_order], in_order)) ++in_order;
  std::string_view rest = entry.cells;
  BuildCells(rest, std::span(columns).first(in_order), row_count_, builders_);

  cells_.clear();
  for (size_t i = in_order; i < fields_.size(); ++i) {
    const auto field = static_cast<size_t>(fields_[i]);
    if (field < columns.size()) {
      if (cells_.empty()) SplitCells(entry.cells, columns.size(), cells_);
      BuildCell(cells_[field], columns[field].type, row_count_, builders_[i]);
    } else {
      AddSystem(entry, static_cast<SystemColumn>(field - columns.size()), builders_[i]);
    }
  }
  if (notes_ && !entry.note.empty()) {
    notes_->Set(row_count_, note_.assign(1, codec::kNoteMarker).append(entry.note));
  }
  ++row_count_;
}

void EntryBatchBuilder::AddSystem(const Entry& entry, SystemColumn column,
                                  codec::ColumnBuilder& builder) {
  switch (column) {
    case SystemColumn::kPartition:
      return builder.Set(row_count_, PartitionOf(entry.id).value());
    case SystemColumn::kOffset:
      return builder.Set(row_count_, OffsetOf(entry.id).value());
    case SystemColumn::kVersion:
      return builder.Set(row_count_, entry.version.value());
    case SystemColumn::kTimestamp:
      return builder.Set(row_count_, entry.timestamp_micros);
    case SystemColumn::kHeaders:
      if (IsNull(entry.headers)) return;
      return BuildCell(entry.headers, SystemField(column).type, row_count_, builder);
    default:
      return;
  }
}

Batch EntryBatchBuilder::Finish() {
  const size_t count = std::exchange(row_count_, 0);
  const auto notes = notes_ ? notes_->Finish(count) : nullptr;
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays;
  for (size_t i = 0; i < fields_.size(); ++i) {
    const auto& field = fields.emplace_back(schema_.arrow()->field(fields_[i]));
    arrays.push_back(fields_[i] == schema_.IndexOf(SystemColumn::kResidual)
                         ? notes
                         : builders_[i].Finish(field->type(), count));
  }
  auto schema = fields == schema_.arrow()->fields() ? schema_.arrow() : arrow::schema(fields);
  return arrow::RecordBatch::Make(std::move(schema), static_cast<int64_t>(count),
                                  std::move(arrays));
}

}  // namespace weir::table
