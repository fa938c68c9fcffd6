#include "table/keyed/row_cells.h"

#include "base/varints.h"
#include "codec/scalar_text.h"

namespace weir::table {
namespace {

bool IsText(TypeKind kind) { return kind == TypeKind::kString || kind == TypeKind::kBinary; }

bool IsInt64(TypeKind kind) {
  return kind == TypeKind::kLong || kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampTz;
}

// With room after it for a varint and that many bytes.
char* PutTag(CellTag tag, size_t bytes, codec::ByteBuffer& out) {
  char* const to = out.Room(1 + kMaxVarintBytes + bytes);
  *to = static_cast<char>(tag);
  return to + 1;
}

}  // namespace

void AppendCells(std::span<const codec::ColumnView> columns, int64_t slot, codec::ByteBuffer& out) {
  std::string other;
  for (const codec::ColumnView& column : columns) {
    const TypeKind kind = column.type().kind;
    if (column.IsNull(slot)) {
      out.KeepUpTo(PutTag(CellTag::kNull, 0, out));
    } else if (IsInt64(kind)) {
      const auto value = codec::FromCell<int64_t>(column.Cell(slot));
      out.KeepUpTo(PutZigZag(PutTag(CellTag::kInteger, 0, out), value));
    } else if (IsText(kind)) {
      const std::string_view text = column.Cell(slot);
      char* const to = PutVarint(PutTag(CellTag::kBytes, text.size(), out), text.size());
      out.KeepUpTo(codec::ByteBuffer::Put(to, text));
    } else {
      other.clear();
      AppendCell(column, slot, other);
      out.Append(other);
    }
  }
}

void BuildCells(std::string_view& cells, std::span<const Field> fields, size_t slot,
                std::span<codec::ColumnBuilder> columns) {
  std::string_view rest = cells;  // A copy can stay in registers.
  for (size_t i = 0; i < fields.size() && !rest.empty(); ++i) {
    const Type& type = fields[i].type;
    const CellTag tag = TagOf(rest);
    if (tag == CellTag::kBytes && IsText(type.kind)) {
      rest.remove_prefix(1);
      columns[i].SetBytes(slot, TakeSized(rest));
    } else if (tag == CellTag::kInteger && IsInt64(type.kind)) {
      rest.remove_prefix(1);
      columns[i].Set(slot, TakeZigZag(rest));
    } else if (tag == CellTag::kNull) {
      rest.remove_prefix(1);
    } else {
      cells = rest;
      BuildCell(TakeCell(cells), type, slot, columns[i]);
      rest = cells;
    }
  }
  cells = rest;
}

}  // namespace weir::table
