// Reads and prints a value of any type that is not nested.
//
// A value is held as its cell: the bytes that Arrow has for it, and one byte for a BOOLEAN. Its
// text is that of a JSON token, or what a JSON string holds.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "codec/string_text.h"
#include "codec/style.h"
#include "codec/time_text.h"
#include "schema/schema.h"

namespace weir::codec {

// Zero for a type whose cells vary in size, or that has none.
size_t CellBytes(TypeKind kind);

template <typename T>
T FromCell(std::string_view cell) {
  T value;
  std::memcpy(&value, cell.data(), sizeof value);
  return value;
}

// Whether JSON writes the type as a string.
bool IsQuoted(const Type& type);

// The style of values that SQL wrote.
Style NaturalStyle(const Type& type);

struct Reading {
  bool fits = false;
  std::optional<Style> style;  // In which the cell prints as the text, if there is one.
};

// Sets `cell` if `text` is a value that the type holds. With a `unit`, a number is a timestamp.
Reading ReadScalar(const Type& type, std::string_view text, Style preferred, std::string& cell,
                   EpochUnit unit = EpochUnit::kNone);

void PrintScalar(const Type& type, std::string_view cell, Style style, std::string& out);

// The same text as a JSON string.
void PrintQuoted(const Type& type, std::string_view cell, Style style, Escaping escaping,
                 std::string& out);

}  // namespace weir::codec
