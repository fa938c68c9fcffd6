// The rows of CSV text, one at a time, each with the number of the line that it starts on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/files/lookahead.h"
#include "codec/csv_text.h"

namespace weir::cli {

struct CsvRow {
  int64_t line = 0;
  std::string_view text;
  std::vector<codec::CsvField> fields;

  // If its quotes are wrong. It then ends with the line in which that shows.
  std::optional<std::string> fault;

  // How many fields there are up to the last that is not empty.
  size_t Extent() const;

  // An empty line, or one of only spaces and delimiters.
  bool IsBlank() const;
};

class CsvRows {
 public:
  // Passes over the first `skip_lines`, whatever they hold.
  CsvRows(Pieces text, codec::CsvDialect dialect, int64_t skip_lines);

  // Null at the end. Valid until the next call. Throws kOverLimit for a row that is too long or too
  // wide, and kInvalid for a quote that is never closed.
  const CsvRow* Next();

 private:
  std::string_view PeekMore(size_t seen);
  size_t EndOfLine(size_t from);
  void Take(size_t bytes);

  Lookahead text_;
  codec::CsvDialect dialect_;
  int64_t next_line_ = 1;
  CsvRow row_;
};

}  // namespace weir::cli
