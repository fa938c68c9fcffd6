// Prints the cells of a CSV file as the JSON values that their columns take.
//
// A cell that its column's type cannot read becomes a string, so that the table refuses its record
// with the reason.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cli/files/column_survey.h"
#include "codec/csv_text.h"

namespace weir::codec {
class JsonParser;
}  // namespace weir::codec

namespace weir::cli {

class CellPrinter {
 public:
  // Both outlive it.
  CellPrinter(const LoadOptions& options, const Habits& habits);
  ~CellPrinter();

  void Print(const codec::CsvField& field, const CellRule& rule, std::string& out);

 private:
  bool IsNull(std::string_view text, bool quoted, const CellRule& rule) const;

  // False, having printed nothing, if it is not one.
  bool PrintTyped(std::string_view text, const CellRule& rule, std::string& out);
  bool PrintNumber(std::string_view text, const CellRule& rule, std::string& out);
  bool PrintTime(std::string_view text, const CellRule& rule, std::string& out);
  bool PrintJson(std::string_view text, std::string& out);

  const LoadOptions& options_;
  const Habits& habits_;
  std::unique_ptr<codec::JsonParser> parser_;
  std::string unquoted_;
  std::string form_;
};

}  // namespace weir::cli
