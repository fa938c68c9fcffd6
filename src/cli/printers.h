// Print results in the formats of `weir sql`. A printer serves one statement.
#pragma once

#include <memory>

#include "cli/output.h"
#include "cli/row_sink.h"

namespace weir::cli {

enum class ResultFormat { kTable, kCsv, kJson };

// Aligned for people, with each statement's outcome. The first rows decide the widths; a later
// value that is wider makes its column grow, and is never cut.
std::unique_ptr<RowSink> MakeTablePrinter(Output& output);

// RFC 4180 with a header. NULL is an empty field, and the empty string is "".
std::unique_ptr<RowSink> MakeCsvPrinter(Output& output);

// One object a line, in which numbers, booleans, lists and structs keep their types.
std::unique_ptr<RowSink> MakeJsonPrinter(Output& output);

inline std::unique_ptr<RowSink> MakePrinter(ResultFormat format, Output& output) {
  if (format == ResultFormat::kCsv) return MakeCsvPrinter(output);
  return format == ResultFormat::kJson ? MakeJsonPrinter(output) : MakeTablePrinter(output);
}

}  // namespace weir::cli
