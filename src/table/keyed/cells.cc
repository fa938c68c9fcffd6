#include "table/keyed/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/bytes.h"
#include "base/error.h"
#include "base/varints.h"
#include "codec/scalar_text.h"

namespace weir::table {
namespace {

using codec::FromCell;

void AppendTag(CellTag tag, std::string& out) { out.push_back(static_cast<char>(tag)); }

template <typename T>
void AppendFixed(CellTag tag, T value, std::string& out) {
  AppendTag(tag, out);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
T FixedOf(Cell cell) {
  return FromCell<T>(cell.substr(1));
}

std::string_view BytesOf(Cell cell) { return ByteReader(cell.substr(1)).Sized(); }

// One NaN and one zero, as bits that sort like the numbers.
uint64_t OrderedBits(Cell cell) {
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  const double value =
      TagOf(cell) == CellTag::kFloat ? FixedOf<float>(cell) : FixedOf<double>(cell);
  if (std::isnan(value)) return std::numeric_limits<uint64_t>::max();
  const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

bool Holds(const Type& type, Int128 scaled) {
  const auto& range = MappingOf(type).range;
  if (range && (scaled < range->min || scaled > range->max)) return false;
  Int128 limit = 1;
  for (int digit = 0; digit < type.precision; ++digit) limit *= 10;
  return type.kind != TypeKind::kDecimal || (scaled > -limit && scaled < limit);
}

void AppendNested(const codec::ColumnView& column, int64_t slot, std::string& out) {
  const std::vector<codec::ColumnView>& children = column.children();
  const bool is_struct = column.type().kind == TypeKind::kStruct;
  const auto [first, end] = is_struct ? std::pair(slot, slot + 1) : column.Span(slot);
  AppendTag(is_struct ? CellTag::kStruct : CellTag::kList, out);
  ByteWriter(out).Varint((end - first) * children.size());
  for (int64_t element = first; element < end; ++element) {
    for (const codec::ColumnView& child : children) AppendCell(child, element, out);
  }
}

void BuildNested(Cell cell, const Type& type, size_t slot, codec::ColumnBuilder& column) {
  ByteReader in(cell.substr(1));
  const uint64_t count = in.Varint();
  std::string_view rest = in.rest();
  column.SetPresent(slot);
  size_t element = slot;
  for (uint64_t i = 0; i < count; ++i) {
    const size_t child = type.kind == TypeKind::kStruct ? i : i % type.children.size();
    if (child >= type.children.size()) return;  // A field that this schema does not have yet.
    if (type.kind != TypeKind::kStruct && child == 0) element = column.AddElement(slot);
    BuildCell(TakeCell(rest), type.children[child].type, element, column.children()[child]);
  }
}

}  // namespace

void AppendCell(const codec::ColumnView& column, int64_t slot, std::string& out) {
  if (column.IsNull(slot)) return AppendTag(CellTag::kNull, out);
  if (column.type().nested()) return AppendNested(column, slot, out);
  const std::string_view value = column.Cell(slot);
  switch (column.type().kind) {
    case TypeKind::kBoolean:
      return AppendTag(value[0] != 0 ? CellTag::kTrue : CellTag::kFalse, out);
    case TypeKind::kInt:
    case TypeKind::kDate:
      return AppendInteger(FromCell<int32_t>(value), out);
    case TypeKind::kFloat:
      return AppendFixed(CellTag::kFloat, FromCell<float>(value), out);
    case TypeKind::kDouble:
      return AppendFixed(CellTag::kDouble, FromCell<double>(value), out);
    case TypeKind::kDecimal:
      return AppendFixed(CellTag::kDecimal, FromCell<Int128>(value), out);
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kUuid:
      AppendTag(CellTag::kBytes, out);
      return ByteWriter(out).Sized(value);
    default:
      return AppendInteger(FromCell<int64_t>(value), out);
  }
}

void AppendInteger(int64_t value, std::string& out) {
  std::array<char, 1 + kMaxVarintBytes> cell{static_cast<char>(CellTag::kInteger)};
  out.append(cell.data(), PutZigZag(&cell[1], value) - cell.data());
}

void AppendList(const Cells& elements, std::string& out) {
  AppendTag(CellTag::kList, out);
  ByteWriter(out).Varint(elements.size());
  for (const Cell element : elements) out += element;
}

Cell TakeCell(std::string_view& bytes) {
  ByteReader in(bytes);
  std::string_view rest;
  switch (static_cast<CellTag>(in.Fixed<uint8_t>())) {
    case CellTag::kNull:
    case CellTag::kFalse:
    case CellTag::kTrue:
      break;
    case CellTag::kInteger:
      in.Varint();
      break;
    case CellTag::kFloat:
      in.Bytes(sizeof(float));
      break;
    case CellTag::kDouble:
      in.Bytes(sizeof(double));
      break;
    case CellTag::kDecimal:
      in.Bytes(sizeof(Int128));
      break;
    case CellTag::kBytes:
      in.Sized();
      break;
    case CellTag::kStruct:
    case CellTag::kList: {
      uint64_t left = in.Varint();
      for (rest = in.rest(); left > 0; --left) TakeCell(rest);
      in = ByteReader(rest);
      break;
    }
    default:
      throw Error(ErrorKind::kCorrupt, "a stored value has the unknown tag {}", int{bytes[0]});
  }
  const Cell cell = bytes.substr(0, bytes.size() - in.rest().size());
  bytes = in.rest();
  return cell;
}

void SplitCells(std::string_view bytes, size_t count, Cells& cells) {
  cells.clear();
  while (!bytes.empty()) {
    std::string_view rest = bytes.substr(1);
    if (TagOf(bytes) == CellTag::kBytes) {
      TakeSized(rest);
    } else if (TagOf(bytes) == CellTag::kInteger) {
      TakeVarint(rest);
    } else if (TagOf(bytes) != CellTag::kNull) {
      std::string_view whole = bytes;  // Only this copy's address is taken.
      TakeCell(whole);
      rest = whole;
    }
    cells.emplace_back(bytes.data(), bytes.size() - rest.size());
    bytes = rest;
  }
  if (cells.size() < count) cells.resize(count, kNullCell);
}

int64_t IntegerOf(Cell cell) {
  cell.remove_prefix(1);
  return TakeZigZag(cell);
}

Cells ElementsOf(Cell list) {
  Cells elements;
  if (IsNull(list)) return elements;
  ByteReader in(list.substr(1));
  in.Varint();
  SplitCells(in.rest(), 0, elements);
  return elements;
}

void BuildCell(Cell cell, const Type& type, size_t slot, codec::ColumnBuilder& column) {
  switch (TagOf(cell)) {
    case CellTag::kNull:
      return;
    case CellTag::kFalse:
    case CellTag::kTrue:
      return column.Set(slot, static_cast<uint8_t>(TagOf(cell) == CellTag::kTrue));
    case CellTag::kInteger:
      if (type.kind == TypeKind::kDouble) {
        return column.Set(slot, static_cast<double>(IntegerOf(cell)));
      }
      if (type.kind == TypeKind::kInt || type.kind == TypeKind::kDate) {
        return column.Set(slot, static_cast<int32_t>(IntegerOf(cell)));
      }
      return column.Set(slot, IntegerOf(cell));
    case CellTag::kDouble:
      if (type.kind != TypeKind::kDouble) {
        throw Error(ErrorKind::kConflict, "a record widened a column meanwhile; try again");
      }
      [[fallthrough]];
    case CellTag::kFloat:
    case CellTag::kDecimal:
      return column.SetCell(slot, cell.substr(1));
    case CellTag::kBytes:
      return column.SetCell(slot, BytesOf(cell));
    case CellTag::kStruct:
    case CellTag::kList:
      return BuildNested(cell, type, slot, column);
  }
}

bool IsBelow(Cell left, Cell right) {
  if (TagOf(left) != TagOf(right)) return TagOf(left) < TagOf(right);
  switch (TagOf(left)) {
    case CellTag::kInteger:
      return IntegerOf(left) < IntegerOf(right);
    case CellTag::kFloat:
    case CellTag::kDouble:
      return OrderedBits(left) < OrderedBits(right);
    case CellTag::kDecimal:
      return FixedOf<Int128>(left) < FixedOf<Int128>(right);
    case CellTag::kBytes:
      return BytesOf(left) < BytesOf(right);
    default:
      return false;
  }
}

bool AreSame(Cell left, Cell right) {
  if (left == right) return true;
  if (TagOf(left) > TagOf(right)) std::swap(left, right);
  if (TagOf(left) == CellTag::kInteger && TagOf(right) == CellTag::kDouble) {
    return std::bit_cast<uint64_t>(static_cast<double>(IntegerOf(left))) ==
           FixedOf<uint64_t>(right);
  }
  if (TagOf(left) != TagOf(right) || TagOf(left) < CellTag::kStruct) return false;
  Cells lefts = ElementsOf(left);
  Cells rights = ElementsOf(right);
  if (TagOf(left) == CellTag::kStruct) {
    lefts.resize(std::max(lefts.size(), rights.size()), kNullCell);
    rights.resize(lefts.size(), kNullCell);
  }
  return std::ranges::equal(lefts, rights, AreSame);
}

bool AppendSum(Cell left, Cell right, const Type& type, std::string& out) {
  Int128 sum = 0;
  switch (TagOf(left)) {
    case CellTag::kFloat:
      AppendFixed(CellTag::kFloat, FixedOf<float>(left) + FixedOf<float>(right), out);
      return true;
    case CellTag::kDouble:
      AppendFixed(CellTag::kDouble, FixedOf<double>(left) + FixedOf<double>(right), out);
      return true;
    case CellTag::kDecimal:
      if (__builtin_add_overflow(FixedOf<Int128>(left), FixedOf<Int128>(right), &sum)) return false;
      AppendFixed(CellTag::kDecimal, sum, out);
      return Holds(type, sum);
    default:
      sum = Int128{IntegerOf(left)} + IntegerOf(right);
      AppendInteger(static_cast<int64_t>(sum), out);
      return Holds(type, sum);
  }
}

void AppendKey(Cell cell, std::string& out) {
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  ByteWriter key(out);
  AppendTag(TagOf(cell), out);
  switch (TagOf(cell)) {
    case CellTag::kInteger:
      return key.Fixed<uint64_t>(static_cast<uint64_t>(IntegerOf(cell)) ^ kSign);
    case CellTag::kFloat:
    case CellTag::kDouble:
      return key.Fixed<uint64_t>(OrderedBits(cell));
    case CellTag::kDecimal:
      key.Fixed<uint64_t>(FromCell<uint64_t>(cell.substr(1 + sizeof(uint64_t))) ^ kSign);
      return key.Fixed<uint64_t>(FixedOf<uint64_t>(cell));
    case CellTag::kBytes:
      for (const char byte : BytesOf(cell)) {
        out.push_back(byte);
        if (byte == 0) out.push_back('\1');
      }
      return key.Fixed<uint16_t>(0);
    case CellTag::kStruct:
    case CellTag::kList: {
      Cells elements = ElementsOf(cell);
      while (TagOf(cell) == CellTag::kStruct && !elements.empty() && IsNull(elements.back())) {
        elements.pop_back();
      }
      for (const Cell element : elements) {
        out.push_back('\1');
        AppendKey(element, out);
      }
      return out.push_back('\0');
    }
    default:
      return;
  }
}

}  // namespace weir::table
