#include "cli/files/cell_printer.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "cli/files/cell_text.h"
#include "cli/input.h"
#include "codec/json_parser.h"
#include "codec/string_text.h"

namespace weir::cli {
namespace {

using enum TypeKind;

// These spellings do not make a column BOOLEAN, but one that is takes them.
bool PrintTruth(std::string_view text, std::string& out) {
  const std::string word = FoldCase(text);
  const bool is_true = word == "true" || word == "t" || word == "yes" || word == "y" || word == "1";
  if (!is_true && word != "false" && word != "f" && word != "no" && word != "n" && word != "0") {
    return false;
  }
  out += is_true ? "true" : "false";
  return true;
}

}  // namespace

CellPrinter::CellPrinter(const LoadOptions& options, const Habits& habits)
    : options_(options), habits_(habits), parser_(std::make_unique<codec::JsonParser>()) {}

CellPrinter::~CellPrinter() = default;

void CellPrinter::Print(const codec::CsvField& field, const CellRule& rule, std::string& out) {
  std::string_view text = field.Text(unquoted_);
  if (rule.kind != kString) text = Trim(text);
  if (IsNull(text, field.quoted, rule)) {
    out += "null";
  } else if (!PrintTyped(text, rule, out)) {
    codec::PrintString(text, 0, out);
  }
}

bool CellPrinter::IsNull(std::string_view text, bool quoted, const CellRule& rule) const {
  // Quotes mark text as text, unless the writer put them around everything.
  if (rule.kind == kString && quoted && !habits_.quotes_everything) return false;
  if (text.empty()) return true;
  if (!options_.null_words.empty()) return std::ranges::count(options_.null_words, text) > 0;
  if (rule.kind != kString) return IsNullWord(text);
  return text == "\\N" || (rule.na_is_null && text == "NA");
}

bool CellPrinter::PrintTyped(std::string_view text, const CellRule& rule, std::string& out) {
  if (rule.kind == kBoolean) return PrintTruth(text, out);
  if (rule.kind <= kDecimal) return PrintNumber(text, rule, out);
  if (rule.kind <= kTimestampTz) return PrintTime(text, rule, out);
  return rule.kind == kStruct && PrintJson(text, out);
}

bool CellPrinter::PrintNumber(std::string_view text, const CellRule& rule, std::string& out) {
  const std::optional<CellNumber> number = ReadCellNumber(text, rule.decimal_mark, form_);
  if (!number) return false;
  if (!number->finite) {
    codec::PrintString(form_, 0, out);
    return true;
  }
  out += form_;
  // A table that infers the column goes by its first value.
  if (rule.kind == kDouble && form_.find_first_of(".eE") == std::string::npos) out += ".0";
  return true;
}

bool CellPrinter::PrintTime(std::string_view text, const CellRule& rule, std::string& out) {
  const std::optional<CellTime> time = ReadCellTime(text, rule.date_order, form_);
  if (!time) return false;
  // An inferred TIMESTAMPTZ takes only text with a zone.
  if (rule.kind == kTimestampTz && time->kind == kDate) form_ += "T00:00:00Z";
  if (rule.kind == kTimestampTz && time->kind == kTimestamp) form_ += 'Z';
  codec::PrintString(form_, 0, out);
  return true;
}

bool CellPrinter::PrintJson(std::string_view text, std::string& out) {
  if (!parser_->ParseValue(text, text.end())) return false;
  std::ranges::replace_copy(text, std::back_inserter(out), '\n', ' ');
  return true;
}

}  // namespace weir::cli
