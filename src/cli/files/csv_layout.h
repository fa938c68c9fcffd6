// Finds, from the start of CSV text, its delimiter and the line on which its table begins.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/files/load_options.h"
#include "codec/csv_text.h"

namespace weir::cli {

struct CsvLayout {
  codec::CsvDialect dialect;

  // Those above the table's first row, which may be its header.
  int64_t skip_lines = 0;

  // Whether they hold text that was taken for a title, which the user should hear of.
  bool has_title = false;
};

// `head` is the start of the text, and may end anywhere.
CsvLayout FindCsvLayout(std::string_view head, bool whole, const LoadOptions& options);

}  // namespace weir::cli
