// The syntax of CSV, for records and for files alike: RFC 4180 with any delimiter and any line end.
//
// A quote counts only at the start of a field, so 5" needs none around it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::codec {

struct CsvDialect {
  char delimiter = ',';
  bool trims = false;  // Whether spaces around a field, outside its quotes, are dropped.
};

// Views into the text that was split.
struct CsvField {
  std::string_view written;  // Without its quotes, but with those that are doubled inside.
  bool quoted = false;
  bool has_doubled_quotes = false;

  // What the field holds. May be in `scratch`.
  std::string_view Text(std::string& scratch) const;
};

struct CsvSplit {
  enum class End { kLineEnd, kEndOfText, kOpenQuote, kStrayQuote, kTooManyFields };

  End end = End::kEndOfText;
  size_t bytes = 0;  // With the line end, or up to the fault.

  bool ok() const { return end == End::kLineEnd || end == End::kEndOfText; }

  // Unless ok(): what is wrong, and what to do.
  std::string Fault() const;
};

// Sets `fields` to those of the record that `text` starts with, at most kMaxFields.
CsvSplit SplitCsvRecord(std::string_view text, CsvDialect dialect, std::vector<CsvField>& fields);

// Appends `text` between quotes.
void PrintCsvQuoted(std::string_view text, std::string& out);

}  // namespace weir::codec
