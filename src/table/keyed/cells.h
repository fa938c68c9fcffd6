// A value of any type as a few bytes, so that a row can be kept, compared and merged on its own.
//
//   cell = tag (a byte), and by the tag: nothing; a zigzag varint for integers, dates and times; 4,
//   8
//          or 16 bytes as Arrow has them; a varint length and bytes; or a varint count and cells
//
// A struct's cells are its fields in order, and those that it lacks are null. A map's are keys and
// values in turn. An integer reads as a DOUBLE too. So a cell outlasts every change that inference
// makes to a schema. Rows' notes hold cells, so the tags never change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/column_builder.h"
#include "codec/column_view.h"
#include "schema/type_map.h"

namespace weir::table {

using Cell = std::string_view;
using Cells = std::vector<Cell>;

enum class CellTag : char {
  kNull,
  kFalse,
  kTrue,
  kInteger,
  kFloat,
  kDouble,
  kDecimal,
  kBytes,
  kStruct,
  kList,
};

inline constexpr Cell kNullCell("\0", 1);
inline constexpr Cell kFalseCell("\1", 1);
inline constexpr Cell kTrueCell("\2", 1);

inline CellTag TagOf(Cell cell) { return static_cast<CellTag>(cell[0]); }
inline bool IsNull(Cell cell) { return TagOf(cell) == CellTag::kNull; }

void AppendCell(const codec::ColumnView& column, int64_t slot, std::string& out);
void AppendInteger(int64_t value, std::string& out);
void AppendList(const Cells& elements, std::string& out);

// Takes the first cell off `bytes`.
Cell TakeCell(std::string_view& bytes);

// Replaces `cells` by those in `bytes`, with nulls after them if there are fewer than `count`.
void SplitCells(std::string_view bytes, size_t count, Cells& cells);

int64_t IntegerOf(Cell cell);
Cells ElementsOf(Cell list);

// Throws kConflict for a DOUBLE where `type`, which is from an older schema, is BIGINT.
void BuildCell(Cell cell, const Type& type, size_t slot, codec::ColumnBuilder& column);

// Of one type that is not nested. Null is the least, and NaN the greatest.
bool IsBelow(Cell left, Cell right);

// To the bit, though one may be from before its column was widened or its struct grew.
bool AreSame(Cell left, Cell right);

// Of two numbers of that type, which are not null. False if the type does not hold the sum.
bool AppendSum(Cell left, Cell right, const Type& type, std::string& out);

// Bytes that sort as the value does, that no other value's begin with, and that are the same for
// values that SQL calls not distinct.
void AppendKey(Cell cell, std::string& out);

}  // namespace weir::table
