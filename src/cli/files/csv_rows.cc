#include "cli/files/csv_rows.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/input.h"
#include "sql/line_splitter.h"

namespace weir::cli {

using End = codec::CsvSplit::End;

size_t CsvRow::Extent() const {
  size_t extent = fields.size();
  while (extent > 0 && fields[extent - 1].written.empty()) --extent;
  return extent;
}

bool CsvRow::IsBlank() const {
  // In a file of one column, "" is the only way to write a row with no value.
  if (fields.size() == 1 && fields[0].quoted) return false;
  return !fault && std::ranges::all_of(fields, [](const codec::CsvField& field) {
    return (field.quoted ? field.written : Trim(field.written)).empty();
  });
}

CsvRows::CsvRows(Pieces text, codec::CsvDialect dialect, int64_t skip_lines)
    : text_(std::move(text)), dialect_(dialect) {
  for (; skip_lines > 0 && !text_.Peek(1).empty(); --skip_lines) Take(EndOfLine(0));
}

const CsvRow* CsvRows::Next() {
  std::string_view text = text_.Peek(1);
  if (text.empty()) return nullptr;
  codec::CsvSplit split = codec::SplitCsvRecord(text, dialect_, row_.fields);
  // What reaches the end of the bytes at hand may go on, if only with the LF of a CRLF.
  while (split.bytes == text.size() && !text_.ended()) {
    text = PeekMore(text.size());
    split = codec::SplitCsvRecord(text, dialect_, row_.fields);
  }
  row_.line = next_line_;
  row_.fault.reset();
  if (split.end == End::kStrayQuote) {
    row_.fault = split.Fault();
    row_.fields.clear();
    split.bytes = EndOfLine(split.bytes);
  } else if (!split.ok()) {
    throw Error(split.end == End::kOpenQuote ? ErrorKind::kInvalid : ErrorKind::kOverLimit,
                "line {}: {}", row_.line, split.Fault());
  }
  Take(split.bytes);
  return &row_;
}

std::string_view CsvRows::PeekMore(size_t seen) {
  if (seen <= sql::kMaxLineBytes) return text_.Peek(std::min(2 * seen, sql::kMaxLineBytes) + 1);
  throw Error(ErrorKind::kOverLimit,
              "the row that starts on line {} is longer than {}; it may have a quote that is never "
              "closed",
              next_line_, FormatBytes(sql::kMaxLineBytes));
}

size_t CsvRows::EndOfLine(size_t from) {
  std::string_view text = text_.Peek(1);
  size_t end = text.find_first_of("\r\n", from);
  while (end >= text.size() - 1 && !text_.ended()) {
    text = PeekMore(text.size());
    end = text.find_first_of("\r\n", from);
  }
  if (end == std::string_view::npos) return text.size();
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

void CsvRows::Take(size_t bytes) {
  row_.text = text_.Peek(0).substr(0, bytes);
  text_.Skip(bytes);
  next_line_ += std::ranges::count(row_.text, '\n') + (row_.text.ends_with('\r') ? 1 : 0);
}

}  // namespace weir::cli
